// Package natslog implements the storage of package eventlog on NATS. The registers are the
// subjects of one stream, and the objects are compressed archives in an Object Store.
package natslog
