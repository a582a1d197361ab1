package declared

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Set is the declarations of one catalog. The zero Set has none, and passes everything.
type Set struct {
	events, commands table
	// Err says which declarations could not be used.
	Err error
}

// A table holds the events, or the commands. One with no declarations checks nothing.
type table struct {
	// sort is "event" or "command".
	sort     string
	declared map[string]*form
	// exempt are the names that need no declaration.
	exempt map[string]bool
}

var (
	coreBroadcasts = []string{events.ServerHeartbeat, events.ServerOffline, events.WorldSet}
	coreCommands   = []string{events.RewardGrant, events.TreeFinished, events.EventRejected, events.RequestCancelled}
)

// New compiles the declarations among hooks, whose own events and commands are built in.
func New(hooks []nodes.Hooks) Set {
	s := Set{events: newTable("event", coreBroadcasts), commands: newTable("command", coreCommands)}
	for _, h := range hooks {
		s.events.excuse(slices.Collect(maps.Keys(h.Events)))
		s.commands.excuse(h.Commands)
		for _, d := range h.Declarations {
			t := &s.events
			if d.Command {
				t = &s.commands
			}
			if err := t.declare(d); err != nil {
				// Its uses would only repeat the fault.
				t.exempt[d.Name] = true
				s.Err = errors.Join(s.Err, d.Source.Wrap(fmt.Errorf("declare the %s %q: %w", t.sort, d.Name, err)))
			}
		}
	}
	return s
}

func newTable(sort string, builtin []string) table {
	t := table{sort: sort, declared: map[string]*form{}, exempt: map[string]bool{}}
	t.excuse(builtin)
	return t
}

func (t *table) excuse(names []string) {
	for _, name := range names {
		t.exempt[name] = true
	}
}

func (t *table) declare(d nodes.Declaration) error {
	switch err := events.ValidateName(d.Name); {
	case err != nil:
		return err
	case t.declared[d.Name] != nil:
		return errors.New("it is declared already")
	case !d.Command && d.Name == events.Reply:
		return errors.New("its data differs from one request to the next")
	}
	schema, err := schemaOf(d.Data)
	if err != nil {
		return err
	}
	schema.Description = d.Description
	t.declared[d.Name] = newForm(schema)
	return nil
}

func (t *table) knows(name string) bool {
	return len(t.declared) == 0 || t.declared[name] != nil || t.exempt[name]
}

// An unknownName is an event or a command that is neither declared nor built in.
type unknownName struct {
	sort, name string
	// nearest is the name that may have been meant, or "".
	nearest string
}

func (e *unknownName) Error() string {
	if e.nearest == "" {
		return fmt.Sprintf("the %s %q is not declared", e.sort, e.name)
	}
	return fmt.Sprintf("the %s %q is not declared: did you mean %q?", e.sort, e.name, e.nearest)
}

// unknown suggests one of the table's own names, or of others.
func (t *table) unknown(name string, others map[string]bool) error {
	names := slices.Concat(slices.Sorted(maps.Keys(t.declared)), slices.Sorted(maps.Keys(others)), slices.Sorted(maps.Keys(t.exempt)))
	return &unknownName{t.sort, name, Nearest(name, slices.Values(names))}
}

func (t *table) wrap(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", t.sort, name, err)
}

// Admit says why an event from the game does not fit its declaration. Undeclared events and fields
// pass, so that a game may be deployed ahead of its content.
func (s *Set) Admit(e *events.Event) error {
	if data := s.events.declared[e.Name]; data != nil {
		return data.checkBody(e.Data, allowExtra)
	}
	return nil
}

// Complete makes up the required fields that an event's data lacks.
func (s *Set) Complete(event string, body events.Body) events.Body {
	data := s.events.declared[event]
	if data == nil || data.checkBody(body, allowExtra) == nil {
		return body
	}
	return events.Body(data.complete(body.Value()).String())
}

// Largest returns the greatest value of an event's field, if that is declared as a number.
func (s *Set) Largest(event, field string) (largest int64, numeric bool) {
	data := s.events.declared[event]
	if data == nil {
		return 0, false
	}
	member, err := data.member(field)
	switch {
	case err != nil || !member.allows(events.KindInt) || member.allows(events.KindString):
		return 0, false
	case member.schema.Maximum != nil:
		return int64(*member.schema.Maximum), true
	}
	return math.MaxInt64, true
}

// CheckEvent checks the data of an event that content has raised or sent.
func (s *Set) CheckEvent(e events.Event) error { return s.events.checkBody(e.Name, e.Data) }

// CheckCommand checks the name and data of a command that content has sent.
func (s *Set) CheckCommand(c events.Command) error {
	if !s.commands.knows(c.Name) {
		return s.commands.unknown(c.Name, nil)
	}
	return s.commands.checkBody(c.Name, c.Data)
}

func (t *table) checkBody(name string, body events.Body) error {
	if data := t.declared[name]; data != nil {
		return t.wrap(name, data.checkBody(body, refuseExtra))
	}
	return nil
}
