package npcai

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestTheQueueGivesTurnsInSortedOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var q queue
		var model []int // a time, then one digit of id
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				for _, key := range rapid.SliceOf(rapid.IntRange(0, 299)).Draw(t, "turns") {
					q.add(turn{time.Duration(key/10) * time.Millisecond, &NPC{body: Entity{ID: strconv.Itoa(key % 10)}}})
					model = append(model, key)
				}
			},
			"take": func(t *rapid.T) {
				slices.Sort(model)
				for range rapid.IntRange(0, len(model)).Draw(t, "count") {
					got := q.take()
					require.EqualValues(t, model[0]/10, got.at.Milliseconds())
					require.Equal(t, strconv.Itoa(model[0]%10), got.npc.Name())
					model = model[1:]
				}
				_, planned := q.next()
				require.Equal(t, len(model) > 0, planned)
			},
		})
	})
}
