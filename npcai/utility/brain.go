package utility

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

const defaultHold = 600 * time.Millisecond

// A Behavior is one thing that an NPC may choose to do.
type Behavior struct {
	// Score says how much it wants to run now, and should change nothing. If it
	// panics or is NaN, the fault is reported and the behaviour is left out of this
	// choice. A score of minus infinity leaves it out with no report.
	Score func(n *npcai.NPC) float64
	// Run sets intents, and returns the time until the next think.
	Run func(n *npcai.NPC) time.Duration
	// OnEvent, if set, gets events while the behaviour is the active one.
	OnEvent func(n *npcai.NPC, e npcai.Event)
}

// A Registry holds behaviours by id, for any number of brains to share.
type Registry map[string]Behavior

// A Brain is a definition: list it with the others.
type Brain struct {
	Name string
	// Version is saved with each NPC. Zero means 1.
	Version uint64
	// Behaviors are ids in Registry. A tie goes to the earlier.
	Behaviors []string
	// Registry defaults to [Standard].
	Registry Registry
	// Hold is how long after a choice nothing is scored: 600 ms. Make it negative
	// for none.
	Hold time.Duration

	// Range turns on [InRange] and [OutOfRange], for the entities that Notices
	// names: players by default. Who is in range is saved, so each crossing is a write.
	Range   float64
	Notices npcai.Who

	// OnEvent, if set, gets each event before the active behaviour does.
	OnEvent func(n *npcai.NPC, e npcai.Event)
	// OnDeath, if set, is called last when the NPC itself dies. Killer may be empty.
	OnDeath func(n *npcai.NPC, killer string)
}

// The events that a utility brain has beside those of [npcai].
const (
	// Hit is an attack on the NPC, and Swing one by it. Both stand in for
	// [npcai.Attacked], and an Amount of zero is a miss.
	Hit   = "hit"
	Swing = "swing"
	// InRange and OutOfRange say, at a think, that Source has crossed [Brain.Range].
	// To die or be gone is to go out of range.
	InRange    = "in_range"
	OutOfRange = "out_of_range"
)

// A program is a checked copy of a Brain. It never changes, so all its minds share it.
type program struct {
	Brain
	// options are the behaviours that Behaviors names, in its order.
	options []Behavior
}

// Define implements [nodes.Definition].
func (b Brain) Define(r nodes.Registry) {
	d, err := b.compile()
	if err != nil {
		r.Refuse(fmt.Errorf("brain %s: %w", b.Name, err))
		return
	}
	npcai.Register(r, npcai.Brain{
		Name: b.Name, Style: "utility", Version: b.Version,
		NewMind: func() npcai.Mind { return &mind{program: d} },
	})
}

func (b Brain) compile() (*program, error) {
	switch {
	case len(b.Behaviors) == 0:
		return nil, errors.New("has no behaviors")
	case !(b.Range >= 0 && b.Range <= npcai.MaxCoordinate):
		return nil, fmt.Errorf("range is %g: want 0 to %g", b.Range, npcai.MaxCoordinate)
	case b.Registry == nil:
		b.Registry = Standard()
	}
	b.Hold, b.Notices, b.Behaviors = cmp.Or(b.Hold, defaultHold), cmp.Or(b.Notices, npcai.Players), slices.Clone(b.Behaviors)
	d := &program{Brain: b}
	for i, id := range b.Behaviors {
		behavior, known := b.Registry[id]
		switch {
		case !known:
			return nil, fmt.Errorf("no behavior %q is in its registry", id)
		case id == "" || behavior.Score == nil || behavior.Run == nil:
			return nil, fmt.Errorf("behavior %q needs an id, a Score and a Run", id)
		case slices.Index(b.Behaviors, id) < i:
			return nil, fmt.Errorf("behavior %q is listed twice", id)
		}
		d.options = append(d.options, behavior)
	}
	return d, nil
}
