// Package commands handles admin commands and queries, whether they come over NATS, from the
// inspector or from a method of the host.
//
// To add a command, list it in package admin, write its handler, and bind the two in [New]. Every
// process has every handler, and a handler reaches partitions through calls of package route.
package commands
