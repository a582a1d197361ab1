package client

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
)

// ErrSenseRefused says that the zone refused a sense message, and is followed by the reason.
var ErrSenseRefused = errors.New("sense was refused")

// An Intent is something that an NPC wants its body to do. Fields that it lacks are zero.
type Intent struct {
	NPC, Do, Target string
	To              [3]float64
	Speed, Distance float64
	// Move is the id of a move, to send back with arrived or move.failed.
	Move int64
	// Once marks an attack that is a single strike, and leaves the body's standing intent as it is.
	Once bool
	// Fields are all of its fields, as they were sent.
	Fields events.Value
}

func intentOf(v events.Value) Intent {
	i := Intent{
		NPC: v.Get("npc").Text(), Do: v.Get("do").Text(), Target: v.Get("target").Text(),
		Speed: v.Get("speed").Float(), Distance: v.Get("distance").Float(), Move: v.Get("move").Int(),
		Once: v.Get("once").Equal(events.Bool(true)), Fields: v,
	}
	for axis, coordinate := range slices.Collect(v.Get("to").Items()) {
		if axis < len(i.To) {
			i.To[axis] = coordinate.Float()
		}
	}
	return i
}

// An intentReader decodes batches of intents, and notices when some were lost.
type intentReader struct {
	// last is the number of the last batch, or zero.
	last int64
	// heads are the NPCs whose heads have a standing intent.
	heads map[string]struct{}
}

// read reports whether the zone must be asked for its standing intents. The zone repeats no intent that
// frees a head, so read then makes up one for each head.
func (r *intentReader) read(batches [][]byte, reconnected bool) (intents []Intent, missed bool, err error) {
	for _, text := range batches {
		batch := events.Body(text).Value()
		// The first batch counts as a gap, since it may be from before the zone was reset.
		if seq := batch.Get("seq").Int(); r.last == 0 || seq != r.last+1 {
			intents, missed = r.freeHeads(intents), true
		}
		r.last = batch.Get("seq").Int()
		if reason := batch.Get("rejected").Text(); reason != "" {
			err = fmt.Errorf("%w: %s", ErrSenseRefused, reason)
		}
		for v := range batch.Get("intents").Items() {
			intents = append(intents, intentOf(v))
			r.noteHead(intents[len(intents)-1])
		}
	}
	if reconnected {
		intents, missed = r.freeHeads(intents), true
	}
	return intents, missed, err
}

func (r *intentReader) noteHead(i Intent) {
	switch {
	case i.Do == "look" && i.Target == "" && i.Fields.Get("to").IsNil():
		delete(r.heads, i.NPC)
	case i.Do == "look" || i.Do == "aim" || i.Fields.Get("part").Text() == "head":
		if r.heads == nil {
			r.heads = map[string]struct{}{}
		}
		r.heads[i.NPC] = struct{}{}
	}
}

func (r *intentReader) freeHeads(intents []Intent) []Intent {
	for _, npc := range slices.Sorted(maps.Keys(r.heads)) {
		intents = append(intents, intentOf(events.Map(map[string]events.Value{"npc": events.String(npc), "do": events.String("look")})))
	}
	clear(r.heads)
	return intents
}
