package npcai

import (
	"github.com/throughline-engine/throughline/npcai/internal/perception"
	"github.com/throughline-engine/throughline/npcai/internal/spatial"
)

// An entityIndex finds the entities that the game has reported, by id and by position.
type entityIndex struct {
	sync            *perception.Sync
	byID            map[string]*Entity
	players, others spatial.Grid[*Entity]
}

func gridMember(e *Entity) spatial.Member[*Entity] {
	return spatial.Member[*Entity]{Item: e, Pos: (*spatial.Point)(&e.Pos)}
}

func (x *entityIndex) gridOf(e *Entity) *spatial.Grid[*Entity] {
	if e.IsPlayer() {
		return &x.players
	}
	return &x.others
}

func (x *entityIndex) add(e *Entity) {
	e.staleFrom = x.sync.FullUpdates + 1
	x.byID[e.ID] = e
	x.gridOf(e).Add(gridMember(e))
}

// remove does nothing for an unknown id.
func (x *entityIndex) remove(id string) {
	if e := x.byID[id]; e != nil {
		e.staleFrom = 0
		delete(x.byID, id)
		x.gridOf(e).Remove(gridMember(e))
	}
}

// changed follows a report about e, of which was is a copy from before the report.
func (x *entityIndex) changed(e, was *Entity) {
	if !was.indexed() {
		x.add(e)
		return
	}
	e.staleFrom = x.sync.FullUpdates + 1
	from, to := x.gridOf(was), x.gridOf(e)
	from.Moved(gridMember(e), spatial.Point(was.Pos))
	if from != to {
		from.Remove(gridMember(e))
		to.Add(gridMember(e))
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
