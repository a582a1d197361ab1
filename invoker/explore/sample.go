package explore

import (
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// Sample gives [Run] what it cannot work out about a tree. List it among the
// definitions; it registers nothing. Several for one tree add up.
func Sample(tree string, options ...Option) nodes.Definition {
	return sample{tree: tree, options: options, source: nodes.Caller()}
}

type sample struct {
	tree    string
	options []Option
	source  nodes.Source
}

func (sample) Define(nodes.Registry) {}

// An Option is one part of a [Sample].
type Option struct{ apply func(*sampleData) error }

// sampleData is all that the samples say of one tree.
type sampleData struct {
	owner         events.Owner
	given, events []Step
	params        []events.Data
}

// Params is one way to start the tree, quest or dialog. Each is tried.
func Params(params events.Data) Option {
	return Option{func(a *sampleData) error {
		a.params = append(a.params, params)
		if _, err := params.Body(); err != nil {
			return fmt.Errorf("params: %w", err)
		}
		return nil
	}}
}

// Event is an event or broadcast to try, whenever a node listens for it. One that
// no node of the tree names, such as state.set, is tried at every turn. A reply
// leaves out "to", and is tried on each request that reads its reply.
func Event(name string, data events.Data) Option {
	return Option{func(a *sampleData) error { return add(&a.events, nodes.Hint{Name: name, Data: data}) }}
}

// Given is an event that comes before the tree is started, to meet a prerequisite.
func Given(name string, data events.Data) Option {
	return Option{func(a *sampleData) error { return add(&a.given, nodes.Hint{Name: name, Data: data}) }}
}

// GivenTo is [Given] for an event to another owner, such as the spawn of an NPC that
// the tree claims.
func GivenTo(owner events.Owner, name string, data events.Data) Option {
	return Option{func(a *sampleData) error {
		return errors.Join(owner.Validate(), add(&a.given, nodes.Hint{Owner: owner, Name: name, Data: data}))
	}}
}

// Owner plays the tree as someone other than player.1.
func Owner(owner events.Owner) Option {
	return Option{func(a *sampleData) error {
		a.owner = owner
		return owner.Validate()
	}}
}

func add(steps *[]Step, h nodes.Hint) error {
	data, err := h.Data.Body()
	if err = errors.Join(err, events.ValidateName(h.Name)); err != nil {
		return fmt.Errorf("event %.64q: %w", h.Name, err)
	}
	*steps = append(*steps, Step{Owner: h.Owner, Event: h.Name, Data: data, Broadcast: h.Broadcast, Times: 1})
	return nil
}

// applySamples hands each sample to its tree.
func (x *explorer) applySamples() error {
	var errs []error
	for _, d := range x.definitions {
		s, ok := d.(sample)
		if !ok {
			continue
		}
		t := x.byName[s.tree]
		if t == nil {
			errs = append(errs, s.source.Wrap(fmt.Errorf("sample for %q: %w", s.tree, x.checkName("tree", s.tree))))
			continue
		}
		for _, o := range s.options {
			if err := o.apply(&t.sampleData); err != nil {
				errs = append(errs, s.source.Wrap(fmt.Errorf("sample for %q: %w", s.tree, err)))
			}
		}
	}
	return errors.Join(errs...)
}
