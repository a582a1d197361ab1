package partition

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	pagePrefix    = record.LocalPrefix + "ledger"
	outcomePrefix = record.LocalPrefix + "verdict"
	pageEvents    = 128
	idBytes       = 8
	// Each span of this many events has its own copy of the outcomes, so that those are trimmed too.
	spanEvents = 1 << 16
	// trimKeys is more than the busiest world writes between two trims.
	trimKeys = 8192
)

// An outcomeLog remembers what became of each event, for as long as the stream keeps the event. A
// game has few different outcomes, so an event costs eight bytes: the id of its outcomes, in a page
// of ids by sequence. The event itself is read from the stream when someone asks.
//
// The id is mixed with the event's time. A stream that has lost its tail gives a sequence to a
// second event, which must not be taken to have the outcomes of the first.
type outcomeLog struct {
	commits *commits
	// page is the one being filled, and number is in its key.
	page   []byte
	number uint64
	// unsaved says that the open entry lacks the page.
	unsaved bool
	// known are the ids whose outcomes have been saved for the page's span.
	known map[uint64]struct{}
	// amended holds other pages that have changed, which the open entry lacks.
	amended map[uint64][]byte
}

// heldID is the id of the outcomes of an event that is held.
var heldID = func() uint64 {
	var log exec.OutcomeLog
	log.Reset(exec.Held)
	return log.ID()
}()

func numbered(prefix string, n uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(prefix), n))
}

func spanKey(sequence uint64) string { return numbered(outcomePrefix, sequence/spanEvents) }

// note records the outcomes of the event that the Invoker has just handled.
func (l *outcomeLog) note(event events.Mark, w *world.World) error {
	if number := event.Sequence / pageEvents; l.page == nil || number != l.number {
		if err := l.turnPage(number); err != nil {
			return err
		}
	}
	id := w.OutcomeID()
	binary.BigEndian.PutUint64(l.page[event.Sequence%pageEvents*idBytes:], id^uint64(event.Time))
	l.unsaved = true
	return l.saveOutcomes(event.Sequence, id, w)
}

// amend records the outcomes of a held event that the Invoker has just taken.
func (l *outcomeLog) amend(sequence uint64, w *world.World) error {
	page, err := l.pageToAmend(sequence / pageEvents)
	if err != nil {
		return err
	}
	slot, id := page[sequence%pageEvents*idBytes:], w.OutcomeID()
	was := binary.BigEndian.Uint64(slot)
	if was == 0 {
		return nil // it has been trimmed, or came before a restore
	}
	binary.BigEndian.PutUint64(slot, was^heldID^id) // the event's time stays mixed in
	return l.saveOutcomes(sequence, id, w)
}

func (l *outcomeLog) pageToAmend(number uint64) ([]byte, error) {
	if l.page != nil && number == l.number {
		l.unsaved = true
		return l.page, nil
	}
	if page := l.amended[number]; page != nil {
		return page, nil
	}
	saved, err := l.commits.get(numbered(pagePrefix, number))
	page := make([]byte, pageEvents*idBytes)
	if copy(page, saved) > 0 {
		l.amended[number] = page
	}
	return page, err
}

func (l *outcomeLog) saveOutcomes(sequence, id uint64, w *world.World) error {
	if l.page != nil && sequence/spanEvents == l.number*pageEvents/spanEvents {
		if _, saved := l.known[id]; saved {
			return nil
		}
		l.known[id] = struct{}{}
	}
	outcomes, err := json.Marshal(w.Outcomes())
	l.commits.put(numbered(spanKey(sequence), id), outcomes)
	return err
}

func (l *outcomeLog) turnPage(number uint64) (err error) {
	l.savePage()
	var saved string
	if l.page == nil || number < l.number { // after a start or a rewind, the page may have been begun
		saved, err = l.commits.get(numbered(pagePrefix, number))
	}
	if l.page == nil || number*pageEvents/spanEvents != l.number*pageEvents/spanEvents {
		l.page, l.known = make([]byte, pageEvents*idBytes), map[uint64]struct{}{}
	}
	clear(l.page[copy(l.page, saved):])
	l.number = number
	return err
}

func (l *outcomeLog) savePage() {
	if l.unsaved {
		l.putPage(l.number, l.page)
		l.unsaved = false
	}
	if len(l.amended) > 0 {
		for _, number := range slices.Sorted(maps.Keys(l.amended)) {
			l.putPage(number, l.amended[number])
		}
		clear(l.amended)
	}
}

func (l *outcomeLog) putPage(number uint64, page []byte) {
	// The rest of the page is zeros, which need no room.
	l.commits.put(numbered(pagePrefix, number), bytes.Clone(bytes.TrimRight(page, "\x00")))
}

// find returns the encoded outcomes of a committed event, or nil.
func (l *outcomeLog) find(event events.Mark) ([]byte, error) {
	page, err := l.commits.store.Get(numbered(pagePrefix, event.Sequence/pageEvents))
	if err != nil {
		return nil, err
	}
	var slot [idBytes]byte
	copy(slot[:], page[min(int(event.Sequence%pageEvents*idBytes), len(page)):])
	return l.commits.store.Get(numbered(spanKey(event.Sequence), binary.BigEndian.Uint64(slot[:])^uint64(event.Time)))
}

// trim drops the pages and spans whose events all come before the stream's first.
func (l *outcomeLog) trim(p *Partition, first uint64) {
	for _, keys := range [][2]string{{pagePrefix, numbered(pagePrefix, first/pageEvents)}, {outcomePrefix, spanKey(first)}} {
		if found, err := l.commits.deleteRange(keys[0], keys[1], trimKeys); err != nil || found > 0 {
			p.changed(err)
		}
	}
}

// Outcomes returns what became of a committed event, and whether there is a record of it.
func (c Client) Outcomes(ctx context.Context, event events.Mark) (outcomes []exec.Outcome, known bool, _ error) {
	var encoded []byte
	err := c.try(ctx, func(p *Partition) (err error) {
		encoded, err = p.outcomes.find(event)
		return err
	})
	if err != nil || encoded == nil {
		return nil, false, err
	}
	err = json.Unmarshal(encoded, &outcomes)
	return outcomes, true, err
}
