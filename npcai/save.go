package npcai

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// savedNPC is one part of a zone, under the NPC's id.
type savedNPC struct {
	Spawn   Spawn                   `json:"spawn"`
	Mind    savedMind               `json:"mind"`
	Pushed  *savedPush              `json:"pushed,omitempty"`
	Claim   *claim                  `json:"claim,omitempty"`
	Threats []Threat                `json:"threats,omitempty"`
	Target  string                  `json:"target,omitempty"`
	Board   map[string]events.Value `json:"board,omitempty"`
	Dead    bool                    `json:"dead,omitempty"`
	Respawn time.Duration           `json:"respawn,omitempty"`

	// These change without a Touch, so after a crash they are as of the last one.
	Pos    Vec           `json:"pos"`
	Due    time.Duration `json:"due"`
	Random []byte        `json:"random"`
	Body   Intent        `json:"body,omitzero"`
	Head   Intent        `json:"head,omitzero"`
}

type savedPush struct {
	Mind    savedMind     `json:"mind"`
	Until   time.Duration `json:"until"`
	Caster  string        `json:"caster,omitempty"`
	Threats []putBy       `json:"threats,omitempty"`
}

// setAside is a saved NPC that fits no brain. Its part is left as it is.
type setAside struct {
	brain  string
	reason error
}

func (z *zone) touch(id string) {
	z.unsaved[id] = struct{}{}
	z.scope.Touch()
}

func (z *zone) Occupied() bool { return len(z.npcs) > 0 || len(z.aside) > 0 }

func (z *zone) Save(exact bool, put func(part string, v events.Value)) {
	if exact {
		for id := range z.npcs {
			z.unsaved[id] = struct{}{}
		}
	}
	for id := range z.unsaved {
		n := z.npcs[id]
		if n == nil {
			put(id, events.Value{})
			continue
		}
		// A mind that cannot be saved keeps its last good save, and rests as after any fault.
		if v, err := n.save(); err == nil {
			put(id, v)
		} else {
			z.unsavable = append(z.unsavable, fmt.Errorf("save npc %q: %w", id, err))
			if z.living(n) {
				z.plan(n, z.now+faultRest)
			}
		}
	}
	// A new map, since one that once held every NPC would be slow to clear for ever.
	z.unsaved = map[string]struct{}{}
}

func (n *NPC) save() (v events.Value, err error) {
	saved := savedNPC{
		Spawn: n.spawn, Claim: n.claim, Threats: n.threats, Target: n.target, Board: n.board,
		Dead: n.dead, Respawn: n.respawn, Pos: n.body.Pos, Due: n.due, Body: n.intents.body, Head: n.intents.head,
	}
	saved.Random, _ = n.pcg.MarshalBinary() // a PCG always marshals
	if saved.Mind, err = n.own.save(); err != nil {
		return v, err
	}
	if p := n.pushed; p != nil {
		saved.Pushed = &savedPush{Until: p.until, Caster: p.caster, Threats: p.threats}
		if saved.Pushed.Mind, err = p.save(); err != nil {
			return v, err
		}
	}
	if v, err = saved.value(); err != nil {
		return v, err
	}
	own := saved.Mind.quoteIfRounded(v.Get("mind"))
	pushed := saved.Pushed != nil && saved.Pushed.Mind.quoteIfRounded(v.Get("pushed").Get("mind"))
	if own || pushed {
		return saved.value()
	}
	return v, nil
}

// value is not [events.ValueOf], since an NPC may be larger than any one of its variables.
func (saved *savedNPC) value() (v events.Value, err error) {
	text, err := json.Marshal(saved)
	if err == nil {
		err = v.UnmarshalJSON(text)
	}
	return v, err
}

func (z *zone) Load(id string, v events.Value) nodes.Fit {
	brain := v.Get("mind").Get("brain").Text()
	fit := nodes.Fit{Definition: "brain " + brain}
	if brain != "" && z.successor(brain) == "" {
		z.retired, fit.Migrated = append(z.retired, id), true
		return fit
	}
	saved, err := events.As[savedNPC](v)
	if err == nil {
		err = z.restore(id, &saved)
	}
	if fit.Stuck = err; err != nil {
		z.aside[id] = setAside{brain: brain, reason: err}
	} else if n := z.npcs[id]; n.own.migrated {
		z.migrated, fit.Migrated = append(z.migrated, n), true
	}
	return fit
}

func (z *zone) restore(id string, saved *savedNPC) error {
	if saved.Board == nil && len(z.migrations) > 0 {
		saved.Board = map[string]events.Value{}
	}
	own, err := z.thinker(saved.Mind, saved.Board)
	if err != nil {
		return err
	}
	n := z.newNPC(id, saved.Spawn, own)
	if p := saved.Pushed; p != nil {
		n.pushed = &pushed{until: p.Until, caster: p.Caster, threats: p.Threats}
		// A pushed brain is short-lived, so one that no longer fits ends at the next think,
		// with a blank mind standing in until then.
		if n.pushed.thinker, err = z.thinker(p.Mind, map[string]events.Value{}); err != nil || n.pushed.blank {
			n.pushed.until = 0
			if n.pushed.thinker, err = own.brain.newThinker(); err != nil {
				return err
			}
		}
	}
	if err := n.pcg.UnmarshalBinary(saved.Random); err != nil {
		return err
	}
	n.claim, n.threats, n.target, n.board = saved.Claim, saved.Threats, saved.Target, saved.Board
	n.dead, n.respawn, n.body.Pos = saved.Dead, saved.Respawn, saved.Pos
	if n.dead {
		n.body.Health = 0
	}
	n.intents.body, n.intents.head = saved.Body, saved.Head

	z.admit(n)
	z.plan(n, saved.Due)
	n.relink(n.target)
	z.countAttacker(n.target, 1)
	for _, t := range n.threats {
		n.relink(t.ID)
	}
	if n.claim != nil {
		for _, summoned := range n.claim.Summoned {
			z.summoned[summoned] = n
		}
	}
	return nil
}

func (z *zone) thinker(saved savedMind, board map[string]events.Value) (t thinker, err error) {
	b := z.brains[z.successor(saved.Brain)]
	if b == nil {
		return t, fmt.Errorf("no brain is named %q", saved.Brain)
	}
	if b.Version < saved.Version && b.Name == saved.Brain {
		return t, fmt.Errorf("brain %s was saved by version %d, and this is version %d", b.Name, saved.Version, b.Version)
	}
	if err := saved.unquote(); err != nil {
		return t, err
	}
	if t, err = b.newThinker(); err != nil {
		return t, err
	}
	if t.migrated, err = z.migrate(&saved, b, board); err != nil {
		return t, err
	}
	if t.blank = saved.State == nil; t.blank {
		return t, nil
	}
	if b.Style != saved.Style {
		return t, fmt.Errorf("brain %s was saved in the style %s, and is now %s", b.Name, saved.Style, b.Style)
	}
	return t, t.load(saved.State)
}

func (z *zone) reportAside() {
	for _, id := range slices.Sorted(maps.Keys(z.aside)) {
		z.scope.Report(fmt.Errorf("npc %q is set aside: %w", id, z.aside[id].reason))
	}
}
