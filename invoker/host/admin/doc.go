// Package admin lists the admin commands of a running world, with the request and the answer of
// each, and sends them over NATS. The host serves this table and the command line is its client.
package admin
