package npcai

import (
	"math"
	"slices"

	"github.com/throughline-engine/throughline/npcai/internal/perception"
)

// An entityIndex finds the entities that the game has reported, by id and by position.
type entityIndex struct {
	sync            *perception.Sync
	byID            map[string]*Entity
	players, others grid
	changes         changeTable
}

func (x *entityIndex) gridOf(e *Entity) *grid {
	if e.IsPlayer() {
		return &x.players
	}
	return &x.others
}

func (x *entityIndex) add(e *Entity) {
	e.staleFrom = x.sync.FullUpdates + 1
	x.byID[e.ID] = e
	x.gridOf(e).add(e)
	x.changes.note(e)
}

// remove does nothing for an unknown id.
func (x *entityIndex) remove(id string) {
	if e := x.byID[id]; e != nil {
		e.staleFrom = 0
		delete(x.byID, id)
		x.gridOf(e).remove(e)
		x.changes.note(e)
	}
}

// changed follows a report about e, of which was is a copy from before the report.
func (x *entityIndex) changed(e, was *Entity) {
	if !was.indexed() {
		x.add(e)
		return
	}
	e.staleFrom = x.sync.FullUpdates + 1
	x.changes.note(was)
	x.changes.note(e)
	from, to := x.gridOf(was), x.gridOf(e)
	from.moved(e, was.Pos)
	if from != to {
		from.remove(e)
		to.add(e)
	}
}

// unreported returns the ids of the entities that the last full update left out. It spares
// the bodies of NPCs, which go only when the game says that they are gone.
func (x *entityIndex) unreported() (ids []string) {
	for id, e := range x.byID {
		if e.npc == nil && e.staleFrom <= x.sync.FullUpdates {
			ids = append(ids, id)
		}
	}
	return ids
}

// A grid indexes entities by their position on the ground plane. Searches range from a few units
// to thousands, so it keeps one level of cells, 1, 4, 16… units wide, for each size of radius
// that it has been asked about. The zero grid is empty.
type grid struct {
	members map[*Entity]struct{}
	levels  []level
}

type level struct {
	size  float64
	cells map[cell][]*Entity
}

// A cell is one square of a level.
type cell struct{ x, y int32 }

// cellAt clamps each coordinate, so that the index of a cell fits an int32.
func cellAt(x, y, size float64) cell {
	index := func(v float64) int32 { return int32(math.Floor(min(max(v, -MaxCoordinate), MaxCoordinate) / size)) }
	return cell{index(x), index(y)}
}

// around returns c and its eight neighbours.
func (c cell) around() (cells [9]cell) {
	for i := range cells {
		cells[i] = cell{c.x + int32(i%3-1), c.y + int32(i/3-1)}
	}
	return cells
}

func (l level) cellOf(p Vec) cell { return cellAt(p.X, p.Y, l.size) }

func (l level) add(e *Entity, c cell) { l.cells[c] = append(l.cells[c], e) }

func (l level) remove(e *Entity, c cell) {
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
		l.add(e, l.cellOf(e.Pos))
	}
}

// remove must be given a member.
func (g *grid) remove(e *Entity) {
	delete(g.members, e)
	for _, l := range g.levels {
		l.remove(e, l.cellOf(e.Pos))
	}
}

// moved files a member under its new position.
func (g *grid) moved(e *Entity, from Vec) {
	for _, l := range g.levels {
		if was, is := l.cellOf(from), l.cellOf(e.Pos); was != is {
			l.remove(e, was)
			l.add(e, is)
		}
	}
}

// level returns the level on which a radius spans at most three cells each way.
func (g *grid) level(radius float64) level {
	size := 1.0
	for size < radius {
		size *= 4
	}
	for _, l := range g.levels {
		if l.size == size {
			return l
		}
	}
	l := level{size: size, cells: map[cell][]*Entity{}}
	for e := range g.members {
		l.add(e, l.cellOf(e.Pos))
	}
	g.levels = append(g.levels, l)
	return l
}

// anyAround reports whether any member is in or next to a cell.
func (l level) anyAround(c cell) bool {
	around := c.around()
	return slices.ContainsFunc(around[:], func(c cell) bool { return len(l.cells[c]) > 0 })
}

// within calls visit, in no set order, for the entities within radius of p, until it returns
// false. It returns the cost of the search: how many entities were in the cells that it opened.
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
				if offset := e.Pos.Sub(p); offset.Dot(offset) <= radius*radius && !visit(e) {
					return seen
				}
			}
		}
	}
	return seen
}
