package utility

import (
	"cmp"
	"errors"
	"fmt"
	"math"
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

	// Loop, if set, is called at each think in place of [Runner.RunBest], and returns the time until the next.
	Loop func(n *npcai.NPC, r Runner) time.Duration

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
		Name: b.Name, Style: "utility", Version: b.Version, Describe: d.describe,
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

const (
	// noWinnerDelay is the delay after a choice that nothing won.
	noWinnerDelay = 250 * time.Millisecond
	// faultBackoff is how long a behaviour is passed over after its score has failed.
	faultBackoff = 10 * time.Second
)

type mind struct {
	program *program

	// Active is an id and not an index, so that a patch may reorder behaviours.
	Active string `json:"active,omitempty"`
	// HeldUntil changes without a Touch: a crash can only end a hold early.
	HeldUntil time.Duration `json:"held_until,omitempty"`
	// Near are the ids in range, sorted.
	Near []string `json:"near,omitempty"`
	// SkipUntil holds when each score that has faulted may be called again. A panic is logged as it is caught,
	// so only not calling the score keeps it from filling the log.
	SkipUntil map[string]time.Duration `json:"resting,omitempty"`
}

func (m *mind) State() string { return m.Active }

// active returns nil if nothing won, or a patch has taken the winner away.
func (m *mind) active() *Behavior {
	if i := slices.Index(m.program.Behaviors, m.Active); i >= 0 {
		return &m.program.options[i]
	}
	return nil
}

func (m *mind) Think(n *npcai.NPC) time.Duration {
	forgetDistantThreats(n)
	m.notice(n)
	if loop := m.program.Loop; loop != nil {
		return loop(n, Runner{m, n})
	}
	return Runner{m, n}.RunBest()
}

func (m *mind) choose(n *npcai.NPC) {
	winner, best := "", math.Inf(-1)
	// One closure serves every score, since passing it to Try allocates.
	var i int
	var score float64
	try := func() error {
		if score = m.program.options[i].Score(n); math.IsNaN(score) {
			return errors.New("it is not a number")
		}
		return nil
	}
	scores, recording := make([]npcai.Score, 0, 8), n.Recording()
	for i = range m.program.options {
		id := m.program.Behaviors[i]
		if n.Now() < m.SkipUntil[id] {
			continue
		}
		delete(m.SkipUntil, id)
		if err := n.Try(try); err != nil {
			if m.SkipUntil == nil {
				m.SkipUntil = map[string]time.Duration{}
			}
			m.SkipUntil[id] = n.Now() + faultBackoff
			n.Scope().Report(fmt.Errorf("score behavior %s of npc %q: %w", id, n.Name(), err))
			continue
		}
		if score > best {
			winner, best = id, score
		}
		if recording {
			scores = append(scores, npcai.Score{Name: id, Score: score})
		}
	}
	if d := n.Decided("behavior", cmp.Or(winner, "none")); d != nil {
		d.Scores = append(d.Scores, scores...)
	}
	m.activate(n, winner)
}

// activate starts a behaviour with no target and no standing intents, unless it is active already.
func (m *mind) activate(n *npcai.NPC, id string) {
	if id != m.Active {
		m.Active = id
		Disengage(n)
		n.SetHead(npcai.Intent{})
		n.Touch()
	}
}

func (m *mind) Handle(n *npcai.NPC, e npcai.Event) {
	switch {
	case e.Name != npcai.Attacked:
	case e.Target == n.Name():
		e.Name = Hit
	case e.Source == n.Name():
		e.Name = Swing
	}
	if m.program.OnEvent != nil {
		m.program.OnEvent(n, e)
	}
	if b := m.active(); b != nil && b.OnEvent != nil {
		b.OnEvent(n, e)
	}
	switch {
	case e.Name == npcai.Spawned:
		// This gives the NPC a state that is saved with its spawn. The first think may choose another.
		m.choose(n)
	case e.Name == npcai.Died && e.Target == n.Name() && m.program.OnDeath != nil:
		m.program.OnDeath(n, e.Source)
	}
}

// notice tells the handlers who has left its range, and then who has come into it.
func (m *mind) notice(n *npcai.NPC) {
	var near []string
	if m.program.Range > 0 {
		for _, e := range n.Near(m.program.Range, m.program.Notices) {
			near = append(near, e.ID)
		}
		slices.Sort(near)
	}
	was := m.Near
	if slices.Equal(was, near) {
		return
	}
	m.Near = near
	n.Touch()
	m.announce(n, OutOfRange, was, near)
	m.announce(n, InRange, near, was)
}

// announce handles an event of some name for each of ids that is not in except, which is sorted.
func (m *mind) announce(n *npcai.NPC, name string, ids, except []string) {
	for _, id := range ids {
		if _, excepted := slices.BinarySearch(except, id); !excepted {
			m.Handle(n, npcai.Event{Name: name, Source: id, Target: n.Name()})
		}
	}
}

// forgetDistantThreats lets an NPC sleep again, since one with a threat never sleeps.
func forgetDistantThreats(n *npcai.NPC) {
	for i := len(n.Threats()) - 1; i >= 0; i-- {
		if e := n.Entity(n.Threats()[i].ID); e != nil && !Within(n, e, n.Settings().SleepRadius) {
			n.DropThreat(e.ID)
		}
	}
}
