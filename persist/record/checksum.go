package record

import (
	"encoding/binary"
	"hash/crc32"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Seal returns a copy of value followed by a CRC-32C of key and value, so that
// a value found under another key is as plainly wrong as an altered one.
func Seal(key, value []byte) []byte {
	sealed := append(make([]byte, 0, len(value)+crc32.Size), value...)
	return binary.BigEndian.AppendUint32(sealed, checksum(key, value))
}

// Unseal returns the part of sealed that is the value, if it is what [Seal] made
// for key.
func Unseal(key, sealed []byte) (value []byte, ok bool) {
	n := len(sealed) - crc32.Size
	if n < 0 || binary.BigEndian.Uint32(sealed[n:]) != checksum(key, sealed[:n]) {
		return nil, false
	}
	return sealed[:n:n], true
}

// checksum starts from the key's length, so that bytes cannot pass between key
// and value unseen, and from a non-zero state, so that zeroed bytes never pass.
func checksum(key, value []byte) uint32 {
	seed := uint32(len(key)) + 1 //nolint:gosec // only a seed
	return crc32.Update(crc32.Update(seed, castagnoli, key), castagnoli, value)
}
