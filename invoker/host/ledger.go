package host

import (
	"bytes"
	"encoding/binary"
	"encoding/json"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/persist/record"
)

// The ledger remembers what became of each event for as long as the stream keeps it. A
// game has few different verdicts, so an event costs eight bytes: its verdict's id, in a
// page of them by sequence. The event itself is read from the stream when someone asks.
//
// The id is mixed with the event's time. A stream that has lost its tail gives a sequence
// to a second event, which must not be taken to have the verdict of the first.
const (
	pagePrefix    = record.LocalPrefix + "ledger"
	verdictPrefix = record.LocalPrefix + "verdict"
	pageEvents    = 128
	idBytes       = 8
	// A volume of events has its own copy of each verdict, so that those are trimmed too.
	volumeEvents = 1 << 16
	// trimKeys is more than the busiest world writes between two trims.
	trimKeys = 8192
)

type ledger struct {
	// page is the one being filled, under the number in its key, and unsaved says that the
	// open entry lacks it.
	page    []byte
	number  uint64
	unsaved bool
	// known are the ids whose verdicts have been saved in the page's volume.
	known map[uint64]struct{}
}

func numbered(prefix string, n uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(prefix), n))
}

func volumeKey(sequence uint64) string { return numbered(verdictPrefix, sequence/volumeEvents) }

// noteVerdict records the verdict on the event that the Invoker has just handled.
func (e *engine) noteVerdict(event events.Mark) error {
	l := &e.ledger
	if number := event.Sequence / pageEvents; l.page == nil || number != l.number {
		if err := e.turnPage(number); err != nil {
			return err
		}
	}
	id := e.inv.OutcomeID()
	binary.BigEndian.PutUint64(l.page[event.Sequence%pageEvents*idBytes:], id^uint64(event.Time))
	l.unsaved = true
	if _, saved := l.known[id]; saved {
		return nil
	}
	l.known[id] = struct{}{}
	rulings, err := json.Marshal(e.inv.Outcomes())
	e.open.Changes = append(e.open.Changes, record.Change{Key: numbered(volumeKey(event.Sequence), id), Value: rulings})
	return err
}

func (e *engine) turnPage(number uint64) (err error) {
	e.saveLedger()
	l := &e.ledger
	var saved []byte
	if l.page == nil || number < l.number { // a start or a rewind, in mid-page
		saved, err = e.store.Get(numbered(pagePrefix, number))
	}
	if l.page == nil || number*pageEvents/volumeEvents != l.number*pageEvents/volumeEvents {
		l.page, l.known = make([]byte, pageEvents*idBytes), map[uint64]struct{}{}
	}
	clear(l.page[copy(l.page, saved):])
	l.number = number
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

// verdict returns the rulings on a committed event, and whether the ledger has it.
func (e *engine) verdict(event events.Mark) (rulings []exec.Outcome, known bool, err error) {
	e.mu.Lock() // against a load, which swaps the store's file
	defer e.mu.Unlock()
	if e.stopped {
		return nil, false, errStopped
	}
	saved, err := e.store.Get(numbered(pagePrefix, event.Sequence/pageEvents))
	if err != nil {
		return nil, false, err
	}
	var slot [idBytes]byte
	copy(slot[:], saved[min(int(event.Sequence%pageEvents*idBytes), len(saved)):])
	text, err := e.store.Get(numbered(volumeKey(event.Sequence), binary.BigEndian.Uint64(slot[:])^uint64(event.Time)))
	if err != nil || text == nil {
		return nil, false, err
	}
	err = json.Unmarshal(text, &rulings)
	return rulings, true, err
}

// trimLedger drops the pages and volumes whose events have all left the stream.
func (e *engine) trimLedger(first uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for from, to := range map[string]string{pagePrefix: numbered(pagePrefix, first/pageEvents), verdictPrefix: volumeKey(first)} {
		old, err := e.store.Scan(from, to, trimKeys)
		for _, c := range old {
			e.open.Changes = append(e.open.Changes, record.Change{Key: c.Key, Delete: true})
		}
		if err != nil || len(old) > 0 {
			e.changed(err)
		}
	}
}
