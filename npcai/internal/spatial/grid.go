package spatial

import (
	"math"
	"slices"
)

// MaxCoordinate bounds each coordinate, so that the index of a cell fits an int32.
const MaxCoordinate = 1e9

// A Point is a position, with Z up.
type Point struct{ X, Y, Z float64 }

// A Member is an item of a grid. The caller owns Pos, and calls [Grid.Moved] after changing it.
type Member[T comparable] struct {
	Item T
	Pos  *Point
}

// A Grid indexes items by their position on the ground plane. Searches range from a few units
// to thousands, so it keeps one level of cells, 1, 4, 16… units wide, for each size of radius
// that it has been asked about. The zero Grid is empty.
type Grid[T comparable] struct {
	members map[Member[T]]struct{}
	levels  []level[T]
}

type level[T comparable] struct {
	size  float64
	cells map[Cell][]Member[T]
}

// A Cell is one square of a level.
type Cell struct{ x, y int32 }

func cellAt(x, y, size float64) Cell {
	index := func(v float64) int32 { return int32(math.Floor(min(max(v, -MaxCoordinate), MaxCoordinate) / size)) }
	return Cell{index(x), index(y)}
}

// Around returns c and its eight neighbours.
func (c Cell) Around() (cells [9]Cell) {
	for i := range cells {
		cells[i] = Cell{c.x + int32(i%3-1), c.y + int32(i/3-1)}
	}
	return cells
}

func (l level[T]) cell(p Point) Cell { return cellAt(p.X, p.Y, l.size) }

func (l level[T]) add(m Member[T], c Cell) { l.cells[c] = append(l.cells[c], m) }

func (l level[T]) remove(m Member[T], c Cell) {
	members := l.cells[c]
	last := len(members) - 1
	members[slices.Index(members, m)] = members[last]
	members[last] = Member[T]{}
	if l.cells[c] = members[:last]; last == 0 {
		delete(l.cells, c)
	}
}

// Add puts m in the grid.
func (g *Grid[T]) Add(m Member[T]) {
	if g.members == nil {
		g.members = map[Member[T]]struct{}{}
	}
	g.members[m] = struct{}{}
	for _, l := range g.levels {
		l.add(m, l.cell(*m.Pos))
	}
}

// Remove takes out m, which must be a member.
func (g *Grid[T]) Remove(m Member[T]) {
	delete(g.members, m)
	for _, l := range g.levels {
		l.remove(m, l.cell(*m.Pos))
	}
}

// Moved files a member under its new position.
func (g *Grid[T]) Moved(m Member[T], from Point) {
	for _, l := range g.levels {
		if was, is := l.cell(from), l.cell(*m.Pos); was != is {
			l.remove(m, was)
			l.add(m, is)
		}
	}
}

// level returns the level on which a radius spans at most three cells each way.
func (g *Grid[T]) level(radius float64) level[T] {
	size := 1.0
	for size < radius {
		size *= 4
	}
	for _, l := range g.levels {
		if l.size == size {
			return l
		}
	}
	l := level[T]{size: size, cells: map[Cell][]Member[T]{}}
	for m := range g.members {
		l.add(m, l.cell(*m.Pos))
	}
	g.levels = append(g.levels, l)
	return l
}

// CellOf returns the cell that holds p. Whatever is within radius of p is in a cell around it.
func (g *Grid[T]) CellOf(p Point, radius float64) Cell { return g.level(radius).cell(p) }

// AnyAround reports whether any member is in or next to a cell that CellOf gave for radius.
func (g *Grid[T]) AnyAround(c Cell, radius float64) bool {
	l, around := g.level(radius), c.Around()
	return slices.ContainsFunc(around[:], func(c Cell) bool { return len(l.cells[c]) > 0 })
}

// Within calls visit, in no set order, for the items within radius of p, until it returns
// false. It returns the cost of the search: how many items were in the cells that it opened.
func (g *Grid[T]) Within(p Point, radius float64, visit func(T) bool) (seen int) {
	if len(g.members) == 0 || !(radius >= 0) {
		return 0
	}
	radius = min(radius, 4*MaxCoordinate)
	l := g.level(radius)
	low, high := cellAt(p.X-radius, p.Y-radius, l.size), cellAt(p.X+radius, p.Y+radius, l.size)
	for x := low.x; x <= high.x; x++ {
		for y := low.y; y <= high.y; y++ {
			members := l.cells[Cell{x, y}]
			seen += len(members)
			for _, m := range members {
				dx, dy, dz := m.Pos.X-p.X, m.Pos.Y-p.Y, m.Pos.Z-p.Z
				if dx*dx+dy*dy+dz*dz <= radius*radius && !visit(m.Item) {
					return seen
				}
			}
		}
	}
	return seen
}
