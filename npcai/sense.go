package npcai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai/internal/perception"
)

const (
	maxSenseBytes = 1 << 20
	// maxFacts bounds the facts of one entity, which messages add to.
	maxFacts = 256
	// briefPause is the longest break in a fight that minds are not told of.
	briefPause = 2 * time.Second
)

type senseMessage struct {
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

// A senseReader applies the game's sense messages to a zone.
type senseReader struct{ zone *zone }

// read applies a message whole or not at all. A refusal goes back with the intents, so that a
// flood of bad messages writes nothing to disk.
func (s senseReader) read(data []byte) error {
	z := s.zone
	var m senseMessage
	err := s.parse(data, &m)
	header := perception.Header{Seq: m.Seq, Full: m.Full, More: m.More}
	if err != nil {
		z.sync.Refuse(header, z.now)
		z.outbox.send(strings.ToValidUTF8(err.Error(), "?"))
		return fmt.Errorf("sense: %w", err)
	}
	z.sync.Begin(header, z.now)
	for i := range m.Entities {
		s.update(&m.Entities[i], m.Full)
	}
	for _, id := range m.Gone {
		z.npcs.gone(id)
	}
	for _, line := range m.Sight {
		if n := z.npcs.byID[line.From]; n != nil && z.entities.byID[line.To] != nil {
			n.noteSight(line.To, line.Clear)
		}
	}
	z.sync.End(header, s.completeFullUpdate)
	return nil
}

// completeFullUpdate drops the entities that a full update left out, and tells the NPCs in a
// fight if they have been paused for long.
func (s senseReader) completeFullUpdate() {
	z := s.zone
	absent := z.entities.unreported()
	for _, referred := range []links{z.npcs.foes, z.npcs.pets} {
		for id := range referred {
			if z.npcs.lacks(id) {
				absent = append(absent, id)
			}
		}
	}
	slices.Sort(absent)
	for _, id := range slices.Compact(absent) {
		z.npcs.gone(id)
	}
	if !z.sync.Paused {
		return
	}
	for _, n := range z.npcs.all() {
		z.moves.confirm(n)
		if lost := z.now - z.sync.PausedSince; lost > briefPause && (len(n.threats) > 0 || n.target != "" || n.pushed.holdsThreats()) {
			z.minds.tell(n, Event{Name: Resumed, Target: n.body.ID, Amount: int64(lost)})
		}
	}
}

// parse leaves in m what it could read, even of a message that it refuses.
func (s senseReader) parse(data []byte, m *senseMessage) error {
	if len(data) > maxSenseBytes {
		return fmt.Errorf("the message is %d bytes, over the limit of %d: send it in parts", len(data), maxSenseBytes)
	}
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return errors.New("the message is not a JSON object")
	}
	// Growing the list would cost more for each entity the longer it got.
	m.Entities = make([]report, 0, bytes.Count(data, []byte(`"id"`)))
	if err := json.Unmarshal(data, m); err != nil {
		return withoutGoTypes(err)
	}
	room := maxEntities - len(s.zone.entities.byID)
	for i := range m.Entities {
		r := &m.Entities[i]
		known := s.zone.entities.byID[r.ID]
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
	err := checkLengths(r.Kind, r.Faction, r.Group, r.Master)
	for _, v := range []*Vec{r.Pos, r.Vel} {
		if v != nil {
			err = cmp.Or(err, v.validate())
		}
	}
	return cmp.Or(err, checkID(r.ID))
}

// update applies one report. In a full update, the report replaces all that was known.
func (s senseReader) update(r *report, full bool) {
	z := s.zone
	e, n := z.entities.byID[r.ID], z.npcs.byID[r.ID]
	switch {
	case n != nil:
		e = &n.body
	case e == nil && r.Pos == nil:
		// This changes an entity that was never placed, so an earlier message was missed.
		z.sync.Missed = z.sync.Missed || !full
		return
	case e == nil:
		e = new(blankEntity(r.ID))
		// With no kind, this may be only a move of a player whom the zone has forgotten.
		if _, aside := z.saves.aside[r.ID]; !full && r.Kind == nil && !aside && z.claims.summoned[r.ID] == nil {
			z.sync.Doubtful = true
		}
	}
	was := *e
	if full {
		if *e = blankEntity(r.ID); n != nil {
			n.applySpawn()
		}
		e.Pos = was.Pos
	}
	r.copyTo(e)
	if full || r.Health != nil {
		e.healthAt = z.scope().Clock()
	}
	if n != nil && n.dead {
		e.Health = 0
	}
	z.entities.changed(e, &was)
	z.schedule.sensed(e)
	if n != nil && r.Pos != nil {
		n.located = true
		z.moves.confirm(n)
	}
	if was.Alive() && !e.Alive() {
		z.npcs.forget(Event{Name: Died, Target: e.ID})
	}
}

func (r *report) copyTo(e *Entity) {
	if setIfGiven(&e.Kind, r.Kind); e.IsPlayer() {
		e.Kind = playerKind // All players share these bytes, which so stay in the processor's cache.
	}
	setIfGiven(&e.Pos, r.Pos)
	setIfGiven(&e.Vel, r.Vel)
	setIfGiven(&e.Health, r.Health)
	setIfGiven(&e.Power, r.Power)
	setIfGiven(&e.Attitude, r.Attitude)
	setIfGiven(&e.Faction, r.Faction)
	setIfGiven(&e.Group, r.Group)
	setIfGiven(&e.Master, r.Master)
	setIfGiven(&e.Stealthed, r.Stealthed)
	setIfGiven(&e.Mounted, r.Mounted)
	setIfGiven(&e.Shade, r.Shade)
	setIfGiven(&e.Attackable, r.Attackable)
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

func setIfGiven[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}
