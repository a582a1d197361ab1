package invokertest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/persist/record"
)

const hiddenStateAdvice = `Something that is not saved decides what happens. Look for a variable that a lambda captures and changes,
a node that writes to its own fields, or a call of time.Now or math/rand. Use a Var, a NodeState, or the Context's Now and Rand.`

// A playedStep is a step, and what it led to in the live run.
type playedStep struct {
	title    string
	act      func(*world.World) error
	commands []events.Command
	saved    []byte
}

// follow has the twin take the step that the live run just took, and restarts it.
//
// Rebuilt definitions lose what they hide. Shared ones lose nothing, but the two
// runs take turns at it, and so see different values.
func (w *session) follow(o playedStep) (err error) {
	if o.saved, err = w.live.Snapshot(); err != nil {
		return err
	}
	saved, err := o.repeat(w.twin)
	if err != nil {
		w.history = nil // a replay would only say the same
		return fmt.Errorf("a twin that restarts after every step differs at %w", err)
	}
	w.history = append(w.history, o)
	if w.twin, err = w.open(w.twin.Now(), saved, nil); err != nil {
		return fmt.Errorf("restart after %s: %w", o.title, err)
	}
	return nil
}

// replay finds the shared state that taking turns cannot. A counter tested with
// n >= 3 passes in the same step for both runs, at 3 and at 4, but a later run
// finds it spent from the start.
func (w *session) replay() error {
	if len(w.history) == 0 {
		return nil
	}
	inv, err := w.open(w.start, w.snapshot, nil)
	if err != nil {
		return fmt.Errorf("replay story: %w", err)
	}
	first, err := inv.Snapshot()
	if err != nil {
		return fmt.Errorf("replay story: %w", err)
	}
	for _, o := range w.history {
		if _, err := o.repeat(inv); err != nil {
			return fmt.Errorf("a replay of the story in a new world differs at %w", err)
		}
	}
	// The first pass ends on what the opening steps reset, and the second shows
	// that to the closing ones.
	for range 2 {
		if err := w.replayBackward(inv, first); err != nil {
			return err
		}
	}
	return nil
}

// replayBackward takes each step from the save before it, last step first, so
// that it meets hidden state left by another point of the story. That finds a
// counter which the story resets, and so is right in every forward run.
func (w *session) replayBackward(inv *world.World, first []byte) error {
	for i, o := range slices.Backward(w.history) {
		before := first
		if i > 0 {
			before = w.history[i-1].saved
		}
		if err := inv.Rewind(before, nil); err != nil {
			return fmt.Errorf("go back to before %s: %w", o.title, err)
		}
		if _, err := o.repeat(inv); err != nil {
			return fmt.Errorf("a replay of the steps out of order, each from its own save, differs at %w", err)
		}
	}
	return nil
}

// repeat takes the step in another run, and returns its save if all came out alike.
func (o *playedStep) repeat(inv *world.World) (saved []byte, err error) {
	if err = o.act(inv); err == nil {
		saved, err = inv.Snapshot()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.title, err)
	}
	var difference string
	if commands := inv.Commands(); !slices.Equal(o.commands, commands) {
		difference = "the commands\n" + diffCommands(o.commands, commands)
	} else if !bytes.Equal(o.saved, saved) {
		if difference, err = diffSaves(o.saved, saved); err != nil {
			return nil, fmt.Errorf("%s: %w", o.title, err)
		}
	}
	if difference != "" {
		return nil, fmt.Errorf("%s\nin %s\n%s", o.title, difference, hiddenStateAdvice)
	}
	return saved, nil
}

func diff(story, other string) string {
	return fmt.Sprintf("  this story: %s\n  the other:  %s", story, other)
}

// diffCommands starts at the first that differs, and shows whole envelopes
// only if names and data do not tell them apart.
func diffCommands(a, b []events.Command) string {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if list(a) == list(b) {
		return diff(fmt.Sprintf("%+v", a[0]), fmt.Sprintf("%+v", b[0]))
	}
	return diff(list(a), list(b))
}

// diffSaves prefers an owner to the indexes, which only follow from owners.
func diffSaves(a, b []byte) (string, error) {
	ours, err := savedOwners(a)
	if err != nil {
		return "", err
	}
	theirs, err := savedOwners(b)
	if err != nil {
		return "", err
	}
	both := maps.Clone(ours)
	maps.Copy(both, theirs)
	for _, owner := range slices.Sorted(maps.Keys(both)) {
		x, y := describeOwner(ours[owner]), describeOwner(theirs[owner])
		if onlyX, onlyY := without(x, y), without(y, x); onlyX != onlyY {
			return fmt.Sprintf("the saved state of %s\n%s", owner, diff(onlyX, onlyY)), nil
		}
	}
	return "the saved world, outside any owner", nil
}

// describeOwner lists the parts of a record, each small enough to compare by eye.
func describeOwner(o record.Owner) (all []string) {
	add := func(name string, value any) {
		text, _ := json.Marshal(value) // what was decoded from a save can be encoded
		all = append(all, name+" = "+string(text))
	}
	for _, v := range state.WithoutCache(o.Vars) {
		add("variable "+v.Name, v.Value)
	}
	for i, t := range o.Trees {
		for _, n := range t.Nodes {
			path := strings.TrimSuffix(t.Name+"/"+n.ID, "/")
			add(path+" state", n.State)
			add(path+" timer", n.Timer)
			add(path+" request", n.Request)
			for _, v := range n.Board {
				add(path+" variable "+v.Name, v.Value)
			}
		}
		t.Nodes = nil
		add(fmt.Sprint("tree ", i+1), t)
	}
	add("finished", o.Finished)
	add("presence", o.Presence)
	add("last broadcast", o.Broadcast)
	return all
}

func without(all, others []string) string {
	left := slices.DeleteFunc(slices.Clone(all), func(part string) bool { return slices.Contains(others, part) })
	if len(left) == 0 {
		return "nothing"
	}
	return strings.Join(left, "; ")
}

func savedOwners(snapshot []byte) (map[events.Owner]record.Owner, error) {
	owners := map[events.Owner]record.Owner{}
	archive := func(visit record.Visit) error { return record.ReadArchiveKeys(bytes.NewReader(snapshot), visit) }
	err := record.Owners(archive, func(name events.Owner, o *record.StoredOwner) (err error) {
		owners[name], err = o.Whole()
		return err
	})(func(string, []byte) error { return nil })
	return owners, err
}

// savedRequests returns a snapshot's open requests, whose names it does not hold.
func savedRequests(snapshot []byte) (open []events.Command, _ error) {
	owners, err := savedOwners(snapshot)
	for name, o := range owners {
		for _, t := range o.Trees {
			for _, n := range t.Nodes {
				if n.Request != "" {
					open = append(open, events.Command{ID: n.Request, Owner: name, Name: t.Name + "/" + n.ID})
				}
			}
		}
	}
	return open, err
}
