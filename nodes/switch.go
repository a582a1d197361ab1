package nodes

import (
	"errors"
	"fmt"
	"slices"
)

// Switch runs the case whose value pick returns when it starts, and ends as that
// does. With no such case and no [Default], it fails.
func Switch[T comparable](pick func(Context) T, cases ...SwitchCase[T]) Node {
	return switchNode[T]{pick: pick, cases: slices.Clone(cases), source: Caller()}
}

// A SwitchCase is a [Case] or a [Default].
type SwitchCase[T comparable] struct {
	value     T
	isDefault bool
	node      Node
}

// Case is what a [Switch] runs for one value.
func Case[T comparable](value T, node Node) SwitchCase[T] {
	return SwitchCase[T]{value: value, node: node}
}

// Default is what a [Switch] runs when no case fits.
func Default[T comparable](node Node) SwitchCase[T] {
	return SwitchCase[T]{isDefault: true, node: node}
}

type switchNode[T comparable] struct {
	relay
	pick   func(Context) T
	cases  []SwitchCase[T]
	source Source
}

func (s switchNode[T]) Spec() Spec {
	spec := Spec{Kind: "switch", Exclusive: true, Err: needFunc(s.pick == nil), Source: s.source}
	for i, c := range s.cases {
		spec.Children = append(spec.Children, c.node)
		if first := s.find(c.value, c.isDefault); first != i {
			spec.Err = fmt.Errorf("case %d repeats case %d", i+1, first+1)
		}
	}
	spec.Err = errors.Join(spec.Err, needChildren(spec.Children))
	return spec
}

func (s switchNode[T]) find(value T, isDefault bool) int {
	return slices.IndexFunc(s.cases, func(c SwitchCase[T]) bool {
		return c.isDefault == isDefault && (isDefault || c.value == value)
	})
}

func (s switchNode[T]) Init(f Frame) Status {
	child, jumping := f.Entry()
	if !jumping {
		value := s.pick(f)
		if child = s.find(value, false); child < 0 {
			child = s.find(value, true)
		}
	}
	if child < 0 {
		return Failure
	}
	return f.Start(child)
}
