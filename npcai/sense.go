package npcai

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

const (
	maxSenseBytes = 1 << 20
	// maxFacts bounds the facts of one entity, which messages add to.
	maxFacts = 256
)

type sense struct {
	Seq      *uint64  `json:"seq"`
	Full     bool     `json:"full"`
	More     bool     `json:"more"`
	Entities []report `json:"entities"`
	Gone     []string `json:"gone"`
	Sight    []struct {
		From  string `json:"from"`
		To    string `json:"to"`
		Clear bool   `json:"clear"`
	} `json:"sight"`
}

// A report is what changed in one entity. A field left out is nil.
type report struct {
	ID         string                  `json:"id"`
	Kind       *string                 `json:"kind"`
	Pos        *Vec                    `json:"pos"`
	Vel        *Vec                    `json:"vel"`
	Level      *float64                `json:"level"`
	Health     *float64                `json:"health"`
	Power      *float64                `json:"power"`
	Attitude   *Attitude               `json:"attitude"`
	Standing   map[string]Attitude     `json:"standing"`
	Faction    *string                 `json:"faction"`
	Group      *string                 `json:"group"`
	Master     *string                 `json:"master"`
	Stealthed  *bool                   `json:"stealthed"`
	Mounted    *bool                   `json:"mounted"`
	Shade      *bool                   `json:"shade"`
	Attackable *bool                   `json:"attackable"`
	Facts      map[string]events.Value `json:"facts"`
}

// HandleLive takes a sense message whole or not at all. A refusal goes back with
// the intents, so that a flood of bad messages writes nothing to disk.
func (z *zone) HandleLive(s nodes.Scope, data []byte) error {
	z.enter(s)
	defer z.leave()
	var m sense
	if err := z.parse(data, &m); err != nil {
		// The other parts of a picture must not pass for the whole of it.
		if z.torn = z.torn || z.assembling || m.Full && m.More; m.Full {
			z.assembling, z.partAt = m.More, z.now
		}
		z.send(strings.ToValidUTF8(err.Error(), "?"))
		return fmt.Errorf("sense: %w", err)
	}
	z.follow(&m)
	z.apply(&m)

	if m.Full && !m.More {
		if z.assembling = false; !z.torn {
			z.completePicture()
		}
	}
	// The game is there, so there is no more reason to back off.
	z.unanswered = min(z.unanswered, 1)
	z.askIfDue()
	return nil
}

// follow notes a message's place in the sequence and in a whole picture.
func (z *zone) follow(m *sense) {
	skipped := false
	if m.Seq != nil {
		skipped = z.numbered && *m.Seq > z.lastSeq && *m.Seq-z.lastSeq > 1
		// A zone that joins a sequence late, as after a restart, has missed its start.
		z.torn = z.torn || *m.Seq != z.lastSeq+1 && (*m.Seq > 0 || z.lastSeq > 0)
		z.lastSeq, z.numbered = *m.Seq, true
	}
	switch {
	case m.Full && !z.assembling:
		z.pictures++
		// A picture makes up for earlier gaps, but one just before it may be its own first part.
		z.assembling, z.torn, z.partAt = true, skipped, z.now
	case m.Full:
		z.partAt = z.now
	case z.assembling && z.now-z.partAt >= resyncGap: // the final part was lost
		z.assembling, z.torn = false, true
	}
}

// parse leaves in m what it could read, even of a message that it refuses.
func (z *zone) parse(data []byte, m *sense) error {
	if len(data) > maxSenseBytes {
		return fmt.Errorf("the message is %d bytes, over the limit of %d: send it in parts", len(data), maxSenseBytes)
	}
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return errors.New("the message is not a JSON object")
	}
	if err := json.Unmarshal(data, m); err != nil {
		return plainly(err)
	}
	room := maxEntities - len(z.entities)
	for i := range m.Entities {
		r := &m.Entities[i]
		known := z.entities[r.ID]
		if known == nil {
			room--
		}
		if err := r.validate(known); err != nil {
			return fmt.Errorf("entity %.64q: %w", r.ID, err)
		}
	}
	if room < 0 {
		return fmt.Errorf("the zone would hold over %d entities", maxEntities)
	}
	return nil
}

// plainly words a decoding error without Go's type names.
func plainly(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("field %q cannot be %.64s", wrong.Field, wrong.Value)
	}
	return err
}

func (r *report) validate(known *Entity) error {
	facts := len(r.Facts)
	if known != nil && facts > 0 {
		for name := range known.Facts {
			if _, again := r.Facts[name]; !again {
				facts++
			}
		}
	}
	switch {
	case r.Health != nil && (*r.Health < 0 || *r.Health > 1):
		return fmt.Errorf("health is %g: want 0 to 1", *r.Health)
	case r.Level != nil && (*r.Level < 0 || *r.Level > MaxCoordinate):
		return fmt.Errorf("level is %g: want 0 to %g", *r.Level, MaxCoordinate)
	case facts > maxFacts:
		return fmt.Errorf("it would have over %d facts", maxFacts)
	}
	for _, text := range []*string{r.Kind, r.Faction, r.Group, r.Master} {
		if text != nil && len(*text) > maxIDBytes {
			return fmt.Errorf("%.32q is over %d bytes", *text, maxIDBytes)
		}
	}
	for _, v := range []*Vec{r.Pos, r.Vel} {
		if v != nil && v.validate() != nil {
			return v.validate()
		}
	}
	return checkID(r.ID)
}

func checkID(id string) error {
	if id == "" || len(id) > maxIDBytes {
		return fmt.Errorf("an id must be 1 to %d bytes", maxIDBytes)
	}
	return nil
}

func (z *zone) apply(m *sense) {
	for i := range m.Entities {
		z.update(&m.Entities[i], m.Full)
	}
	for _, id := range m.Gone {
		z.lose(id)
	}
	for _, s := range m.Sight {
		if n := z.npcs[s.From]; n != nil && z.entities[s.To] != nil {
			n.noteSight(s.To, s.Clear)
		}
	}
}

func (z *zone) update(r *report, whole bool) {
	e, n := z.entities[r.ID], z.npcs[r.ID]
	shown := e != nil
	switch {
	case n != nil:
		e = &n.body
	case !shown && r.Pos == nil:
		// A change to something that was never placed: the start of it was missed.
		z.torn = z.torn || !whole
		return
	case !shown:
		e = new(blankEntity(r.ID))
		// With no kind, this may be a mere move of a player whom the zone has forgotten.
		if _, aside := z.aside[r.ID]; !whole && r.Kind == nil && !aside && z.summoned[r.ID] == nil {
			z.doubtful = true
		}
	}
	was := *e
	if whole {
		if *e = blankEntity(r.ID); n != nil {
			n.dress()
		}
		e.Pos = was.Pos
	}
	r.copyTo(e)
	if whole || r.Health != nil {
		e.healthAt = z.scope.Clock()
	}
	if n != nil && n.dead {
		e.Health = 0
	}
	z.reindex(e, &was, shown)

	if e.IsPlayer() {
		z.stir(e)
	}
	if n != nil && n.asleep && z.sleepCell(e.Pos) != n.bed {
		z.dozeOff(n)
	}
	if was.Alive() && !e.Alive() {
		z.forget(Event{Name: Died, Target: e.ID})
	}
}

func (z *zone) reindex(e, was *Entity, shown bool) {
	switch {
	case !shown:
		z.show(e)
	case e.IsPlayer() == was.IsPlayer():
		z.gridOf(e).moved(e, was.Pos)
	default:
		z.gridOf(was).moved(e, was.Pos)
		z.gridOf(was).remove(e)
		z.gridOf(e).add(e)
	}
	e.picture = z.pictures + 1
}

func (r *report) copyTo(e *Entity) {
	take(&e.Kind, r.Kind)
	take(&e.Pos, r.Pos)
	take(&e.Vel, r.Vel)
	take(&e.Health, r.Health)
	take(&e.Power, r.Power)
	take(&e.Attitude, r.Attitude)
	take(&e.Faction, r.Faction)
	take(&e.Group, r.Group)
	take(&e.Master, r.Master)
	take(&e.Stealthed, r.Stealthed)
	take(&e.Mounted, r.Mounted)
	take(&e.Shade, r.Shade)
	take(&e.Attackable, r.Attackable)
	if r.Level != nil {
		e.Level = int(*r.Level)
	}
	if r.Standing != nil {
		e.Standing = r.Standing
	}
	if e.Facts == nil {
		e.Facts = r.Facts
	} else {
		maps.Copy(e.Facts, r.Facts)
	}
	maps.DeleteFunc(e.Facts, func(_ string, v events.Value) bool { return v.IsNil() })
}

func take[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}
