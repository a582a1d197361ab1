package invokertest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

// Expect takes the owner's next command, which must have that name and at least
// the data given. Objects match as subsets at any depth, lists item by item, and
// nil matches a field that is null or absent.
func (s *Story) Expect(command string, data ...events.Data) *Story {
	s.t.Helper()
	queue := &s.unread
	if command == events.EventRejected {
		queue = &s.rejections
	}
	want := s.body(data)
	i := slices.IndexFunc(*queue, func(c events.Command) bool { return !s.forOtherOwner(c) })
	if i < 0 {
		s.fail("expected %s, but %s has no more commands", show(command, want), s.owner())
	}
	got := (*queue)[i]
	if got.Name != command {
		s.fail("expected %s, but got %s", show(command, want), show(got.Name, got.Data))
	}
	if err := match("data", want.Value(), got.Data.Value()); err != nil {
		s.fail("expected %s, but got %s: %v", show(command, want), show(got.Name, got.Data), err)
	}
	// Closing the gap from the front makes taking the first command free.
	copy((*queue)[1:], (*queue)[:i])
	*queue = (*queue)[1:]
	return s
}

// ExpectFinished is [Story.Expect] for tree.finished.
func (s *Story) ExpectFinished(tree string, result nodes.Status) *Story {
	s.t.Helper()
	return s.Expect(events.TreeFinished, events.Data{"tree": tree, "result": result.String()})
}

// ExpectNothing checks that no command is left to take: for any owner or, after
// [Story.As], for that one.
func (s *Story) ExpectNothing() *Story {
	s.t.Helper()
	s.failIfUnexpected()
	left := s.unread
	if s.as != "" {
		left = slices.DeleteFunc(slices.Clone(left), s.forOtherOwner)
	}
	if len(left) > 0 {
		s.fail("expected nothing more, but got %s", list(left))
	}
	return s
}

// Commands takes all the commands that the owner has left, to look into them or
// to skip them.
func (s *Story) Commands() []events.Command {
	taken := slices.DeleteFunc(slices.Clone(s.unread), s.forOtherOwner)
	s.unread = slices.DeleteFunc(s.unread, func(c events.Command) bool { return !s.forOtherOwner(c) })
	return taken
}

// ExpectActive checks that a tree is running, and that nodes with these ids are
// among its active ones.
func (s *Story) ExpectActive(tree string, ids ...string) *Story {
	s.t.Helper()
	active := s.Active(tree)
	if active == nil {
		s.fail("expected %s to be running for %s, but it is not", tree, s.owner())
	}
	for _, id := range ids {
		if !slices.Contains(active, id) {
			s.fail("expected %s to be at %q, but it is at %q", tree, id, active)
		}
	}
	return s
}

// ExpectRejected takes an event.rejected of the last action, for any owner, whose
// reason contains the text. One that is not taken fails the test.
func (s *Story) ExpectRejected(reason string) *Story {
	s.t.Helper()
	i := slices.IndexFunc(s.rejections, func(c events.Command) bool {
		return strings.Contains(c.Data.Get("reason").Text(), reason)
	})
	if i < 0 {
		s.fail("expected a rejection for %q, but got %s", reason, list(s.rejections))
	}
	s.rejections = slices.Delete(s.rejections, i, i+1)
	return s
}

// ExpectFault takes a fault in content during the last action, whose "path: cause"
// contains the text. One that is not taken fails the test. The tree.finished that
// follows a fault is a command like any other.
func (s *Story) ExpectFault(text string) *Story {
	s.t.Helper()
	i := slices.IndexFunc(s.faults, func(fault string) bool { return strings.Contains(fault, text) })
	if i < 0 {
		s.fail("expected a fault with %q, but got %q", text, s.faults)
	}
	s.faults = slices.Delete(s.faults, i, i+1)
	return s
}

// failIfUnexpected fails the test if the last action caused a fault or a rejection that was not expected.
func (s *Story) failIfUnexpected() {
	s.t.Helper()
	if unexpected := s.unexpected(); unexpected != "" {
		s.fail("%s", unexpected)
	}
}

func (w *session) unexpected() string {
	switch {
	case len(w.faults) > 0:
		return "unexpected fault at " + w.faults[0]
	case len(w.rejections) > 0:
		data := w.rejections[0].Data
		return fmt.Sprintf("unexpected rejection of %s: %s", data.Get("event"), data.Get("reason").Text())
	}
	return ""
}

func (s *Story) forOtherOwner(c events.Command) bool { return c.Owner != s.owner() }

// match reports the first place at which got lacks what want has.
func match(path string, want, got events.Value) error {
	switch {
	case want.Kind() == events.KindMap && got.Kind() == events.KindMap:
		for name, field := range want.Fields() {
			if err := match(path+"."+name, field, got.Get(name)); err != nil {
				return err
			}
		}
	case want.Kind() == events.KindList && got.Kind() == events.KindList && want.Len() == got.Len():
		for i := range want.Len() {
			if err := match(fmt.Sprintf("%s[%d]", path, i), want.Index(i), got.Index(i)); err != nil {
				return err
			}
		}
	case !want.Equal(got):
		return fmt.Errorf("%s is %s, want %s", path, got, want)
	}
	return nil
}

// Now returns the story's time.
func (s *Story) Now() time.Time { return s.live.Now() }

// State returns the owner's variables, running trees and results.
func (s *Story) State() invoker.State {
	s.t.Helper()
	state, err := s.live.State(s.owner())
	s.must(err)
	return state
}

// Active returns the ids of a tree's active nodes, parents first, or nil if the
// owner is not running it.
func (s *Story) Active(tree string) []string {
	s.t.Helper()
	s.requireTree(tree)
	for _, t := range s.State().Trees {
		if t.Tree == tree && !t.SetAside {
			return t.Active
		}
	}
	return nil
}

// Result returns how the owner's latest finished run of a tree ended: "success",
// "failure", "interrupted", or "" if none has.
func (s *Story) Result(tree string) string {
	s.t.Helper()
	s.requireTree(tree)
	return s.State().Finished[tree]
}

// requireTree keeps a misspelt name from passing for a tree that has not run.
func (s *Story) requireTree(tree string) {
	s.t.Helper()
	if s.live.Env.Catalog.ByName[tree] == nil {
		s.fail("unknown tree %q", tree)
	}
}

// Query asks a question about the owner, and decodes the JSON answer into the
// value that answer points to. The twin must give the same answer.
func (s *Story) Query(what string, answer any) *Story {
	s.t.Helper()
	return s.QueryWith(what, nil, answer)
}

// QueryWith is [Story.Query] with arguments.
func (s *Story) QueryWith(what string, args events.Data, answer any) *Story {
	s.t.Helper()
	body, err := args.Body()
	s.must(err)
	text, err := s.live.QueryWith(s.owner(), what, body)
	if err == nil {
		err = events.Unmarshal(text, answer)
	}
	if err != nil {
		s.fail("query %s: %v", what, err)
	}
	if s.twin != nil {
		other, err := s.twin.QueryWith(s.owner(), what, body)
		if err != nil {
			other = []byte(err.Error())
		}
		if !bytes.Equal(text, other) {
			s.fail("query %s differs after a restart:\n%s\n%s", what, diff(string(text), string(other)), hiddenStateAdvice)
		}
	}
	return s
}

// Snapshot returns the saved world, for [From].
func (s *Story) Snapshot() []byte {
	s.t.Helper()
	saved, err := s.live.Snapshot()
	s.must(err)
	return saved
}

// Get returns a variable of the owner's game state, or a world variable.
func Get[T any](s *Story, v nodes.Var[T]) (value T) {
	s.t.Helper()
	if place := v.Spec().Place; place != nodes.OwnerState && place != nodes.WorldState {
		s.fail("get variable %q: it is on a tree's blackboard, so use GetIn", v.Spec().Name)
	}
	s.look(func(scope nodes.Scope) { value = v.Get(scope) })
	return value
}

// GetIn returns a variable as the top level of a running tree sees it.
func GetIn[T any](s *Story, tree string, v nodes.Var[T]) (value T) {
	s.t.Helper()
	s.ExpectActive(tree)
	s.look(func(scope nodes.Scope) {
		scope.Inspect(tree, "", func(f nodes.Frame) { value = v.Get(f) })
	})
	return value
}

// look gives the test a real Context, so that it reads a variable exactly as content does.
func (s *Story) look(look func(nodes.Scope)) {
	s.t.Helper()
	_, err := s.live.Ask(s.owner(), func(scope nodes.Scope) (any, error) { look(scope); return nil, nil })
	s.must(err)
}
