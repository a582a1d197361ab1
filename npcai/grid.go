package npcai

import (
	"math"
	"slices"
)

// A grid finds entities by position on the ground plane. Brains look over ranges
// from a few units to thousands, so it keeps a level of cells, 1, 4, 16… units
// wide, for each size of range that has been asked about, and no others.
type grid struct {
	members map[*Entity]struct{}
	levels  []gridLevel
}

type gridLevel struct {
	size  float64
	cells map[cell][]*Entity
}

type cell struct{ x, y int32 }

func cellAt(x, y, size float64) cell {
	index := func(v float64) int32 { return int32(math.Floor(min(max(v, -MaxCoordinate), MaxCoordinate) / size)) }
	return cell{index(x), index(y)}
}

func (l gridLevel) cell(p Vec) cell { return cellAt(p.X, p.Y, l.size) }

func (l gridLevel) add(e *Entity, c cell) { l.cells[c] = append(l.cells[c], e) }

func (l gridLevel) remove(e *Entity, c cell) {
	members := l.cells[c]
	last := len(members) - 1
	members[slices.Index(members, e)] = members[last]
	members[last] = nil
	if l.cells[c] = members[:last]; last == 0 {
		delete(l.cells, c)
	}
}

func (g *grid) add(e *Entity) {
	if g.members == nil {
		g.members = map[*Entity]struct{}{}
	}
	g.members[e] = struct{}{}
	for _, l := range g.levels {
		l.add(e, l.cell(e.Pos))
	}
}

func (g *grid) remove(e *Entity) {
	delete(g.members, e)
	for _, l := range g.levels {
		l.remove(e, l.cell(e.Pos))
	}
}

// moved follows a change of a member's Pos.
func (g *grid) moved(e *Entity, from Vec) {
	for _, l := range g.levels {
		if was, is := l.cell(from), l.cell(e.Pos); was != is {
			l.remove(e, was)
			l.add(e, is)
		}
	}
}

// level returns the one on which a radius spans at most three cells each way.
func (g *grid) level(radius float64) gridLevel {
	size := 1.0
	for size < radius {
		size *= 4
	}
	for _, l := range g.levels {
		if l.size == size {
			return l
		}
	}
	l := gridLevel{size: size, cells: map[cell][]*Entity{}}
	for e := range g.members {
		l.add(e, l.cell(e.Pos))
	}
	g.levels = append(g.levels, l)
	return l
}

// within calls visit, in no set order, for the members within radius of a point,
// until it returns false. It returns how many members were in the cells that it opened.
func (g *grid) within(p Vec, radius float64, visit func(*Entity) bool) (seen int) {
	if len(g.members) == 0 || !(radius >= 0) {
		return 0
	}
	radius = min(radius, 4*MaxCoordinate)
	l := g.level(radius)
	low, high := cellAt(p.X-radius, p.Y-radius, l.size), cellAt(p.X+radius, p.Y+radius, l.size)
	for x := low.x; x <= high.x; x++ {
		for y := low.y; y <= high.y; y++ {
			members := l.cells[cell{x, y}]
			seen += len(members)
			for _, e := range members {
				if gap := e.Pos.Sub(p); gap.Dot(gap) <= radius*radius && !visit(e) {
					return seen
				}
			}
		}
	}
	return seen
}
