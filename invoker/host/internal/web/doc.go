// Package web is a host's HTTP server. It mounts the health checks, the metrics, the profiler and the
// inspector, each behind its guard.
package web
