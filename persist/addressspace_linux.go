package persist

import (
	"math"
	"syscall"
)

// addressSpace returns how many bytes the process may map, which ulimit -v sets.
func addressSpace() uint64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_AS, &limit) != nil {
		return math.MaxUint64
	}
	return limit.Cur
}
