package world

import (
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// maxRelease is how many held inputs one owner takes before others have a turn.
const maxRelease = 256

// A sequencer orders an owner's steps where messages take time to arrive. Each input is taken as
// of its own time, which for a message is that of its cause. An owner that listens for messages
// must not run ahead of them, so it waits at a [gate] for the partitions to settle:
//
//   - up to a timer or the end of a period;
//   - past a step in which it sent a message and began to listen, so that it has the answer;
//   - to within the tolerance of any other input.
//
// Any owner waits before it is erased. Its later inputs are held meanwhile, and others go on.
type sequencer struct {
	*World
	// listens says, by the index of a tree, whether a message could matter to it.
	listens []bool
	// subscribed holds the names that nodes listen for, and whether each is known as a message's.
	subscribed map[string]bool
	periods    []periodKeeper
}

// A periodKeeper is an extension with deadlines that are not timers.
type periodKeeper interface {
	// PeriodEnd returns the earliest of an owner's, given its variables, or the zero time.
	PeriodEnd(variable func(name string) events.Value) time.Time
}

func newSequencer(w *World) sequencer {
	s := sequencer{World: w, subscribed: map[string]bool{}, listens: make([]bool, len(w.Env.Catalog.Trees))}
	if !w.messages.mustSave() {
		return s
	}
	sent := slices.Clone(w.settler.Learned)
	for _, t := range w.Env.Catalog.Trees {
		for i := range t.Nodes {
			n := &t.Nodes[i]
			for _, sub := range n.Events {
				s.subscribed[sub.Name] = s.subscribed[sub.Name] || sub.Message
			}
			if n.Kind == "send" && len(n.Sends) > 0 {
				sent = append(sent, n.Sends[0].Name)
			}
		}
	}
	for _, name := range sent {
		s.subscribed[name] = true
	}
	// A built-in event, such as state.set, can change the course of any tree.
	all := slices.ContainsFunc(sent, func(name string) bool { return len(w.Env.Catalog.Handlers[name]) > 0 })
	for i, t := range w.Env.Catalog.Trees {
		s.listens[i] = all || s.hearsMessages(t)
	}
	for _, x := range w.Env.Catalog.Extensions {
		if keeper, ok := x.(periodKeeper); ok {
			s.periods = append(s.periods, keeper)
		}
	}
	return s
}

func (s *sequencer) hearsMessages(t *catalog.Tree) bool {
	for i := range t.Nodes {
		for _, sub := range t.Nodes[i].Events {
			if s.subscribed[sub.Name] {
				return true
			}
		}
	}
	return false
}

// learn notes the name of a message, which code may send without having declared it.
func (s *sequencer) learn(name string) {
	if known, heard := s.subscribed[name]; heard && !known && len(s.Env.Catalog.Handlers[name]) == 0 {
		s.settler.Learned, s.settler.unsaved = append(s.settler.Learned, name), true
		*s = newSequencer(s.World)
	}
}

func (s *sequencer) listening(o *state.Owner) bool {
	return slices.ContainsFunc(o.Trees, func(in *state.Instance) bool { return s.listens[in.Tree.Index] })
}

// catchUp gives an owner its broadcasts and due timers, or holds them.
func (s *sequencer) catchUp(o *state.Owner) error {
	if err := s.offerBroadcasts(o); err != nil {
		return err
	}
	s.admitTimers(o, s.Clock)
	return nil
}

func (s *sequencer) admitTimers(o *state.Owner, by int64) {
	if o.Due == 0 || o.Due > by {
		return
	}
	if w := s.held.owners[o.Name]; w == nil || w.due != o.Due {
		s.admit(o, input{Kind: timersInput, at: by})
	}
	if w := s.held.owners[o.Name]; w != nil && o.Due != 0 && o.Due <= by {
		// The held input stands for the owner's key, over which every sweep would have to pass.
		w.due = o.Due
		s.Env.Keys.Delete(record.TimerKey(o.Due, o.Name))
	}
}

func (s *sequencer) offerBroadcasts(o *state.Owner) error {
	for b := s.broadcasts.nextFor(o); b != nil; b = s.broadcasts.nextFor(o) {
		if serverOf(b) != "" {
			s.admitTimers(o, b.At) // they may need the play clock that b takes away
		}
		if e, heard := s.scheduler.accept(o, b); heard {
			in := inputOf(&e, b.At)
			in.Hops = b.Hops
			if err := s.admitMessage(o, in); err != nil {
				return err
			}
		}
		if s.held.owners[o.Name] != nil {
			s.owners.MarkDirty(o) // or it would be offered the broadcast again
		}
	}
	return nil
}

func (s *sequencer) admitMessage(o *state.Owner, in input) error {
	err := s.held.keepOrder(o.Name, in.From, in.at)
	if err == nil {
		s.admit(o, in)
	}
	return err
}

// admit has an owner take an input, or holds it. It reports whether the input was taken.
func (s *sequencer) admit(o *state.Owner, in input) (taken bool) {
	if s.held.owners[o.Name] != nil {
		s.held.add(o.Name, in)
		return false
	}
	g, taken := s.take(o, &in)
	if !taken {
		s.held.add(o.Name, in)
		s.held.setGate(o.Name, g)
	}
	return taken
}

// take runs an input's step after the timers that were due by its time, or stops at a gate. For
// an erasure it runs only the timers.
func (s *sequencer) take(o *state.Owner, in *input) (_ gate, taken bool) {
	present := s.Clock
	defer func() { s.Clock = present }()
	s.Clock = min(in.at, present)

	for fired := 0; o.Due != 0 && o.Due <= s.Clock; fired++ {
		if g := (gate{at: o.Due}); s.settler.shut(g) && s.listening(o) {
			return g, false
		}
		origin := o.Due
		if fired >= maxReplay {
			origin = s.Clock
		}
		if waits := s.step(o, origin, func() { s.scheduler.fireTimer(o, origin) }); waits {
			return gate{}, false
		}
	}
	if w := s.held.owners[o.Name]; w != nil && in.From != "" && in.at < w.started && len(s.Env.Catalog.Handlers[in.Name]) == 0 {
		return gate{}, true // nothing was listening at the time
	}
	if g := s.gateOf(o, in); s.settler.shut(g) {
		return g, false
	}
	if in.Kind != eventInput && in.Kind != repairInput {
		return gate{}, true
	}
	e := events.Event{Owner: o.Name, Name: in.Name, Data: in.Data, From: in.From, Broadcast: in.Broadcast, Sequence: in.Sequence, ID: in.ID}
	s.messages.writeAll() // what it has sent so far is no part of this input's chain
	s.messages.erased, s.messages.fan = in.Erased, in.Fan
	s.step(o, s.Clock, func() {
		switch {
		case in.Kind == repairInput:
			s.takeRepair(o, &e)
		case in.logged:
			s.Runner.Input(o, &e)
		default:
			s.Runner.Deliver(o, &e, in.Hops, s.Clock)
		}
	})
	s.messages.erased, s.messages.fan = "", 0
	return gate{}, true
}

// gateOf returns what an input must wait for, once the timers before it have run.
func (s *sequencer) gateOf(o *state.Owner, in *input) gate {
	switch {
	case in.Kind == eraseInput:
		return gate{in.at, erasureGate}
	case in.Kind == timersInput || !s.listening(o):
		return gate{}
	case in.Kind == answersInput:
		return gate{at: in.at}
	}
	for _, keeper := range s.periods {
		end := keeper.PeriodEnd(o.Var)
		if g := (gate{at: end.UnixNano() - s.Offset}); !end.IsZero() && g.at <= s.Clock && s.settler.shut(g) {
			return g
		}
	}
	s.settler.noteEvent(in.at)
	return gate{in.at, eventGate}
}

// step runs one step and saves its messages. It reports whether the owner must now wait.
func (s *sequencer) step(o *state.Owner, at int64, run func()) (waits bool) {
	listeners, earlier, listened := s.Runner.Listeners, len(s.messages.queue), s.listening(o)
	run()
	if s.Runner.Listeners != listeners && s.listening(o) {
		if !listened && s.settler.shut(gate{at, eventGate}) {
			s.held.add(o.Name, input{Kind: startInput, at: at})
			waits = true
		}
		if sent := s.messages.queue[earlier:]; len(sent) > 0 && s.settler.shut(gate{at: sent[len(sent)-1].at + 1}) {
			s.held.add(o.Name, input{Kind: answersInput, at: sent[len(sent)-1].at + 1})
			waits = true
		}
	}
	s.messages.writeAll()
	return waits
}

// sweep lets the owners whose gates have opened go on, and returns how many inputs they took.
func (s *sequencer) sweep(limit int) (done int, err error) {
	for done < limit && !s.Congested() {
		_, name := s.held.earliest(s.settler.passed)
		if name == "" {
			break
		}
		taken, err := s.release(name)
		if err != nil {
			return 0, err
		}
		done += max(taken, 1)
	}
	return done, nil
}

// release has an owner take its held inputs up to the next gate, and returns how many it took.
func (s *sequencer) release(name events.Owner) (taken int, _ error) {
	for ; taken < maxRelease; taken++ {
		o, err := s.loader.load(name, transient)
		if err != nil {
			return 0, err
		}
		s.scheduler.refresh(o)
		if err := s.offerBroadcasts(o); err != nil {
			return 0, err
		}
		key, in, err := s.held.first(name)
		if err != nil {
			return 0, err
		}
		if key == "" {
			s.messages.writeAll()
			s.held.forget(name)
			return taken, nil
		}
		if in.logged = in.fromOutside() && !in.Broadcast && in.Sequence != 0; in.logged {
			s.Runner.Outcomes.Reset()
		}
		if g, ok := s.take(o, &in); !ok {
			s.held.setGate(name, g)
			return taken, nil
		}
		if in.Kind == eraseInput {
			err = s.eraseAsOf(name, in.at-1)
		} else if in.logged && s.OnTaken != nil {
			err = s.OnTaken(name, in.Sequence)
		}
		if err != nil {
			return 0, err
		}
		s.held.remove(name, key, &in)
	}
	s.held.setGate(name, gate{})
	return taken, nil
}

func (s *sequencer) eraseAsOf(name events.Owner, at int64) error {
	defer func(present int64) { s.Clock = present }(s.Clock)
	s.Clock = min(at, s.Clock)
	return s.erase(name)
}
