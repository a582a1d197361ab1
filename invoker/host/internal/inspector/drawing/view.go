package drawing

import (
	"cmp"
	"html/template"
	"maps"
	"slices"
	"strings"
)

// A View says what to draw of a [Tree].
type View struct {
	// Marks are keyed by index in the outline's nodes.
	Marks map[int]Mark
	// Size boxes are drawn, starting with the one numbered From, and so are those that are active.
	// A tree that is not much larger is drawn whole.
	From, Size int
	// Find, if set, draws the boxes that hold this text in place of all others.
	Find string
}

// A Drawing is a Tree as HTML.
type Drawing struct {
	HTML template.HTML
	// Boxes is how many the whole tree has, and Found how many of them hold View.Find.
	Boxes, Found int
}

// An item is a box as one view has it, or else a link that stands for several that are left out.
type item struct {
	*box
	Mark
	Tree         *Tree
	Waits, Found bool
	Children     []item
	// Below counts the boxes that folding it hides.
	Below int

	Omitted int
	Address string
}

type selection struct {
	*Tree
	View
	marks        map[*box]Mark
	drawn, found map[*box]bool
}

// Draw draws the boxes that a view selects, and those around them.
func (t *Tree) Draw(v View) Drawing {
	s := selection{t, v, map[*box]Mark{}, map[*box]bool{t.boxes[0]: true}, map[*box]bool{}}
	if s.From = min(max(v.From, 0), len(t.boxes)-1); len(t.boxes) <= v.Size*3/2 {
		s.From, s.Size = 0, len(t.boxes)
	}
	s.placeMarks()
	d := Drawing{Boxes: len(t.boxes)}
	if v.Find == "" {
		for _, b := range t.boxes[s.From:min(s.From+s.Size, len(t.boxes))] {
			s.include(b)
		}
	} else {
		d.Found = s.search(strings.ToLower(v.Find))
	}
	var err error
	if d.HTML, err = Bundle.Render("drawing", s.item(t.boxes[0])); err != nil {
		d.HTML = template.HTML(`<p class="problem">` + template.HTMLEscapeString(err.Error()) + "</p>")
	}
	return d
}

// placeMarks merges the marks of nodes that share a box, where the outermost node's count wins.
func (s *selection) placeMarks() {
	for _, node := range slices.Sorted(maps.Keys(s.Marks)) {
		if node >= len(s.boxOf) {
			break
		}
		b, m := s.boxOf[node], s.Marks[node]
		was := s.marks[b]
		if was.Count > 0 {
			m.Count, m.Link = was.Count, was.Link
		}
		m.Progress, m.Note, m.Until = cmp.Or(was.Progress, m.Progress), cmp.Or(was.Note, m.Note), cmp.Or(was.Until, m.Until)
		m.Active = m.Active || was.Active
		if s.marks[b] = m; m.Active {
			s.include(b)
			for up := b.parent; up != nil; up = up.parent {
				around := s.marks[up]
				around.Active = true
				s.marks[up] = around
			}
		}
	}
}

func (s *selection) include(b *box) {
	for ; !s.drawn[b]; b = b.parent {
		s.drawn[b] = true
	}
}

func (s *selection) search(lowered string) (found int) {
	for _, b := range s.boxes {
		if !b.matches(lowered) {
			continue
		}
		if found++; found <= s.Size {
			s.found[b] = true
			s.include(b)
		}
	}
	return found
}

// notWorthOmitting is a number of boxes that are drawn sooner than a link to them.
const notWorthOmitting = 3

func (s *selection) item(b *box) item {
	it := item{box: b, Mark: s.marks[b], Tree: s.Tree, Found: s.found[b], Below: b.end - b.Number - 1}
	it.Waits = it.Active && !slices.ContainsFunc(b.children, func(c *box) bool { return s.marks[c].Active })
	for rest := b.children; len(rest) > 0; {
		omitted := slices.IndexFunc(rest, func(c *box) bool { return s.drawn[c] })
		if omitted == 0 {
			it.Children, rest = append(it.Children, s.item(rest[0])), rest[1:]
			continue
		}
		if omitted < 0 {
			omitted = len(rest)
		}
		first, end := rest[0].Number, rest[omitted-1].end
		if s.Find == "" && end-first <= notWorthOmitting {
			for _, few := range s.boxes[first:end] {
				s.drawn[few] = true
			}
			continue
		}
		it.Children, rest = append(it.Children, item{Omitted: end - first, Address: s.addressFrom(s.startFor(first, end))}), rest[omitted:]
	}
	return it
}

// startFor returns where a page that shows omitted boxes starts. Going back, it shows the last of them.
func (s *selection) startFor(first, end int) int {
	if s.Find == "" && end <= s.From {
		return max(first, end-s.Size)
	}
	return first
}
