package persist

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"

	"github.com/throughline-engine/throughline/persist/record"
)

// An entry is stored in parts, each an encoded Entry with only some fields set.
// They sit in sub-buckets named by the index, because bbolt rewrites a whole
// leaf to add a key, and a leaf of large values would be copied at each commit.
var (
	// changesBucket has each entry's changesPart until it is folded.
	changesBucket = []byte("changes")
	changesPart   = []byte("changes")
	// keptBucket has each entry's other parts until it is forgotten.
	keptBucket = []byte("kept")
	headPart   = []byte("head")
	outboxPart = []byte("outbox")
	readPart   = []byte("read")

	// newestKey and forgottenKey hold copies of the head part of the last entry
	// committed and of the last forgotten.
	newestKey    = []byte("newest")
	forgottenKey = []byte("forgotten")
)

// dropEntries bounds a transaction that deletes, since commits wait behind it.
const dropEntries = 1024

// journal is journal.db.
type journal struct {
	*file
	identity string
	// last is the head part of the newest durable entry.
	last atomic.Pointer[record.Entry]

	// mu keeps kept in step with the file.
	mu sync.Mutex
	// kept summarises the last forgotten entry, and then each one after it.
	kept []summary
	// buf holds the parts of the entry being written.
	buf []byte
	// zeroed is the offset up to which preallocate has written.
	zeroed int64
}

// openJournal locks the journal. If mayCreate, it lays out one that is blank.
func openJournal(path string, maxSize int, mayCreate bool) (*journal, error) {
	f, err := openFile(path, maxSize)
	if err != nil {
		return nil, err
	}
	j := &journal{file: f}
	blank := false
	err = f.view(func(tx *bolt.Tx) error {
		first, _ := tx.Cursor().First()
		blank = first == nil
		return nil
	})
	if err == nil && blank && mayCreate {
		err = f.update(layOutJournal)
	}
	if err == nil {
		err = f.view(j.load)
	}
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	return j, nil
}

func layOutJournal(tx *bolt.Tx) error {
	if err := layOut(tx, rand.Text(), changesBucket, keptBucket); err != nil {
		return err
	}
	none := record.EncodeEntry(&record.Entry{})
	return errors.Join(putMeta(tx, newestKey, none), putMeta(tx, forgottenKey, none))
}

func (j *journal) load(tx *bolt.Tx) (err error) {
	if j.identity, err = checkLayout(tx, changesBucket, keptBucket); err != nil {
		return err
	}
	newest, err := getHead(tx, newestKey)
	if err != nil {
		return err
	}
	j.last.Store(newest)
	forgotten, err := getHead(tx, forgottenKey)
	if err != nil {
		return err
	}
	j.kept = []summary{summarise(forgotten)}
	return eachPart(tx, keptBucket, headPart, forgotten.Index, newest.Index, func(e *record.Entry) {
		j.kept = append(j.kept, summarise(e))
	})
}

func (j *journal) newest() *record.Entry { return j.last.Load() }

// append writes all parts of e in one transaction.
func (j *journal) append(e *record.Entry) error {
	head := &record.Entry{Index: e.Index, At: e.At, Head: e.Head}
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.checkEntry(e); err != nil {
		return fmt.Errorf("commit entry %d: %w", e.Index, err)
	}
	j.buf = j.buf[:0]
	encode := func(part *record.Entry) []byte {
		start := len(j.buf)
		j.buf = record.AppendEntry(j.buf, part)
		return j.buf[start:]
	}
	encodedHead := encode(head)
	parts := []struct{ bucket, name, value []byte }{
		{changesBucket, changesPart, encode(&record.Entry{Index: e.Index, Changes: e.Changes})},
		{keptBucket, headPart, encodedHead},
		{keptBucket, outboxPart, encode(&record.Entry{Index: e.Index, Outbox: e.Outbox})},
		{keptBucket, readPart, encode(&record.Entry{Index: e.Index, Read: e.Read})},
	}
	err := j.update(func(tx *bolt.Tx) error {
		if len(j.buf) < len(zeros)/8 {
			j.preallocate(tx)
		}
		for _, p := range parts {
			entries := tx.Bucket(p.bucket)
			entries.FillPercent = 1 // they are only ever appended to
			entry, err := entries.CreateBucketIfNotExists(bigEndian(e.Index))
			if err != nil {
				return err
			}
			if err := entry.Put(p.name, p.value); err != nil {
				return err
			}
		}
		// A store of an earlier format is raised with its first new entry, so a kill leaves both or neither.
		return errors.Join(putNumber(tx, formatKey, record.FormatVersion), putMeta(tx, newestKey, encodedHead))
	})
	if err != nil {
		return err
	}
	j.kept = append(j.kept, summarise(head))
	j.last.Store(head)
	return nil
}

var zeros [512 << 10]byte

// preallocate writes zeros past the last page in use, for the sake of small entries. bbolt grows
// its file with a hole, and a sync that fills part of a hole must also commit the file system's own
// journal, which takes several times as long. This way one commit pays that for many.
//
// No page past the last is read by anyone, and the write transaction keeps any from being added.
// Errors are left for the commit to meet.
func (j *journal) preallocate(tx *bolt.Tx) {
	const ahead = int64(len(zeros))
	used := tx.Size()
	if j.zeroed >= used+ahead/4 {
		return
	}
	from := max(j.zeroed, used)
	if info, err := j.handle.Stat(); err == nil && from < info.Size() {
		n, _ := j.handle.WriteAt(zeros[:min(ahead, info.Size()-from)], from)
		j.zeroed = from + int64(n)
	}
}

// checkEntry refuses an entry that, once durable, could never be folded or read back.
func (j *journal) checkEntry(e *record.Entry) error {
	last := j.newest()
	if e.Index != last.Index+1 {
		return fmt.Errorf("out of order: entry %d is next", last.Index+1)
	}
	if e.Head.Issued != last.Head.Issued+uint64(len(e.Outbox)) {
		return fmt.Errorf("%d commands cannot take the count issued from %d to %d", len(e.Outbox), last.Head.Issued, e.Head.Issued)
	}
	for _, c := range e.Changes {
		if c.Key == "" || len(c.Key) > bolt.MaxKeySize {
			return fmt.Errorf("a key has %d bytes, not 1 to %d", len(c.Key), bolt.MaxKeySize)
		}
	}
	return nil
}

// replay passes the changes of each entry after folded to stage.
func (j *journal) replay(folded uint64, stage func([]record.Change) uint64) error {
	return j.view(func(tx *bolt.Tx) error {
		last := j.newest().Index
		if folded < last && tx.Bucket(changesBucket).Bucket(bigEndian(folded+1)) == nil {
			return damaged("%s ends at entry %d, and the journal lacks entry %d", recordsName, folded, folded+1)
		}
		return eachPart(tx, changesBucket, changesPart, folded, last, func(e *record.Entry) { stage(e.Changes) })
	})
}

// dropChanges deletes the changes of the entries up to folded, with any that a
// kill left behind after an earlier fold.
func (j *journal) dropChanges(folded uint64) error {
	for more := true; more; {
		err := j.update(func(tx *bolt.Tx) error {
			bucket := tx.Bucket(changesBucket)
			first, _ := bucket.Cursor().First()
			if first == nil {
				more = false
				return nil
			}
			after := binary.BigEndian.Uint64(first) - 1
			through := min(folded, after+dropEntries)
			more = through < folded
			return deleteEntries(bucket, after, through)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func deleteEntries(bucket *bolt.Bucket, after, through uint64) error {
	for index := after + 1; index <= through; index++ {
		if err := bucket.DeleteBucket(bigEndian(index)); err != nil {
			return err
		}
	}
	return nil
}

// eachPart visits one part of every entry in (after, through].
func eachPart(tx *bolt.Tx, bucket, part []byte, after, through uint64, visit func(*record.Entry)) error {
	entries := tx.Bucket(bucket)
	for index := after + 1; index <= through; index++ {
		entry := entries.Bucket(bigEndian(index))
		if entry == nil {
			return damaged("entry %d is missing", index)
		}
		e, err := record.DecodeEntry(entry.Get(part))
		if err != nil {
			return damaged("%s of entry %d: %v", part, index, err)
		}
		if e.Index != index {
			return damaged("entry %d is in the place of entry %d", e.Index, index)
		}
		visit(e)
	}
	return nil
}

func getHead(tx *bolt.Tx, key []byte) (*record.Entry, error) {
	value, err := getMeta(tx, key)
	if err != nil {
		return nil, err
	}
	e, err := record.DecodeEntry(value)
	if err != nil {
		return nil, damaged("%s entry: %v", key, err)
	}
	return e, nil
}
