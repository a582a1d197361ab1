package persist

import (
	"bytes"

	bolt "go.etcd.io/bbolt"

	"github.com/throughline-engine/throughline/persist/record"
)

// A cursor stops only at records that pass their checksum. Its key is nil past
// the last one. Key and value are valid only during the transaction.
type cursor struct {
	raw        *bolt.Cursor
	key, value []byte
}

// seek returns a cursor on the first record at or after target.
//
// A damaged key, in a record or in the branch pages above it, would make a saved
// player look new. The search then ends beside the damage, so a miss is trusted
// only between two intact records that lie on either side of target.
func seek(tx *bolt.Tx, target []byte) (cursor, error) {
	c := cursor{raw: tx.Bucket(recordsBucket).Cursor()}
	if err := c.set(c.raw.Seek(target)); err != nil || bytes.Equal(c.key, target) {
		return c, err
	}
	step := c.raw.Prev
	if c.key == nil {
		step = c.raw.Last
	}
	var before cursor
	if err := before.set(step()); err != nil {
		return c, err
	}
	if before.key != nil && bytes.Compare(before.key, target) >= 0 || c.key != nil && bytes.Compare(c.key, target) < 0 {
		return c, outOfOrder(target)
	}
	c.raw.Seek(target)
	return c, nil
}

func (c *cursor) next() error {
	previous := c.key
	if err := c.set(c.raw.Next()); err != nil {
		return err
	}
	if c.key != nil && bytes.Compare(c.key, previous) <= 0 {
		return outOfOrder(previous)
	}
	return nil
}

func (c *cursor) set(key, sealed []byte) error {
	c.key, c.value = nil, nil
	if key == nil {
		return nil
	}
	value, ok := record.Unseal(key, sealed)
	if !ok {
		return damaged("record %q fails its checksum", excerpt(key))
	}
	c.key, c.value = key, value
	return nil
}

func outOfOrder(key []byte) error {
	return damaged("records are out of order near %q", excerpt(key))
}

// excerpt shortens a key for a message. A damaged one may claim any length.
func excerpt(key []byte) string { return string(key[:min(len(key), 80)]) }
