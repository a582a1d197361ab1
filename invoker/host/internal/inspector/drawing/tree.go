package drawing

import (
	"net/url"
	"path"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"weak"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// A Tree is the boxes of one definition. It does not change once it is made.
type Tree struct {
	// page is "tree" or "brain".
	page, name string
	// boxes are in preorder, and boxOf has the one that shows each node of an outline.
	boxes, boxOf []*box
}

// A box shows a node, together with those that are merged into it, or one branch of a node.
type box struct {
	// Number is its index in Tree.boxes, and end that of the first box after its descendants.
	Number, end int
	Title, Text string
	Details     []string
	// ID is empty for a box that is no node, and Class says what sort of step it is.
	ID, Class string
	// Scripted says that its id was made up by a compiler, and would mean nothing to its author.
	Scripted bool
	Place    Place
	Code     []code
	// Leads are the steps and the dialogs that it passes control to.
	Leads []link

	parent   *box
	children []*box
	// Step is its place among children that run in order, from 1, or else 0.
	Step int
	// inOrder says that its children are a sequence, and numbered that they are a sequence or a selector.
	inOrder, numbered bool
}

type link struct{ Label, Address string }

// A code is one of the author's functions. Its Text is empty if its file cannot be read.
type code struct {
	Text  string
	Place Place
}

// A Place is where something is written. Its File is empty if that is not known.
type Place struct {
	File         string
	Line, Column int
}

func placeOf(s nodes.Source) Place {
	file, line := s.Position()
	return Place{file, line, s.Column()}
}

func (p Place) String() string { return p.File + ":" + strconv.Itoa(p.Line) }

// Short leaves out the folders.
func (p Place) Short() string { return path.Base(p.String()) }

// trees holds the Tree of each outline for as long as that is in use, since an open page asks each second.
var trees sync.Map // by weak.Pointer to the outline's first node

// Of returns the boxes of an outline.
func Of(o invoker.Outline) *Tree {
	key := weak.Make(&o.Nodes[0])
	if t, known := trees.Load(key); known {
		return t.(*Tree)
	}
	b := builder{Tree: &Tree{page: "tree", name: o.Name}}
	b.boxOf = b.addOutline(b.add(nil, nodes.Description{Title: "In order"}, o.Source), o)
	if _, raced := trees.LoadOrStore(key, b.finish()); !raced {
		runtime.AddCleanup(&o.Nodes[0], func(key any) { trees.Delete(key) }, any(key))
	}
	return b.Tree
}

// OfBrain returns the boxes of a brain, with the trees that its parts run.
func OfBrain(name string, brain npcai.BrainPart, outlines []invoker.Outline) *Tree {
	b := builder{Tree: &Tree{page: "brain", name: name}}
	b.addPart(nil, brain, outlines)
	return b.finish()
}

// Place returns where the definition is written.
func (t *Tree) Place() Place { return t.boxes[0].Place }

// Names returns the place with a file and a line, if any box links to it.
func (t *Tree) Names(file string, line int) (Place, bool) {
	for _, b := range t.boxes {
		if b.Place.File == file && b.Place.Line == line {
			return b.Place, file != ""
		}
		if i := slices.IndexFunc(b.Code, func(c code) bool { return c.Place.File == file && c.Place.Line == line }); i >= 0 {
			return b.Code[i].Place, true
		}
	}
	return Place{}, false
}

// Address returns that of the definition's page.
func (t *Tree) Address() string { return "/" + t.page + "?name=" + url.QueryEscape(t.name) }

// SourceAddress returns that of the page that shows a place.
func (t *Tree) SourceAddress(p Place) string {
	return "/source?" + url.Values{t.page: {t.name}, "file": {p.File}, "line": {strconv.Itoa(p.Line)}}.Encode()
}

// addressFrom returns that of the definition's page, drawn from one box on.
func (t *Tree) addressFrom(number int) string {
	return t.Address() + "&from=" + strconv.Itoa(number) + "#" + t.Anchor(number)
}

// Anchor returns the id of a box in a page, which may show several trees.
func (t *Tree) Anchor(number int) string {
	return "box-" + url.QueryEscape(t.name) + "-" + strconv.Itoa(number)
}
