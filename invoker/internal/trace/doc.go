// Package trace reports what happens inside steps to a logger and to a user's callback, and
// turns the panics of content into such reports.
package trace
