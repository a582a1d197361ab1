//go:build !linux

package persist

import "math"

func addressSpace() uint64 { return math.MaxUint64 }
