package host

import (
	"bytes"
	"encoding/binary"
	"encoding/json"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/persist/record"
)

// The ledger remembers what became of each event for as long as the stream keeps it. A
// game has few different verdicts, so an event costs eight bytes: its verdict's id, in a
// page of them by sequence. The event itself is read from the stream when someone asks.
const (
	pagePrefix    = record.LocalPrefix + "ledger"
	verdictPrefix = record.LocalPrefix + "verdict"
	pageEvents    = 128
	idBytes       = 8
	// maxKnown bounds the ids remembered as saved. Forgetting them only repeats a write.
	maxKnown = 1 << 16
	// trimPages is more than the busiest world fills between two trims.
	trimPages = 8192
)

type ledger struct {
	// page is the one being filled, under the number in its key, and unsaved says that the
	// open entry lacks it.
	page    []byte
	number  uint64
	unsaved bool
	known   map[uint64]struct{}
	// floor is the first page that may not have been trimmed.
	floor uint64
}

func numbered(prefix string, n uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(prefix), n))
}

// noteVerdict records the verdict on the event that the Invoker has just handled.
func (e *engine) noteVerdict(sequence uint64) error {
	l := &e.ledger
	if number := sequence / pageEvents; l.page == nil || number != l.number {
		e.saveLedger()
		page := make([]byte, pageEvents*idBytes)
		if l.page == nil || number < l.number { // a start or a rewind, in mid-page
			saved, err := e.store.Get(numbered(pagePrefix, number))
			if err != nil {
				return err
			}
			copy(page, saved)
		}
		l.page, l.number = page, number
	}
	id := e.inv.VerdictID()
	binary.BigEndian.PutUint64(l.page[sequence%pageEvents*idBytes:], id)
	l.unsaved = true
	if _, saved := l.known[id]; saved {
		return nil
	}
	if l.known == nil || len(l.known) == maxKnown {
		l.known = map[uint64]struct{}{}
	}
	l.known[id] = struct{}{}
	rulings, err := json.Marshal(e.inv.Verdict())
	e.open.Changes = append(e.open.Changes, record.Change{Key: numbered(verdictPrefix, id), Value: rulings})
	return err
}

func (e *engine) saveLedger() {
	if l := &e.ledger; l.unsaved {
		// The rest of the page is zeros, which need no room.
		page := bytes.Clone(bytes.TrimRight(l.page, "\x00"))
		e.open.Changes = append(e.open.Changes, record.Change{Key: numbered(pagePrefix, l.number), Value: page})
		l.unsaved = false
	}
}

// verdict returns the rulings on an event, and whether the ledger has it.
func (e *engine) verdict(sequence uint64) (rulings []invoker.Ruling, known bool, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	saved, err := e.store.Get(numbered(pagePrefix, sequence/pageEvents))
	if err != nil {
		return nil, false, err
	}
	var id [idBytes]byte
	copy(id[:], saved[min(int(sequence%pageEvents*idBytes), len(saved)):])
	text, err := e.store.Get(verdictPrefix + string(id[:]))
	if err != nil || text == nil {
		return nil, false, err
	}
	err = json.Unmarshal(text, &rulings)
	return rulings, true, err
}

// trimLedger drops the pages whose events have all left the stream.
func (e *engine) trimLedger(first uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	l := &e.ledger
	pages, err := e.store.Scan(numbered(pagePrefix, l.floor), numbered(pagePrefix, first/pageEvents), trimPages)
	for _, page := range pages {
		e.open.Changes = append(e.open.Changes, record.Change{Key: page.Key, Delete: true})
		l.floor = binary.BigEndian.Uint64([]byte(page.Key[len(pagePrefix):])) + 1
	}
	if err != nil || len(pages) > 0 {
		e.changed(err)
	}
}
