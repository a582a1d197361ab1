package quest

import "math/bits"

// A bitset is a set of the numbers below some size.
type bitset []uint64

func newBitset(size int) bitset { return make(bitset, (size+63)/64) }

func (b bitset) has(i int) bool { return b[i/64]&(1<<(i%64)) != 0 }
func (b bitset) add(i int)      { b[i/64] |= 1 << (i % 64) }
func (b bitset) remove(i int)   { b[i/64] &^= 1 << (i % 64) }

// next returns the least member that is from or more, or -1.
func (b bitset) next(from int) int {
	mask := ^uint64(0) << (from % 64)
	for i := from / 64; i < len(b); i++ {
		if found := b[i] & mask; found != 0 {
			return i*64 + bits.TrailingZeros64(found)
		}
		mask = ^uint64(0)
	}
	return -1
}

// all yields the members in order, including those added ahead of it meanwhile.
func (b bitset) all(yield func(int) bool) {
	for i := b.next(0); i >= 0 && yield(i); {
		i = b.next(i + 1)
	}
}
