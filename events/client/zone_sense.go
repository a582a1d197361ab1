package client

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
)

const (
	// partBytes is where sense is split into another message, well below the limit of 1 MiB.
	partBytes = 256 << 10
	// senseHeartbeat is the longest silence. A zone learns of a lost message only from the next.
	senseHeartbeat = time.Second
	// spawnLag is how long after an npc.spawn is stored the NPC is reported whole. Spawning a known id
	// clears what was sensed of it, and sense may overtake the event.
	spawnLag = time.Second
)

// An Entity is a player, an NPC or any other thing in a zone.
type Entity struct {
	// Kind is "player" for a player.
	ID, Kind string
	Pos, Vel [3]float64
	// Health runs from 0, which is dead, to 1.
	Health float64
	// Fields is a JSON object of any others, such as `{"level":10,"attitude":"hostile"}`. One that is
	// taken out keeps its value in the zone, so set it to its default instead.
	Fields events.Body
}

type line struct{ from, to string }

// A senseWriter turns the whole state of a zone into numbered messages of what has changed.
type senseWriter struct {
	seq  uint64
	sent map[string]Entity
	// full says that the next message is a full update.
	full   bool
	sentAt time.Time
	sight  map[line]bool
	// wholeUntil holds the NPCs that were spawned lately.
	wholeUntil map[string]time.Time
}

func newSenseWriter() senseWriter {
	return senseWriter{full: true, sight: map[line]bool{}, wholeUntil: map[string]time.Time{}}
}

type senseMessage struct {
	Seq      uint64            `json:"seq"`
	Full     bool              `json:"full,omitempty"`
	More     bool              `json:"more,omitempty"`
	Entities []json.RawMessage `json:"entities,omitempty"`
	Gone     []string          `json:"gone,omitempty"`
	Sight    []events.Data     `json:"sight,omitempty"`
}

// senseParts gathers messages of about partBytes each.
type senseParts struct {
	all   []*senseMessage
	bytes int
}

// withRoom returns the message that is to take an item of some size.
func (p *senseParts) withRoom(size int) *senseMessage {
	if p.bytes += size; len(p.all) == 0 || p.bytes > partBytes {
		p.all, p.bytes = append(p.all, &senseMessage{}), size
	}
	return p.all[len(p.all)-1]
}

func (w *senseWriter) write(all []Entity, spawned []string, now time.Time) (messages [][]byte, err error) {
	maps.DeleteFunc(w.wholeUntil, func(_ string, until time.Time) bool { return now.After(until) })
	for _, id := range spawned {
		w.wholeUntil[id] = now.Add(spawnLag)
	}
	var parts senseParts
	present := make(map[string]Entity, len(all))
	for _, e := range all {
		present[e.ID] = e
		was, known := w.sent[e.ID]
		_, lately := w.wholeUntil[e.ID]
		if whole := w.full || !known || lately; whole || e != was {
			report, err := e.report(was, whole)
			if err != nil {
				return nil, fmt.Errorf("encode entity %.64q: %w", e.ID, err)
			}
			m := parts.withRoom(len(report))
			m.Entities = append(m.Entities, report)
		}
	}
	for id := range w.sent {
		if _, still := present[id]; !still {
			m := parts.withRoom(len(id) + len(`"",`))
			m.Gone = append(m.Gone, id)
		}
	}
	for l, isClear := range w.sight {
		m := parts.withRoom(len(l.from) + len(l.to) + len(`{"from":"","to":"","clear":false},`))
		m.Sight = append(m.Sight, events.Data{"from": l.from, "to": l.to, "clear": isClear})
	}
	if w.full || now.Sub(w.sentAt) >= senseHeartbeat {
		parts.withRoom(0)
	}
	for i, m := range parts.all {
		w.seq, w.sentAt = w.seq+1, now
		m.Seq, m.Full, m.More = w.seq, w.full, w.full && i < len(parts.all)-1
		slices.Sort(m.Gone)
		text, _ := json.Marshal(m) // It holds only strings, booleans and valid JSON.
		messages = append(messages, text)
	}
	w.sent, w.full = present, false
	clear(w.sight)
	return messages, nil
}

// report encodes the fields that differ from those of was, or all of them.
func (e Entity) report(was Entity, whole bool) ([]byte, error) {
	fields := map[string]any{}
	if whole || e.Fields != was.Fields {
		if err := e.Fields.Validate(); err != nil {
			return nil, err
		}
		for name, v := range e.Fields.Value().Fields() {
			fields[name] = v
		}
	}
	put := func(name string, value any, changed bool) {
		if whole || changed {
			fields[name] = value
		}
	}
	put("id", e.ID, true)
	put("kind", e.Kind, e.Kind != was.Kind)
	put("pos", e.Pos, e.Pos != was.Pos)
	put("vel", e.Vel, e.Vel != was.Vel)
	put("health", e.Health, e.Health != was.Health)
	return json.Marshal(fields)
}
