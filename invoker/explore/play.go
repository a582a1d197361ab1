package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
)

// A table is a world to play in.
type table struct {
	*world.World
	seed uint64
	// empty is the world before any play.
	empty *state
	wins  map[winKey]*state
	// search is the one that is playing.
	search *search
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

func (s *search) pathOf(a exec.ActiveNode) string {
	return s.explorer.byName[a.Tree].Nodes[a.Index].Path
}

// A view is a View in three degrees of detail. None holds the time, command
// ids or random numbers, so that loops close.
type view struct {
	exec.View
	// place is the tree's active nodes, shape all but the counts of awaits and
	// repeats, and counts the rest.
	place, shape, counts string
}

func (v view) key() string { return v.shape + v.counts }

func (s *search) look() (view, error) {
	p, err := s.table.View(s.owner)
	var place, shape, counts []byte
	shape = fmt.Append(shape, untokenedVars(p.Vars), p.Online)
	for _, a := range p.Nodes {
		shape = fmt.Append(shape, a.Tree, a.Index, a.Board, a.Request != "", "|")
		n := &s.explorer.byName[a.Tree].Nodes[a.Index]
		if a.Tree != s.Name {
			shape = fmt.Append(shape, untokened(n, a.State))
			continue
		}
		place = append(strconv.AppendInt(place, int64(a.Index), 10), ' ')
		shape = strconv.AppendInt(shape, int64(a.Timer), 10)
		if counting(n) {
			counts = append(strconv.AppendInt(counts, a.State.Int(), 10), ' ')
		} else {
			shape = fmt.Append(shape, untokened(n, a.State))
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
		s.reached[a.Index] = true // it may have started before this search did
		if answered(n, a.State) {
			continue
		}
		st.reads, st.watched = union(st.reads, a.Reads.Vars...), union(st.watched, a.Reads.Vars...)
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
	// A node that no event can move is the likeliest to blame, so it is named first.
	slices.SortStableFunc(leaves, func(a, b int) int { return min(len(s.Nodes[a].Events), 1) - min(len(s.Nodes[b].Events), 1) })
	for _, i := range leaves {
		st.waiting = append(st.waiting, s.Nodes[i].Path)
	}
}
