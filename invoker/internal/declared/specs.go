package declared

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A SpecChecker checks what nodes say of themselves against a [Set].
type SpecChecker struct {
	set *Set
	// sent and heard are the events that any node sends, and listens for.
	sent, heard map[string]bool
}

// NewSpecChecker takes every node of a catalog. It returns nil if nothing is declared.
func (s *Set) NewSpecChecker(all iter.Seq[*nodes.Spec]) *SpecChecker {
	if len(s.events.declared)+len(s.commands.declared) == 0 {
		return nil
	}
	c := &SpecChecker{set: s, sent: map[string]bool{}, heard: map[string]bool{}}
	for spec := range all {
		for _, sub := range spec.Events {
			if c.heard[sub.Name] = true; sub.Message {
				c.sent[sub.Name] = true
			}
		}
		for _, h := range spec.Sends {
			c.sent[h.Name] = true
		}
	}
	return c
}

// Listening returns the faults in the events that a node listens for, and in the fields that it
// filters on and reads.
func (c *SpecChecker) Listening(spec *nodes.Spec) (faults []error) {
	for _, sub := range spec.Events {
		t := &c.set.events
		if !t.knows(sub.Name) && !c.sent[sub.Name] {
			faults = append(faults, t.unknown(sub.Name, c.sent))
		}
		data := t.declared[sub.Name]
		if data == nil {
			continue
		}
		for _, f := range sub.Filters {
			if f.Test == nil && f.Err == nil {
				faults = append(faults, t.wrap(sub.Name, data.checkMember(f.Field, f.Want)))
			}
		}
		for _, read := range sub.Reads {
			faults = append(faults, t.wrap(sub.Name, data.checkRead(read)))
		}
	}
	return faults
}

// Sending returns the faults in the events and commands that a node sends.
func (c *SpecChecker) Sending(spec *nodes.Spec) (faults []error) {
	for _, h := range spec.Sends {
		if t := &c.set.events; t.knows(h.Name) || c.heard[h.Name] {
			faults = append(faults, t.checkHint(h)...)
		} else {
			faults = append(faults, fmt.Errorf("no node listens for what it sends, and %w", t.unknown(h.Name, c.heard)))
		}
	}
	for _, h := range spec.Commands {
		if t := &c.set.commands; t.knows(h.Name) {
			faults = append(faults, t.checkHint(h)...)
		} else {
			faults = append(faults, t.unknown(h.Name, nil))
		}
	}
	return faults
}

// checkHint does not look for missing fields, since a hint may have only some.
func (t *table) checkHint(h nodes.Hint) (faults []error) {
	data := t.declared[h.Name]
	if data == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(h.Data)) {
		value, err := events.ValueOf(h.Data[name])
		if err != nil || value.IsNil() { // it is computed as the node runs
			_, err = data.member(name)
		} else {
			err = data.checkMember(name, value)
		}
		faults = append(faults, t.wrap(h.Name, err))
	}
	return faults
}

func (f *form) checkMember(name string, value events.Value) error {
	member, err := f.member(name)
	if err != nil {
		return err
	}
	return under(name, member.check(gjson.Parse(value.String()), refuseExtra))
}

func (f *form) checkRead(read nodes.FieldRead) error {
	member, err := f.member(read.Field)
	if err != nil || len(read.Kinds) == 0 || slices.ContainsFunc(read.Kinds, member.allows) {
		return err
	}
	var wanted []string
	for _, kind := range read.Kinds {
		wanted = append(wanted, kind.String())
	}
	return &fieldError{path: read.Field, fault: fmt.Sprintf(" is %v, and the node needs %s", member, strings.Join(wanted, " or "))}
}
