package npcai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Migration takes the saved minds of a brain from one version to the next, when their
// zone is loaded. List it among the definitions. A version that only adds or drops fields
// of the mind needs none.
type Migration struct {
	// Brain is today's name.
	Brain string
	From  uint64
	// Mind returns the mind's JSON as the next version wants it, or nil to start a blank
	// mind, which is also how a brain changes its style. With no function the mind stays.
	Mind func(saved events.Value) events.Value
	// Blackboard may edit the NPC's variables.
	Blackboard func(saved map[string]events.Value)
}

// Define implements [nodes.Definition].
func (m Migration) Define(r nodes.Registry) {
	x := extensionOf(r)
	x.migrations = append(x.migrations, m)
	slices.SortStableFunc(x.migrations, func(a, b Migration) int { return cmp.Compare(a.From, b.From) })
}

// RenameBrain gives the NPCs of a brain that is no longer defined to another. If that is
// of another style, they start blank minds.
func RenameBrain(from, to string) nodes.Definition { return successor{from, to} }

// RetireBrain forgets the NPCs of a brain that is no longer defined, and asks the game to
// remove their bodies.
func RetireBrain(name string) nodes.Definition { return successor{from: name} }

type successor struct{ from, to string }

func (s successor) Define(r nodes.Registry) { extensionOf(r).successors[s.from] = s.to }

func (x *extension) checkMigrations() (err error) {
	for _, m := range x.migrations {
		if b := x.brains[m.Brain]; b == nil || m.From == 0 || m.From >= b.Version {
			err = errors.Join(err, fmt.Errorf("brain %s: has a migration from version %d, but no later version", m.Brain, m.From))
		}
	}
	for from := range x.successors {
		if to := x.successor(from); x.brains[from] != nil || to != "" && x.brains[to] == nil {
			err = errors.Join(err, fmt.Errorf("brain %s: a former name must be free, and lead to a brain", from))
		}
	}
	return err
}

// successor returns a brain's name today, or "" if it is retired.
func (x *extension) successor(name string) string {
	for range x.successors { // This many rounds follow any chain, and end a cycle.
		if to, changed := x.successors[name]; changed {
			name = to
		}
	}
	return name
}

// migrate brings a saved mind up to a brain, and reports whether anything applied. A mind
// that is to start blank is left with no state.
func (x *extension) migrate(saved *savedMind, b *Brain, board map[string]events.Value) (changed bool, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("a migration of brain %s panicked: %v", b.Name, p)
		}
	}()
	if changed = saved.Brain != b.Name; changed && saved.Style != b.Style {
		saved.State, saved.Version = nil, b.Version
	}
	for _, m := range x.migrations {
		if m.Brain == b.Name && m.From >= saved.Version {
			changed = true
			if saved.State, err = m.apply(saved.State, board); err != nil {
				return changed, err
			}
		}
	}
	return changed, nil
}

func (m Migration) apply(state json.RawMessage, board map[string]events.Value) (json.RawMessage, error) {
	if m.Blackboard != nil {
		m.Blackboard(board)
		for name, v := range board {
			if err := v.Validate(); err != nil {
				return nil, fmt.Errorf("a migration of brain %s set variable %q: %w", m.Brain, name, err)
			}
		}
	}
	if m.Mind == nil || state == nil {
		return state, nil
	}
	var saved events.Value
	if err := saved.UnmarshalJSON(state); err != nil {
		return nil, err
	}
	if saved = m.Mind(saved); saved.IsNil() {
		return nil, nil
	}
	return saved.MarshalJSON()
}
