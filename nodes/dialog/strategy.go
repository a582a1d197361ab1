package dialog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A Strategy is how a [Group] chooses among the items that are available.
type Strategy uint8

const (
	// RandomBestLeastRecentlyViewed draws one of the items that [BestLeastRecentlyViewed] finds
	// equally good. It is the default.
	RandomBestLeastRecentlyViewed Strategy = iota
	// BestLeastRecentlyViewed is [Best] among the items that the player has had least often.
	BestLeastRecentlyViewed
	// Best takes the first of the items with the highest complexity.
	Best
	// First takes the first item.
	First
	// InTurn takes the item after the one that the player had last, and the first after the last.
	InTurn
	// AtRandom draws any of the items.
	AtRandom
)

func (s Strategy) validate() error {
	if s > AtRandom {
		return fmt.Errorf("has the unknown strategy %d", s)
	}
	return nil
}

// choose returns one of some indexes of items, and notes what its strategy needs for the next time.
func (g Group) choose(f nodes.Frame, among []int) int {
	strategy := g.strategy(f)
	if err := strategy.validate(); err != nil {
		f.Abort(err)
	}
	switch strategy {
	case First:
		return among[0]
	case Best:
		return g.best(among)[0]
	case InTurn:
		return g.next(f, among)
	case AtRandom:
		return among[f.Rand().IntN(len(among))]
	default:
	}
	views := func(i int) int { return int(f.Load(nodes.OwnerState, g.viewsVar(f, i)).Int()) }
	among = g.best(lowest(among, views))
	chosen := among[0]
	if strategy == RandomBestLeastRecentlyViewed && len(among) > 1 {
		chosen = among[f.Rand().IntN(len(among))]
	}
	f.Store(nodes.OwnerState, g.viewsVar(f, chosen), events.Int(int64(views(chosen))+1))
	return chosen
}

func (g Group) viewsVar(c nodes.Context, item int) string {
	return viewsPrefix + cmp.Or(g.items[item].name, c.Tree()+" "+g.id+" "+g.items[item].id)
}

func (g Group) best(among []int) []int {
	return lowest(among, func(i int) int { return -g.items[i].score() })
}

// lowest returns the items that tie for the lowest rank, in their order.
func lowest(items []int, rank func(int) int) (tied []int) {
	least := 0
	for _, item := range items {
		if r := rank(item); len(tied) == 0 || r < least {
			tied, least = append(tied[:0], item), r
		} else if r == least {
			tied = append(tied, item)
		}
	}
	return tied
}

// lastField is the part of a group's memory that holds the id of its last item. No item has this id.
const lastField = ""

func (g Group) next(f nodes.Frame, among []int) int {
	lastID := f.Memory().Get(lastField).Text()
	last := slices.IndexFunc(g.items, func(it Item) bool { return it.id == lastID })
	chosen := among[max(0, slices.IndexFunc(among, func(i int) bool { return i > last }))]
	f.SetMemory(f.Memory().With(lastField, events.String(g.items[chosen].id)))
	return chosen
}
