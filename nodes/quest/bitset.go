package quest

import (
	"encoding/base64"
	"encoding/binary"
	"math/bits"
)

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

// encodePlaces returns a short text that holds some numbers, and then the members of a set.
func encodePlaces(head []int64, set bitset) string {
	data := make([]byte, 0, 128)
	for _, n := range head {
		data = binary.AppendVarint(data, n)
	}
	last := 0
	for i := range set.all {
		data, last = binary.AppendVarint(data, int64(i-last)), i
	}
	return base64.RawStdEncoding.EncodeToString(data)
}

// decodePlaces reverses encodePlaces for a head of the given length. The places may be out of any range.
func decodePlaces(text string, length int) (head, places []int64, ok bool) {
	data, err := base64.RawStdEncoding.DecodeString(text)
	numbers := make([]int64, 0, 64)
	for len(data) > 0 {
		n, size := binary.Varint(data)
		if size <= 0 {
			return nil, nil, false
		}
		numbers, data = append(numbers, n), data[size:]
	}
	if err != nil || len(numbers) < length {
		return nil, nil, false
	}
	places = numbers[length:]
	for i := 1; i < len(places); i++ {
		places[i] += places[i-1]
	}
	return numbers[:length], places, true
}
