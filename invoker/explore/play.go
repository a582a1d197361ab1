package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/internal/inside"
	"github.com/throughline-engine/throughline/nodes"
)

// A table is a world to play in.
type table struct {
	*invoker.Invoker
	inside.Core
	seed  uint64
	blank []byte
	// paths are by tree and index.
	paths map[string][]string
	watch func(invoker.Trace)
	use   func(tree, variable string)
}

// An outcome is what the trace told of one move.
type outcome struct {
	ended, won, lapped bool
	faults             []invoker.Trace
	rejection          error
	// unseen is what was hidden in the nodes that ran.
	unseen []string
	// used are the owner's variables that the tree read or wrote.
	used []string
}

func (s *search) use(tree, variable string) {
	if tree == s.Name {
		s.outcome.used = union(s.outcome.used, variable)
	}
}

func (s *search) observe(t invoker.Trace) {
	switch t.Kind {
	case invoker.TraceFault:
		s.outcome.faults = append(s.outcome.faults, t)
	case invoker.TraceRejected:
		s.outcome.rejection = t.Err
	default:
	}
	if t.Owner != s.owner || t.Tree != s.Name {
		return
	}
	i := s.index[t.Path]
	n := &s.Nodes[i]
	s.reached[i] = true
	switch polled := n.Kind == "ticker" || n.Kind == "poll"; {
	case t.Kind == invoker.TraceExit && i == 0:
		s.outcome.ended, s.outcome.won = true, t.Status == nodes.Success
	case t.Kind == invoker.TraceExit:
		s.outcome.lapped = s.outcome.lapped || s.laps[i] && t.Status == nodes.Success
	case t.Kind == invoker.TraceTimer && polled: // what it reads is in the Prospect
	case n.Kind == "goto":
		s.outcome.unseen = union(s.outcome.unseen, "whether "+n.Path+" is meant to loop for ever")
	case hidden(n) != "":
		s.outcome.unseen = union(s.outcome.unseen, hidden(n))
	}
}

// play makes a step once from where the owner stands, and returns the new view.
func (s *search) play(step Step, from view) (view, error) {
	s.left--
	e := events.Event{Owner: cmp.Or(step.Owner, s.owner), Name: step.Event, Data: step.Data, Broadcast: step.Broadcast}
	if step.Broadcast {
		e.Owner = ""
	}
	for _, a := range from.Nodes {
		if a.Request != "" && strings.HasPrefix(step.To, a.Tree+"/") && s.pathOf(a) == step.To {
			fields := map[string]events.Value{"to": events.String(a.Request)}
			for name, v := range step.Data.Value().Fields() {
				fields[name] = v
			}
			e.Data = events.Body(events.Map(fields).String())
		}
	}
	var err error
	if step.Wait > 0 {
		err = s.table.Update(step.Wait)
	} else {
		err = s.table.HandleEvent(e)
	}
	if err != nil {
		return view{}, err
	}
	s.table.Commands()
	return s.look()
}

func (s *search) pathOf(a inside.ActiveNode) string { return s.table.paths[a.Tree][a.Index] }

// A view is a Prospect in three degrees of detail. None holds the time, command
// ids or random numbers, so that loops close.
type view struct {
	inside.Prospect
	// place is the tree's active nodes, shape all but the counts of awaits and
	// repeats, and counts the rest.
	place, shape, counts string
}

func (s *search) look() (view, error) {
	p, err := s.table.Prospect(s.owner)
	var place, shape, counts []byte
	shape = fmt.Append(shape, p.Vars, p.Online)
	for _, a := range p.Nodes {
		shape = fmt.Append(shape, a.Tree, a.Index, a.Board, a.Request != "", "|")
		if a.Tree != s.Name {
			shape = fmt.Append(shape, a.State)
			continue
		}
		place = append(strconv.AppendInt(place, int64(a.Index), 10), ' ')
		shape = strconv.AppendInt(shape, int64(a.Timer), 10)
		if kind := s.Nodes[a.Index].Kind; kind == "await" || kind == "repeat" {
			counts = append(strconv.AppendInt(counts, a.State.Int(), 10), ' ')
		} else {
			shape = fmt.Append(shape, a.State)
		}
	}
	return view{p, string(place), string(shape), string(counts)}, err
}

// survey notes what a new state waits at, and what could move it unseen.
func (s *search) survey(st *state, v view) {
	timers := 0
	var leaves []int
	for _, a := range v.Nodes {
		if a.Tree != s.Name {
			continue
		}
		n := &s.Nodes[a.Index]
		leaves = append(slices.DeleteFunc(leaves, func(i int) bool { return i == n.Parent }), a.Index)
		st.reads = union(st.reads, a.Reads.Vars...)
		for _, tree := range a.Reads.Trees {
			st.unseen = union(st.unseen, "how the tree "+tree+" ends, which "+n.Path+" asks")
		}
		if a.Reads.Time {
			st.unseen = union(st.unseen, "the time for which "+n.Path+" waits")
		}
		if what := hidden(n); what != "" && (a.Reads.Partial || len(a.Hints) > 0) {
			st.unseen = union(st.unseen, what)
		}
		if a.Timer > 0 {
			timers++
		}
	}
	if timers > 1 {
		st.unseen = union(st.unseen, "every order of its timers")
	}
	for _, i := range leaves {
		st.waiting = append(st.waiting, s.Nodes[i].Path)
	}
}
