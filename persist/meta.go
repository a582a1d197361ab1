package persist

import (
	"encoding/binary"
	"fmt"

	bolt "go.etcd.io/bbolt"

	"github.com/throughline-engine/throughline/persist/record"
)

// Both files have a meta bucket of small checksummed values. The format's place
// and encoding must never change, or an older release could not name a newer one.
var (
	metaBucket = []byte("meta")
	formatKey  = []byte("format")
	// identityKey holds a random name that the two files of a store share.
	identityKey = []byte("identity")
)

// layOut lays out a new file.
func layOut(tx *bolt.Tx, identity string, buckets ...[]byte) error {
	for _, name := range append(buckets, metaBucket) {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	if err := putNumber(tx, formatKey, record.FormatVersion); err != nil {
		return err
	}
	return putMeta(tx, identityKey, []byte(identity))
}

// checkLayout checks a file's format and layout, and returns its identity.
func checkLayout(tx *bolt.Tx, buckets ...[]byte) (string, error) {
	if tx.Bucket(metaBucket) == nil {
		return "", damaged("not a Throughline file")
	}
	format, err := getNumber(tx, formatKey)
	if err != nil {
		return "", err
	}
	if format > record.FormatVersion {
		return "", fmt.Errorf("%w: version %d, and this release reads up to %d", errNewerFormat, format, record.FormatVersion)
	}
	for _, name := range buckets {
		if tx.Bucket(name) == nil {
			return "", damaged("no %s bucket", name)
		}
	}
	identity, err := getMeta(tx, identityKey)
	return string(identity), err
}

func putMeta(tx *bolt.Tx, key, value []byte) error {
	return tx.Bucket(metaBucket).Put(key, record.Seal(key, value))
}

func getMeta(tx *bolt.Tx, key []byte) ([]byte, error) {
	value, ok := record.Unseal(key, tx.Bucket(metaBucket).Get(key))
	if !ok {
		return nil, damaged("its %s is missing or altered", key)
	}
	return value, nil
}

func putNumber(tx *bolt.Tx, key []byte, n uint64) error {
	return putMeta(tx, key, bigEndian(n))
}

func getNumber(tx *bolt.Tx, key []byte) (uint64, error) {
	value, err := getMeta(tx, key)
	if err != nil {
		return 0, err
	}
	return binary.BigEndian.Uint64(value), nil
}

// bigEndian encodes n so that byte order is numeric order.
func bigEndian(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }
