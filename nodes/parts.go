package nodes

import (
	"errors"
	"fmt"
	"time"
)

// This file has the parts that the library's nodes share.

// described is embedded in a node whose constructor makes its Spec.
type described struct{ spec *Spec }

func (d described) Spec() Spec { return *d.spec }

// An action is a node that does all its work when it starts.
type action struct {
	described
	run func(Frame) Status
}

func (a action) Init(f Frame) Status { return a.run(f) }

// relay is embedded in a container that ends as its child does.
type relay struct{}

func (relay) ChildDone(_ Frame, _ int, result Status) Status { return result }

// A wrapper starts its only child, and ends as that does.
type wrapper struct {
	relay
	described
}

func wrap(spec *Spec) wrapper { return wrapper{described: described{spec}} }

func (wrapper) Init(f Frame) Status { return f.Start(0) }

func either(condition bool, then, otherwise Status) Status {
	if condition {
		return then
	}
	return otherwise
}

func needFunc(missing bool) error {
	if missing {
		return errors.New("has a nil function")
	}
	return nil
}

func positive(d time.Duration) error {
	if d <= 0 {
		return fmt.Errorf("has the duration %v: want more than zero", d)
	}
	return nil
}

func needChildren(children []Node) error {
	if len(children) == 0 {
		return errors.New("has no children")
	}
	return nil
}
