package npcai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A savedNPC is one part of a zone's save, stored under the NPC's id.
type savedNPC struct {
	Spawn      Spawn                   `json:"spawn"`
	Mind       savedMind               `json:"mind"`
	Pushed     *savedPush              `json:"pushed,omitempty"`
	Claim      *claim                  `json:"claim,omitempty"`
	Threats    []Threat                `json:"threats,omitempty"`
	Target     string                  `json:"target,omitempty"`
	Board      map[string]events.Value `json:"board,omitempty"`
	Dead       bool                    `json:"dead,omitempty"`
	Respawn    time.Duration           `json:"respawn,omitempty"`
	Assigned   *assignment             `json:"assigned,omitempty"`
	Summoned   []string                `json:"summoned,omitempty"`
	Unsummoned bool                    `json:"unsummoned,omitempty"`

	// These fields change without a Touch, so after a crash they are as they were at the last one.
	Pos    Vec           `json:"pos"`
	Due    time.Duration `json:"due"`
	Random []byte        `json:"random"`
	Body   Intent        `json:"body,omitzero"`
	Head   Intent        `json:"head,omitzero"`
	Move   *moveState    `json:"move,omitempty"`
}

type savedPush struct {
	Mind    savedMind      `json:"mind"`
	Until   time.Duration  `json:"until"`
	Lost    time.Duration  `json:"lost,omitempty"`
	Caster  string         `json:"caster,omitempty"`
	Threats []backlogEntry `json:"threats,omitempty"`
}

// A setAside is a saved NPC that no brain can load. Its save is left as it is.
type setAside struct {
	brain  string
	reason error
}

// A saver saves and loads the NPCs of a zone.
type saver struct {
	zone *zone
	// unsaved are the names of the parts whose saves are out of date.
	unsaved map[string]struct{}
	aside   map[string]setAside
	// Saving and loading run outside any step, so what needs one waits here: the errors of
	// save, and the NPCs that load found to be of a retired or a migrated brain.
	errors   []error
	retired  []string
	migrated []*NPC
	// orphans were summoned by an NPC that is retired or set aside.
	orphans []string
}

func (s *saver) touch(id string) {
	s.unsaved[id] = struct{}{}
	s.zone.touch()
}

func (s *saver) save(exact bool, put func(part string, v events.Value)) {
	z := s.zone
	if exact {
		for id := range z.npcs.byID {
			s.unsaved[id] = struct{}{}
		}
		for _, part := range z.reservedParts() {
			s.unsaved[part] = struct{}{}
		}
	}
	for id := range s.unsaved {
		if isReserved(id) {
			s.putReserved(id, put)
		} else if n := z.npcs.byID[id]; n == nil {
			put(id, events.Value{})
		} else if v, err := n.save(); err == nil {
			put(id, v)
		} else {
			// A mind that cannot be saved keeps its last good save, and waits as after any fault.
			s.note(fmt.Errorf("save npc %q: %w", id, err))
			if n.living() {
				z.schedule.plan(n, z.now+faultBackoff)
			}
		}
	}
	// The map is replaced, because one that once held every NPC would always be slow to clear.
	s.unsaved = map[string]struct{}{}
}

func (s *saver) putReserved(part string, put func(part string, v events.Value)) {
	if v, err := s.zone.saveReserved(part); err != nil {
		s.note(fmt.Errorf("save part %q: %w", part, err))
	} else {
		put(part, v)
	}
}

// note keeps an error, if there is one, for the next step to report.
func (s *saver) note(err error) {
	if err != nil {
		s.errors = append(s.errors, err)
	}
}

func (s *saver) reportErrors() {
	for _, err := range s.errors {
		s.zone.scope().Report(err)
	}
	s.errors = nil
}

func (n *NPC) save() (v events.Value, err error) {
	saved := savedNPC{
		Spawn: n.spawn, Claim: n.claim, Threats: n.threats, Target: n.target, Board: n.blackboard, Assigned: n.assigned,
		Dead: n.dead, Respawn: n.respawn, Pos: n.body.Pos, Due: n.due, Body: n.intents.body, Head: n.intents.head, Move: n.move,
		Summoned: n.summoned, Unsummoned: n.unsummoned,
	}
	saved.Random, _ = n.pcg.MarshalBinary() // A PCG always marshals.
	if saved.Mind, err = n.own.save(); err != nil {
		return v, err
	}
	if p := n.pushed; p != nil {
		saved.Pushed = &savedPush{Until: p.until, Lost: p.lost, Caster: p.caster, Threats: p.backlog}
		if saved.Pushed.Mind, err = p.save(); err != nil {
			return v, err
		}
	}
	if v, err = partValue(&saved); err != nil {
		return v, err
	}
	own := saved.Mind.quoteIfRounded(v.Get("mind"))
	pushed := saved.Pushed != nil && saved.Pushed.Mind.quoteIfRounded(v.Get("pushed").Get("mind"))
	if own || pushed {
		return partValue(&saved)
	}
	return v, nil
}

func (s *saver) load(id string, v events.Value) nodes.Fit {
	if isReserved(id) {
		return s.zone.loadReserved(id, v)
	}
	brain := v.Get("mind").Get("brain").Text()
	fit := nodes.Fit{Definition: "brain " + brain}
	if brain != "" && s.zone.successor(brain) == "" {
		s.retired, fit.Migrated = append(s.retired, id), true
		s.orphans = append(s.orphans, summonedIn(v)...)
		return fit
	}
	saved, err := events.As[savedNPC](v)
	if err == nil {
		err = s.restore(id, &saved)
	}
	if fit.Stuck = err; err != nil {
		s.aside[id] = setAside{brain: brain, reason: err}
		s.orphans = append(s.orphans, summonedIn(v)...)
	} else if n := s.zone.npcs.byID[id]; n.own.migrated {
		s.migrated, fit.Migrated = append(s.migrated, n), true
	}
	return fit
}

func (s *saver) restore(id string, saved *savedNPC) error {
	z := s.zone
	if saved.Board == nil && len(z.migrations) > 0 {
		saved.Board = map[string]events.Value{}
	}
	own, err := z.restoreMind(saved.Mind, saved.Board)
	if err != nil {
		return err
	}
	n := newNPC(z, id, saved.Spawn, own)
	if p := saved.Pushed; p != nil {
		n.pushed = &pushedMind{until: p.Until, lost: p.Lost, caster: p.Caster, backlog: p.Threats}
		// A pushed brain is short-lived, so one that cannot be loaded ends at the next think,
		// with a blank mind standing in until then.
		if n.pushed.boundMind, err = z.restoreMind(p.Mind, map[string]events.Value{}); err != nil || n.pushed.blank {
			n.pushed.until = 0
			if n.pushed.boundMind, err = own.brain.newMind(); err != nil {
				return err
			}
		}
	}
	if err := n.pcg.UnmarshalBinary(saved.Random); err != nil {
		return err
	}
	n.claim, n.threats, n.target, n.blackboard = saved.Claim, saved.Threats, saved.Target, saved.Board
	n.dead, n.respawn, n.body.Pos = saved.Dead, saved.Respawn, saved.Pos
	n.summoned, n.unsummoned = saved.Summoned, saved.Unsummoned
	if n.dead {
		n.body.Health = 0
	}
	n.intents.body, n.intents.head, n.move = saved.Body, saved.Head, saved.Move
	n.moveWaits = n.move != nil

	s.note(n.restoreAssignment(saved.Assigned))

	z.npcs.add(n)
	z.schedule.plan(n, saved.Due)
	z.npcs.retarget(n, "")
	for _, t := range n.threats {
		z.npcs.relink(n, t.ID)
	}
	if n.claim != nil {
		for _, summoned := range n.claim.Summoned {
			z.claims.summoned[summoned] = n
		}
	}
	return nil
}

// finishLoad does, in the zone's first step, what load could not do outside one.
func (s *saver) finishLoad() {
	z := s.zone
	for _, id := range slices.Sorted(maps.Keys(s.aside)) {
		z.scope().Report(fmt.Errorf("npc %q is set aside: %w", id, s.aside[id].reason))
	}
	for _, id := range s.retired {
		s.touch(id)
		z.npcs.retired[id] = true
		z.removeBody(id)
	}
	for _, id := range s.orphans {
		z.npcs.unsummon(id)
	}
	for _, n := range s.migrated {
		if n.Touch(); n.own.blank {
			n.own.blank = false
			n.clearActivity()
			n.unsummonAll()
			z.minds.handle(n, Event{Name: Spawned, Target: n.body.ID})
		}
	}
	s.retired, s.migrated, s.orphans = nil, nil, nil
}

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
func (x *extension) migrate(saved *savedMind, b *knownBrain, board map[string]events.Value) (changed bool, err error) {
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
