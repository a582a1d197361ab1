// Package watchdog notices a disk that has stopped answering. A call to such a disk cannot be
// interrupted, so the goroutine that watches is never the one that calls.
package watchdog
