//go:build amd64 || arm64

package prefetch

// lines fetches the cache line at start, and each that follows it and begins before end. It is in
// assembly, since Go has no other way to give the instruction.
func lines(start, end uintptr)
