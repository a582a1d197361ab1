package names_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/names"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/persist/record"
)

// A store counts the keys that are read from it.
type store struct {
	keyspace.Keyspace
	read int
}

func (s *store) Scan(from, to string, limit int) ([]record.Change, error) {
	found, err := s.Keyspace.Scan(from, to, limit)
	s.read += len(found)
	return found, err
}

func readAll(t *testing.T, q names.Query, stores []*store) (all []events.Owner) {
	for {
		parts := make([]names.Page, len(stores))
		for i, s := range stores {
			var err error
			parts[i], err = q.Read(s, 64)
			require.NoError(t, err)
		}
		page := names.Merge(parts, q.Limit)
		require.LessOrEqual(t, len(page.Owners), q.Limit)
		if all = append(all, page.Owners...); page.Next == nil {
			return all
		}
		require.Greater(t, string(page.Next), string(q.From))
		q.From = page.Next
	}
}

func TestThePagesHoldEveryMatchOnce(t *testing.T) {
	for seed := range uint64(18) {
		random := rand.New(rand.NewPCG(seed, 0))
		// These sort before the dot, just after it, and far after it.
		word := func(most int) (w string) {
			for range 1 + random.IntN(most) {
				w += []string{"-", "/", "a", "A", "é"}[random.IntN(5)]
			}
			return w
		}
		stores := []*store{{}, {}, {}}[:1+seed%3]
		var owners []events.Owner
		for range random.IntN(400) {
			owners = append(owners, events.Owner(word(2)+"."+word(4)))
		}
		slices.Sort(owners)
		owners = slices.Compact(owners)
		for _, o := range owners {
			s := stores[random.IntN(len(stores))]
			s.Set(record.OwnerKey(o), make([]byte, random.IntN(3)*20_000))
			for run := range random.Uint64N(3) * random.Uint64N(3) * 20 {
				s.Set(record.RunKey(o, run), nil)
			}
			s.Set(record.PartKey(o, "npc"), nil)
		}
		for _, text := range []string{word(1), word(3), word(2) + ".", word(1) + "." + word(2), "." + word(1)} {
			var starting, others []events.Owner
			for _, o := range owners {
				name := o.ID()
				if strings.Contains(text, ".") {
					name = string(o)
				}
				if strings.HasPrefix(name, text) {
					starting = append(starting, o)
				} else if strings.Contains(strings.ToLower(name), strings.ToLower(text)) {
					others = append(others, o)
				}
			}
			limit := 1 + random.IntN(80)
			require.Equal(t, starting, readAll(t, names.Query{Text: text, Limit: limit}, stores), "seed %d, %q", seed, text)
			require.Equal(t, others, readAll(t, names.Query{Text: text, Elsewhere: true, Limit: limit}, stores), "seed %d, %q", seed, text)
		}
	}
}

func TestALargerWorldTakesNoMoreReading(t *testing.T) {
	read := func(players int, q names.Query) (names.Page, int) {
		s := &store{}
		for i := range players {
			s.Set(record.OwnerKey(events.Owner(fmt.Sprint("player.", i))), nil)
		}
		s.Set(record.OwnerKey("guild.zoe"), nil)
		s.Set(record.OwnerKey("player.zoe"), nil)
		page, err := q.Read(s, 16)
		require.NoError(t, err)
		return page, s.read
	}
	page, keys := read(20_000, names.Query{Text: "zo", Limit: 50})
	assert.Equal(t, names.Page{Owners: []events.Owner{"guild.zoe", "player.zoe"}}, page)
	assert.Less(t, keys, 10)

	scan := names.Query{Text: "oe", Elsewhere: true, Limit: 50}
	page, keys = read(20_000, scan)
	_, fewer := read(2_000, scan)
	assert.Equal(t, fewer, keys)
	assert.Equal(t, []events.Owner{"guild.zoe"}, page.Owners)
	assert.NotEmpty(t, page.Next)
}
