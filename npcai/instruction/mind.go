package instruction

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// The events that an instruction list understands, which the game may send as
// npc.event.
const (
	// StateEvent sets the state to its data's "state".
	StateEvent = "state"
	// BeaconEvent has a "message", and the "seconds" for which that stands.
	BeaconEvent = "beacon"
	// InteractEvent has the id of the "player" who has interacted with the NPC.
	InteractEvent = "interact"
)

type mind struct {
	program *program
	tick    Tick
	cells   []cell
	// swept says that the last think ran to its end, and so left no cell marked as used.
	swept bool
	trace *trace
	namedState
}

// namedState is what is saved beside the cells. All of it but Pending is keyed by name, and so outlasts an
// edit of the role.
type namedState struct {
	Main    string               `json:"main"`
	Sub     string               `json:"sub"`
	Flags   map[string]bool      `json:"flags,omitempty"`
	Timers  map[string]countdown `json:"timers,omitempty"`
	Beacons map[string]signal    `json:"beacons,omitempty"`
	Shown   string               `json:"shown,omitempty"`
	// Pending are the transitions' actions that have yet to finish.
	Pending []int       `json:"pending,omitempty"`
	Extra   *extraState `json:"extra,omitempty"`

	// These change without a Touch.
	Aim aiming `json:"aim,omitzero"`
	// MoveEnd names the event, if any, that has ended a move since the last think.
	MoveEnd string `json:"move_end,omitempty"`
}

type savedMind struct {
	namedState
	Fingerprint string                  `json:"fingerprint"`
	Interaction string                  `json:"interaction,omitempty"`
	Cells       map[int]json.RawMessage `json:"cells,omitempty"`
}

func (p *program) newMind() npcai.Mind {
	return &mind{program: p, swept: true, cells: make([]cell, len(p.cells)), namedState: namedState{Main: p.start.main, Sub: p.start.sub}}
}

func (m *mind) begin(n *npcai.NPC) *Tick {
	m.tick = Tick{NPC: n, mind: m, target: n.Target(), findings: findings{latches: m.tick.latches[:0]}}
	return &m.tick
}

func (m *mind) Think(n *npcai.NPC) time.Duration {
	t, aim := m.begin(n), m.Aim
	if m.swept && m.MoveEnd == "" {
		t.steadyUntil = math.MaxInt64
	}
	m.swept = false
	t.beginTrace()
	t.run()
	t.sweep()
	t.traceState()
	if m.swept, m.MoveEnd = true, ""; !t.aimed {
		m.Aim = aiming{}
	}
	n.SetTarget(t.target)
	n.SetBody(t.body)
	n.SetHead(t.head)
	if m.Aim == aim {
		n.SkipUntil(t.steadyUntil)
	}
	return n.Settings().InstructionTick
}

func (t *Tick) run() {
	m := t.mind
	if m.Extra != nil {
		m.Extra.played = m.Extra.played[:0] // A think that panicked has left some.
		t.releaseLost(m.Extra)
		t.expireOverrides(m.Extra)
	}
	if t.runPending(); m.program.interaction != nil {
		t.interact(m.program.interaction)
	}
	waits := len(m.Pending) > 0
	if t.evaluate(m.program.steps); m.Extra == nil {
		return
	}
	if t.settleAnimations(m.Extra); !waits {
		t.forgetHits(m.Extra)
	}
}

func (m *mind) Handle(n *npcai.NPC, e npcai.Event) {
	switch e.Name {
	case npcai.Spawned:
		if n.Spawn().Target != "" {
			n.SetTarget(n.Spawn().Target)
		}
	case npcai.Arrived, npcai.MoveFailed:
		m.MoveEnd = e.Name
	case npcai.Attacked:
		m.noteHit(n, e)
	case npcai.AttackFinished:
		m.finishAttack(n, e)
	case npcai.Resumed:
		if m.Extra != nil { // Whatever had the body may have played others.
			m.Extra.Animations = nil
		}
	case InteractEvent:
		m.noteInteraction(n, e)
	case BeaconEvent:
		m.hear(n, e)
	case StateEvent:
		if s, err := parseState(e.Data.Get("state").Text()); err != nil {
			n.Scope().Report(fmt.Errorf("set state of npc %q: %w", n.Name(), err))
		} else {
			if err := m.program.checkNamed(s); err != nil {
				n.Scope().Report(fmt.Errorf("set state of npc %q: %w", n.Name(), err))
			}
			// A transition under way is dropped, so that the game cannot pile them up.
			if s.main != "" && s.main != m.Main {
				m.Pending = nil
			}
			m.begin(n).enter(s)
			n.Wake()
		}
	}
}

func (m *mind) State() string {
	if m.Sub == defaultSub {
		return m.Main
	}
	return m.Main + "." + m.Sub
}

func (m *mind) MarshalJSON() ([]byte, error) {
	saved := savedMind{namedState: m.namedState, Fingerprint: m.program.fingerprint, Interaction: m.program.interactionFingerprint, Cells: map[int]json.RawMessage{}}
	if m.readExtra().isEmpty() {
		saved.Extra = nil
	}
	for i, c := range m.cells {
		if !c.held {
			continue
		}
		text, err := json.Marshal(c.value)
		if err != nil {
			return nil, fmt.Errorf("encode memory: %w", err)
		}
		saved.Cells[i] = text
	}
	return json.Marshal(saved)
}

func (m *mind) UnmarshalJSON(text []byte) error {
	var saved savedMind
	if err := json.Unmarshal(text, &saved); err != nil {
		return fmt.Errorf("decode mind: %w", err)
	}
	m.namedState = saved.namedState
	edited, kept := saved.Fingerprint != m.program.fingerprint, m.program.cells
	if saved.Interaction != m.program.interactionFingerprint {
		kept = kept[:m.program.ownCells]
	}
	// A save from before the role had an interaction keeps its state, which the game may have set.
	if edited || saved.Interaction != "" && saved.Interaction != m.program.interactionFingerprint {
		s := m.program.nearest(state{m.Main, m.Sub})
		m.Main, m.Sub = s.main, s.sub
	}
	if edited {
		m.Pending = nil
		return nil
	}
	if slices.ContainsFunc(m.Pending, func(i int) bool { return i < 0 || i >= len(m.program.transitionActions) }) {
		return fmt.Errorf("decode mind: its role has no transition actions %v", m.Pending)
	}
	for i, spec := range kept {
		if value, held := saved.Cells[i]; held {
			m.cells[i] = cell{value: spec.blank(), held: true}
			if err := events.Unmarshal(value, m.cells[i].value); err != nil {
				return fmt.Errorf("decode memory: %w", err)
			}
		}
	}
	return nil
}

// put sets a key of a map that may not have been made yet.
func put[V any](m *map[string]V, key string, v V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = v
}
