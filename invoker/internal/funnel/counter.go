// Package funnel counts how far attempts at trees get. Counts gather in memory during a batch, and
// are added to the saved ones in the commit that holds the steps which they count.
package funnel

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// Content may make a reason from a player's text, so a partition keeps only so many for each
	// tree. It counts later ones as otherReason.
	maxReasons     = 64
	maxReasonBytes = 64
	otherReason    = "other"

	// Abandoned is the reason for an end that is the player's choice, and no failure.
	Abandoned = "abandoned"

	// maxCells bounds the memory of a world that is never flushed.
	maxCells = 16_384

	day = 24 * time.Hour
)

// DayOf counts the days of UTC from 1970 to t. It stops in 2149.
func DayOf(t time.Time) uint16 { return uint16(min(max(t.UnixNano()/int64(day), 0), math.MaxUint16)) }

// A Counter holds the counts that are not yet in the keyspace.
type Counter struct {
	// Off is for a world that only tries things out, and should not pay for counting.
	Off bool

	keys *keyspace.Keyspace
	// places says where each cell's tally is. The tallies keep their memory from batch to batch.
	places  map[cell]int
	tallies []record.Tally
	// named holds the counts that need a name to find: failures, and cells that are being saved.
	named map[record.FunnelKey]*record.Tally
}

// A cell is a [record.FunnelKey] in numbers, which are quicker to look up.
type cell struct {
	tree    *catalog.Tree
	version uint64
	day     int32 // as wide as step, since a key with no padding hashes faster
	// step may also be started or completed.
	step int32
}

const started, completed int32 = -1, -2

// Open forgets the counts in memory, and has later ones added to keys.
func (c *Counter) Open(keys *keyspace.Keyspace) {
	*c = Counter{Off: c.Off, keys: keys, places: map[cell]int{}, named: map[record.FunnelKey]*record.Tally{}}
}

// Started counts the start of a run's attempt.
func (c *Counter) Started(in *state.Instance) { c.Reached(in, started, in.Attempt.Started) }

// Completed counts its success, at a time on the world's clock.
func (c *Counter) Completed(in *state.Instance, now int64) { c.Reached(in, completed, now) }

// Reached counts its first arrival at a step.
func (c *Counter) Reached(in *state.Instance, step int32, now int64) {
	key := cell{in.Tree, in.Attempt.Version, int32(in.Attempt.Day), step}
	at, known := c.places[key]
	if !known {
		c.makeRoom()
		if at = len(c.places); at == len(c.tallies) {
			c.tallies = append(c.tallies, record.Tally{})
		}
		c.places[key] = at
	}
	c.tallies[at].Add(time.Duration(now - in.Attempt.Started))
}

// Failed counts an attempt that has ended in any other way. The tree may no longer be defined.
func (c *Counter) Failed(tree string, a state.Attempt, reason string, now int64) {
	key := record.FunnelKey{Tree: tree, Day: date(int64(a.Day)), Version: a.Version, Stage: record.FunnelAbandoned}
	if reason != Abandoned {
		key.Stage, key.Name = record.FunnelFailed, strings.ToValidUTF8(reason[:min(len(reason), maxReasonBytes)], "")
	}
	c.makeRoom()
	tallyOf(c.named, key).Add(time.Duration(now - a.Started))
}

func (c *Counter) makeRoom() {
	if c.keys.Source == nil && len(c.places)+len(c.named) >= maxCells {
		_ = c.Save() // with no Source, it reads only what it has written
	}
}

func date(days int64) string { return time.Unix(0, days*int64(day)).UTC().Format(time.DateOnly) }

func tallyOf(all map[record.FunnelKey]*record.Tally, key record.FunnelKey) *record.Tally {
	t := all[key]
	if t == nil {
		t = &record.Tally{}
		all[key] = t
	}
	return t
}

func (c cell) key() record.FunnelKey {
	key := record.FunnelKey{Tree: c.tree.Name, Day: date(int64(c.day)), Version: c.version}
	switch c.step {
	case started:
		key.Stage = record.FunnelStarted
	case completed:
		key.Stage = record.FunnelCompleted
	default:
		key.Stage, key.Name, key.NamedIn = record.FunnelReached, c.tree.Nodes[c.tree.Steps[c.step]].FullID, c.tree.Version
	}
	return key
}

// Save adds the counts to the keyspace. If it cannot read the saved ones, it changes no key and
// keeps the counts for the next call.
func (c *Counter) Save() error {
	for cell, at := range c.places {
		tallyOf(c.named, cell.key()).Merge(&c.tallies[at])
		c.tallies[at].Reset()
	}
	if clear(c.places); len(c.named) == 0 {
		return nil
	}
	changes, err := c.changes()
	if err != nil {
		return fmt.Errorf("count funnels: %w", err)
	}
	for _, change := range changes {
		c.keys.Apply(change)
	}
	clear(c.named)
	return nil
}

// changes returns the new value of each key that is counted in, and of the tree's totals.
func (c *Counter) changes() ([]record.Change, error) {
	kept, err := c.keptReasons()
	if err != nil {
		return nil, err
	}
	sums := make(map[record.FunnelKey]*record.Tally, 2*len(c.named))
	for key, t := range c.named {
		if key.Stage == record.FunnelFailed && !slices.Contains(kept[key.Tree], key.Name) {
			key.Name = otherReason
		}
		tallyOf(sums, key).Merge(t)
		key.Day, key.Version = "", 0
		tallyOf(sums, key).Merge(t)
	}
	changes := make([]record.Change, 0, len(sums))
	for key, sum := range sums {
		name := key.String()
		data, err := c.keys.Get(name)
		if data != nil {
			var saved record.Tally
			saved, err = record.DecodeTally(data)
			sum.Merge(&saved)
		}
		if err != nil {
			return nil, err
		}
		changes = append(changes, record.Change{Key: name, Value: record.EncodeTally(sum)})
	}
	return changes, nil
}

// keptReasons returns, by tree, those of the new failures' reasons that are to keep their names.
func (c *Counter) keptReasons() (map[string][]string, error) {
	totals := map[record.FunnelKey]bool{}
	for key := range c.named {
		if key.Stage == record.FunnelFailed {
			totals[record.FunnelKey{Tree: key.Tree, Stage: key.Stage, Name: key.Name}] = true
		}
	}
	kept, room := map[string][]string{}, map[string]int{}
	// They are sorted so that the same play always keeps the same ones.
	for _, key := range slices.SortedFunc(maps.Keys(totals), func(a, b record.FunnelKey) int { return cmp.Compare(a.Name, b.Name) }) {
		saved, err := c.keys.Get(key.String())
		if _, counted := room[key.Tree]; err == nil && saved == nil && !counted {
			room[key.Tree], err = c.roomForReasons(key.Tree)
		}
		if err != nil {
			return nil, err
		}
		if saved == nil {
			if room[key.Tree] == 0 {
				continue
			}
			room[key.Tree]--
		}
		kept[key.Tree] = append(kept[key.Tree], key.Name)
	}
	return kept, nil
}

func (c *Counter) roomForReasons(tree string) (int, error) {
	prefix := record.FunnelKey{Tree: tree, Stage: record.FunnelFailed}.String()
	found, err := c.keys.Scan(prefix, record.End(prefix), maxReasons)
	return maxReasons - len(found), err
}
