//go:build unix

package main

import (
	"flag"
	"fmt"
	"net"
	"os"
	"regexp"
	"syscall"
)

var natsBinary = flag.String("nats-server", "", "absolute path of a nats-server to run wherever a test has a NATS apart from the orchestrator")

// natsBinaryVariable passes that flag to the processes that a test starts.
const natsBinaryVariable = "ORCHESTRATOR_TEST_NATS_SERVER"

// becomeNATSBinary replaces the process of a NATS role with the -nats-server, if there is one.
// The process keeps its id, so a test's signals reach the server itself.
func becomeNATSBinary(role string, args []string) {
	binary := os.Getenv(natsBinaryVariable)
	switch {
	case binary == "":
		return
	case role == peerRole:
		args = []string{"--config", args[0]}
	case role == natsRole:
		host, port, _ := net.SplitHostPort(args[1])
		if port == "0" {
			port = "-1" // To nats-server, 0 means its default port.
		}
		args = []string{"--jetstream", "--store_dir", args[0], "--addr", host, "--port", port}
	default:
		return
	}
	fmt.Fprintln(os.Stderr, syscall.Exec(binary, append([]string{binary}, args...), os.Environ()))
	os.Exit(1)
}

// natsBinaryURL waits until a nats-server is ready, and returns the address in its log.
func (p *process) natsBinaryURL() string {
	p.t.Helper()
	p.Says("Server is ready")
	return "nats://" + regexp.MustCompile(`client connections on (\S+)`).FindStringSubmatch(p.Stderr())[1]
}
