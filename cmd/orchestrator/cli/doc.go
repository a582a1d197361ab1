// Package cli is the orchestrator's command line. A studio's whole main
// function is one call:
//
//	cli.Main(definitions.All())
//
// Every flag has an environment variable and may follow the arguments. Results
// go to standard output and logs to standard error. A failure is one line on
// standard error, with the exit status 2 for a wrong command line and 1 for
// anything else.
package cli
