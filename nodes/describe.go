package nodes

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Description tells a designer what a node does, in plain words. No save depends on it.
type Description struct {
	// Title is a short phrase, such as "Wait 5 min".
	Title string
	// Text is what the player reads, as it is written.
	Text string
	// Details are the other things that the author gave, one to a line.
	Details []string
	// Code holds the places of the author's functions that the node calls: see [CodeOf].
	Code []Source
	// Branches label the node's children, in order.
	Branches []Branch
	// Hidden says that the node is no step of the author's, so drawings put its children in its place.
	Hidden bool
}

// A Branch is one way on from a node, such as a choice or a case. Its own Branches are not used.
type Branch struct {
	Description
	// Empty says that it has no steps, and so stands for no child.
	Empty bool
	// Source is where it is written, if that is not where the node is.
	Source Source
}

// A Describer is a node that can say what it does. Only tools ask, on any goroutine and never
// during a step, so Describe may only read the node.
type Describer interface {
	Node
	Describe(in Surroundings) Description
}

// Surroundings say where a node that is being described stands.
type Surroundings struct {
	Tree string
	// Extensions are the registered ones, by name. They may only be read.
	Extensions map[string]Extension
}

// Describe returns what a node says of itself. For one that is no [Describer], or whose Describe
// panics, it makes do with the kind, captions, events and commands in its [Spec].
func Describe(node Node, in Surroundings) (d Description) {
	defer func() {
		if p := recover(); p != nil {
			d = describeSpec(node.Spec())
			d.Details = append(d.Details, fmt.Sprint("Its description panicked: ", p))
		}
	}()
	if own, ok := node.(Describer); ok {
		if d = own.Describe(in); d.Title != "" {
			return d
		}
	}
	plain := describeSpec(node.Spec())
	d.Title, d.Details = plain.Title, append(d.Details, plain.Details...)
	return d
}

func describeSpec(spec Spec) Description {
	kind := strings.ReplaceAll(spec.Kind, "_", " ")
	first, size := utf8.DecodeRuneInString(kind)
	d := Description{Title: string(unicode.ToUpper(first)) + kind[size:]}
	d.Details = append(d.Details, spec.Captions...)
	for _, on := range spec.Events {
		d.Details = append(d.Details, "Listens for "+Plain(on))
	}
	for _, command := range spec.Commands {
		d.Details = append(d.Details, "Tells the game "+command.Name)
	}
	for _, event := range spec.Sends {
		d.Details = append(d.Details, "Sends "+event.Name)
	}
	for _, target := range spec.Targets {
		d.Details = append(d.Details, "May go to "+target)
	}
	return d
}

// Explain returns node with its description changed by edit, for instance to say in words what its
// test is for. It adds no node to the tree, and changes no save.
func Explain(node Node, edit func(*Description)) Node {
	if node == nil || edit == nil {
		return node
	}
	l, again := node.(located)
	if !again {
		l.Node = node
	}
	if earlier := l.edit; earlier != nil {
		l.edit = func(d *Description) { earlier(d); edit(d) }
	} else {
		l.edit = edit
	}
	return l
}

func (l located) Describe(in Surroundings) Description {
	d := Describe(l.Node, in)
	if l.edit != nil {
		l.edit(&d)
	}
	return d
}
