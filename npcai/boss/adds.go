package boss

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/internal/geometry"
	"github.com/throughline-engine/throughline/npcai/tree"
)

const (
	// maxAdds bounds the adds of one boss, corpses included.
	maxAdds = 100
	// maxTemplateBytes leaves room in an add's id for what follows its template.
	maxTemplateBytes = 64
)

// An add is an NPC that the boss has summoned.
type add struct {
	ID string `json:"id"`
	// Pending lasts until the game has spawned it. It counts as alive meanwhile, but only until Due.
	Pending bool          `json:"pending,omitempty"`
	Due     time.Duration `json:"due,omitempty"`
}

func (a add) alive(n *npcai.NPC) bool {
	if other := n.Other(a.ID); other != nil {
		return n.Entity(a.ID).Alive()
	}
	return a.Pending && n.Now() < a.Due
}

// LivingAdds returns how many of a boss's adds are alive, or have yet to be spawned.
func LivingAdds(n *npcai.NPC) (count int) {
	if f := mindOf(n).Fight; f != nil {
		for _, a := range f.Adds {
			if a.alive(n) {
				count++
			}
		}
	}
	return count
}

// Summon asks the game for an add of a template at each offset from the boss's home, and succeeds.
// The adds attack the boss's target, and are removed when the fight ends.
func Summon(id, template string, offsets ...npcai.Vec) nodes.Node {
	offsets = slices.Clone(offsets)
	spec := nodes.Spec{Kind: "boss_summon", ID: id, Effect: true, Keeps: true, Source: nodes.Caller()}
	if len(offsets) == 0 || len(offsets) > maxAdds || template == "" || len(template) > maxTemplateBytes {
		spec.Err = fmt.Errorf("wants 1 to %d offsets, and a template of 1 to %d bytes", maxAdds, maxTemplateBytes)
	}
	for _, offset := range offsets {
		if !(offset.Len() <= npcai.MaxCoordinate) {
			spec.Err = cmp.Or(spec.Err, fmt.Errorf("the offset %v is beyond %g", offset, npcai.MaxCoordinate))
		}
	}
	return action{spec, func() nodes.Description { return describeSummon(template, offsets) }, func(f nodes.Frame) nodes.Status {
		n := tree.Self(f)
		m := mindOf(n)
		skips := m.running.Ran[id]
		if m.running.noteRan(n, id); !skips {
			if d := n.Acted("summon", template); d != nil {
				d.File, d.Line = spec.Source.Position()
			}
			for _, offset := range offsets {
				m.Fight.summon(n, template, geometry.InWorld(n.Home().Add(offset)))
			}
		}
		return nodes.Success
	}}
}

// summon's command is committed with the tree's position and the list of adds, so a crash keeps all three or none.
func (f *fight) summon(n *npcai.NPC, template string, pos npcai.Vec) {
	if len(f.Adds) == maxAdds {
		corpse := slices.IndexFunc(f.Adds, func(a add) bool { return !a.alive(n) })
		if corpse < 0 {
			return
		}
		n.Unsummon(f.Adds[corpse].ID)
		f.Adds = slices.Delete(f.Adds, corpse, corpse+1)
	}
	f.Summoned++
	// The hash tells this fight's adds from those of other bosses and of earlier attempts.
	hash := fnv.New64a()
	_, _ = fmt.Fprintln(hash, n.Name(), int64(f.Began)) // Writing to a hash does not fail.
	id := fmt.Sprintf("%s-%s-%d", template, strconv.FormatUint(hash.Sum64(), 36), f.Summoned)
	f.Adds = append(f.Adds, add{ID: id, Pending: true, Due: n.Now() + gameDelay})
	n.Summon(id, template, pos)
}

// watchAdds notes the adds that the game has spawned, and sets those that have no foe on the boss's target.
func (f *fight) watchAdds(n *npcai.NPC) {
	for i := range f.Adds {
		a := &f.Adds[i]
		other := n.Other(a.ID)
		if other == nil {
			continue
		}
		if a.Pending {
			*a = add{ID: a.ID}
			n.Touch()
		}
		if n.Target() != "" && a.alive(n) && len(other.Threats()) == 0 && other.Target() == "" {
			data, _ := events.Data{"npc": a.ID, "source": n.Target(), "amount": 1}.Body() // Strings and numbers always encode.
			n.Tell(other, npcai.Event{Name: npcai.Provoked, Source: n.Target(), Target: a.ID, Amount: 1, Data: data})
		}
	}
}

// waitAgainForAdds follows an outage, whose time does not count against the game.
func (f *fight) waitAgainForAdds(n *npcai.NPC) {
	for i := range f.Adds {
		if a := &f.Adds[i]; a.Pending {
			a.Due = n.Now() + gameDelay
			n.Touch()
		}
	}
}

func (f *fight) dismissAdds(n *npcai.NPC) {
	for _, a := range f.Adds {
		n.Unsummon(a.ID)
	}
}
