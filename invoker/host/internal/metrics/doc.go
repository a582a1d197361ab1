// Package metrics keeps a host's Prometheus counters, and serves them with gauges that are read at
// each scrape.
package metrics
