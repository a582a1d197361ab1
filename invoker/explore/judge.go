package explore

import (
	"fmt"
	"slices"
	"strings"
)

// examples is how many states at one place are weighed as its soft-lock.
const examples = 16

// leadingTo returns the states that can reach one for which test is true.
func (s *search) leadingTo(test func(*state) bool) map[*state]bool {
	found := map[*state]bool{}
	seeds := slices.DeleteFunc(slices.Clone(s.all), func(st *state) bool { return !test(st) })
	spread(seeds, func(st *state) bool {
		was := found[st]
		found[st] = true
		return !was
	})
	return found
}

// judge turns the states with no known ending into leads.
func (s *search) judge(complain bool) {
	open := s.leadingTo(func(st *state) bool { return !st.expanded })
	moving := s.leadingTo(func(st *state) bool {
		return slices.ContainsFunc(st.next, func(to *state) bool { return to.view.place != st.view.place })
	})
	frozen := func(st *state) bool { return !st.ends && !open[st] && !moving[st] }
	doomed := s.leadingTo(frozen)
	s.bounded = s.bounded || len(open) > 0

	weighed := map[string]int{}
	circled := false
	for _, st := range s.nearestFirst() {
		where := "waiting at " + strings.Join(st.waiting, " and ")
		switch {
		case st.ends:
		case frozen(st):
			if weighed[st.view.place]++; weighed[st.view.place] <= examples {
				s.note(s.lead(st, SoftLock, "nothing moves it on from "+where))
			}
		case !open[st] && !doomed[st] && !circled:
			circled = true
			s.note(s.lead(st, SoftLock, "it goes round with no way to end, from "+where))
		// A state that the walks hardly tried says nothing of the tree, unless it is a start.
		case open[st] && complain && (st.walks == patience && s.left > 0 || st.opens && !s.won):
			complain = false
			s.note(s.lead(st, NoEnding, "none was found within the bounds, from "+where))
		}
	}
}

// lead gathers all that is unseen from a state onward.
func (s *search) lead(from *state, kind Kind, message string) lead {
	l := lead{
		Finding: Finding{Kind: kind, Path: from.waiting[0], Message: message, Steps: from.steps(), Seed: s.table.seed, Unseen: from.guesses},
		used:    from.used,
	}
	seen := map[*state]bool{from: true}
	for queue := []*state{from}; len(queue) > 0; queue = queue[1:] {
		l.Unseen, l.reads = union(l.Unseen, queue[0].unseen...), union(l.reads, queue[0].reads...)
		for _, to := range queue[0].next {
			if !seen[to] {
				seen[to], queue = true, append(queue, to)
			}
		}
	}
	return l
}

// findings settles a tree's leads, once every tree has been played.
func (x *explorer) findings(t *subject) (found []Finding) {
	for _, l := range t.leads {
		if x.reportedElsewhere(t, l) {
			continue
		}
		for _, name := range union(l.reads, l.used...) {
			if !t.keeps(name) && !x.accounted(t, name) {
				l.Unseen = union(l.Unseen, fmt.Sprintf("all that may set the variable %q", name))
			}
		}
		found = append(found, l.Finding)
	}
	if t.reached[0] {
		found = append(found, t.unreached()...)
	}
	return found
}

// reportedElsewhere reports whether a lead is a fault of another tree, which has it too.
func (x *explorer) reportedElsewhere(t *subject, l lead) bool {
	home := x.home(t, l.Path)
	return home != t && slices.ContainsFunc(home.leads, func(own lead) bool { return own.Kind == l.Kind && own.Path == l.Path })
}

// shared reports whether more than t has a say in a variable. A tree that only
// reads it counts, since played alone it may never see the value that makes it write.
func (x *explorer) shared(t *subject, variable string) bool {
	return x.gameSet[variable] || strings.HasPrefix(variable, "$") || slices.ContainsFunc(x.trees, func(other *subject) bool {
		return other != t && (other.uses[variable] || other.writes[variable])
	})
}

// accounted reports whether the search of t tried all that sets a variable: it
// is t's own business as far as play has shown.
func (x *explorer) accounted(t *subject, variable string) bool {
	if x.shared(t, variable) || !t.writes[variable] && x.authored > 1 {
		return false
	}
	return !slices.ContainsFunc(x.trees, func(other *subject) bool {
		blind := slices.ContainsFunc(other.leads, func(l lead) bool { return l.Kind == Blind })
		return other != t && (blind || other.hidesWrites())
	})
}

// hidesWrites reports whether a node that no play reached could set a variable.
func (t *subject) hidesWrites() bool {
	for i := range t.Nodes {
		if !t.reached[i] && mayWrite(&t.Nodes[i]) {
			return true
		}
	}
	return false
}

// unreached reports the first node of each stretch that never started.
func (t *subject) unreached() (found []Finding) {
	told := map[int]bool{}
	var unseen []string
	if t.bounded {
		unseen = []string{"past the bounds of the search"}
	}
	for i := range t.Nodes {
		n := &t.Nodes[i]
		switch {
		case t.reached[i]:
			told[n.Parent] = false
			if what := hidden(n); what != "" && (n.Kind != "line" || len(n.Children) > 0) {
				unseen = union(unseen, what)
			}
		case t.reached[n.Parent] && !told[n.Parent]:
			kind := t.Nodes[n.Parent].Kind
			told[n.Parent] = kind == "sequence" || kind == "selector"
			// The nearest lambdas are the likeliest cause.
			nearest := slices.Clone(unseen[max(0, len(unseen)-3):])
			found = append(found, Finding{Kind: Unreached, Tree: t.Name, Path: n.Path, Message: "no play got here", Unseen: nearest})
		}
	}
	return found
}
