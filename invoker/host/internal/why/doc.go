// Package why explains in sentences what became of an owner's events. It reads the events from the
// stream, and their outcomes from the partition's outcome log.
package why
