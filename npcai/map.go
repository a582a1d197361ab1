package npcai

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// MapQuery names the query that a zone answers with a [Map]. Its argument "area", if given, is the [Area] to show.
const MapQuery = "zone.map"

const (
	// A map names up to this many NPCs and players, which keeps it within one NATS message.
	maxMappedNPCs, maxMappedPlayers = 300, 200
	// crowdSquares is the most squares across an area in which the rest are counted.
	crowdSquares = 40
)

// An Area is a rectangle of the ground: its least X and Y, and then its greatest.
type Area [4]float64

func (a *Area) holds(p Vec) bool { return p.X >= a[0] && p.Y >= a[1] && p.X <= a[2] && p.Y <= a[3] }

func (a *Area) extend(p Vec) {
	*a = Area{min(a[0], p.X), min(a[1], p.Y), max(a[2], p.X), max(a[3], p.Y)}
}

// A Map shows the NPCs and players in an area of a zone. If there are too many of either to name, all
// of that kind are counted in crowds instead.
type Map struct {
	// Bounds holds all the NPCs and players of the zone, whatever the area.
	Bounds Area `json:"bounds"`
	// Marks are sorted by id.
	Marks  []Mark  `json:"marks"`
	Crowds []Crowd `json:"crowds"`
}

// A Mark is one NPC or player on a [Map].
type Mark struct {
	ID     string `json:"id"`
	Pos    Vec    `json:"pos"`
	Player bool   `json:"player,omitempty"`
	Dead   bool   `json:"dead,omitempty"`
	// State and Target are an NPC's, as in [Listed]. TargetPos is there if the zone has sensed the target.
	State     string `json:"state,omitempty"`
	Target    string `json:"target,omitempty"`
	TargetPos *Vec   `json:"target_pos,omitempty"`
}

// A Crowd is the NPCs, or else the players, in one square of a [Map].
type Crowd struct {
	// Pos is the mean of their positions.
	Pos     Vec  `json:"pos"`
	Players bool `json:"players,omitempty"`
	Count   int  `json:"count"`
	// Targeting is how many of them have a target.
	Targeting int `json:"targeting,omitempty"`
}

func answerMap(s nodes.Scope, args events.Body) (any, error) {
	var q struct {
		Area []float64 `json:"area"`
	}
	if !parseArguments(args, &q) || q.Area != nil && (len(q.Area) != len(Area{}) || q.Area[0] > q.Area[2] || q.Area[1] > q.Area[3]) {
		return nil, fmt.Errorf(`%w: want at most an "area" of four numbers: the least x and y, and then the greatest`, nodes.ErrBadArguments)
	}
	m := Map{Marks: []Mark{}, Crowds: []Crowd{}}
	z, ok := s.Resident().(*zone)
	if !ok || len(z.npcs.byID)+len(z.entities.players.members) == 0 {
		return m, nil
	}
	m.Bounds = z.bounds()
	area := m.Bounds
	if q.Area != nil {
		for i, edge := range q.Area {
			area[i] = min(max(edge, -2*MaxCoordinate), 2*MaxCoordinate)
		}
	}
	npcs, players := newMapLayer(area, maxMappedNPCs, false), newMapLayer(area, maxMappedPlayers, true)
	z.eachMapped(npcs.add, players.add)
	npcs.drawOn(&m)
	players.drawOn(&m)
	slices.SortFunc(m.Marks, func(a, b Mark) int { return cmp.Compare(a.ID, b.ID) })
	return m, nil
}

// eachMapped visits an NPC whose body is sensed as a player only as an NPC.
func (z *zone) eachMapped(npc, player func(*Entity)) {
	for _, n := range z.npcs.byID {
		npc(&n.body)
	}
	for e := range z.entities.players.members {
		if e.npc == nil {
			player(e)
		}
	}
}

func (z *zone) bounds() Area {
	all := Area{math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)}
	extend := func(e *Entity) { all.extend(e.Pos) }
	z.eachMapped(extend, extend)
	return all
}

// A mapLayer gathers the NPCs or the players in an area, in memory that does not grow with their number.
type mapLayer struct {
	area    Area
	players bool
	// named has the first that were added. One more than limit means that there are too many.
	named []*Entity
	limit int
	// squares has a row for each Y. Until drawOn, a Pos there is a sum.
	squares []Crowd
	side    float64
}

// newMapLayer lays its squares on a grid of a power of two, so that crowds stay the same while the area moves.
func newMapLayer(area Area, limit int, players bool) *mapLayer {
	span := max(area[2]-area[0], area[3]-area[1], 1)
	side := math.Exp2(math.Ceil(math.Log2(span / (crowdSquares - 2))))
	return &mapLayer{area: area, players: players, limit: limit, side: side, squares: make([]Crowd, crowdSquares*crowdSquares)}
}

func (l *mapLayer) add(e *Entity) {
	if !l.area.holds(e.Pos) {
		return
	}
	if len(l.named) <= l.limit {
		l.named = append(l.named, e)
	}
	index := func(v, least float64) int { return int(math.Floor(v/l.side) - math.Floor(least/l.side)) }
	c := &l.squares[index(e.Pos.Y, l.area[1])*crowdSquares+index(e.Pos.X, l.area[0])]
	c.Pos, c.Count = c.Pos.Add(e.Pos), c.Count+1
	if e.npc != nil && e.npc.target != "" {
		c.Targeting++
	}
}

func (l *mapLayer) drawOn(m *Map) {
	if len(l.named) <= l.limit {
		for _, e := range l.named {
			m.Marks = append(m.Marks, markOf(e))
		}
		return
	}
	for _, c := range l.squares {
		if c.Count > 0 {
			// Hundredths keep the answer short, and free of the order in which the sum was taken.
			mean := func(sum float64) float64 { return math.Round(100*sum/float64(c.Count)) / 100 }
			c.Pos, c.Players = Vec{mean(c.Pos.X), mean(c.Pos.Y), mean(c.Pos.Z)}, l.players
			m.Crowds = append(m.Crowds, c)
		}
	}
}

func markOf(e *Entity) Mark {
	m := Mark{ID: e.ID, Pos: e.Pos, Player: e.npc == nil, Dead: !e.Alive()}
	if n := e.npc; n != nil {
		m.State, m.Target = n.state(), n.target
		if target := n.zone.entities.byID[n.target]; target != nil {
			m.TargetPos = new(target.Pos)
		}
	}
	return m
}
