package quest_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes/quest"
)

const maxOpenOffers = 8

// parcels earns a pending reward at each "kill".
var parcels = quest.New("a", kill, pay.Pending()).Repeatable()

func earnParcels(s *story, n int) (offered []string) {
	for range n {
		offered = append(offered, grants(take(s, "a").Send("kill"))...)
	}
	return offered
}

func parcel(numbers ...int) (keys []string) {
	for _, n := range numbers {
		keys = append(keys, fmt.Sprint("player.1/a/pay/", n))
	}
	return keys
}

func answerParcel(t *testing.T, s *story, n int, ok bool) *story {
	held := journal(s).Pending
	i := slices.IndexFunc(held, func(r quest.PendingReward) bool { return r.Key == parcel(n)[0] })
	require.NotEmpty(t, held[i].Offer)
	return s.Send("reply", data{"to": held[i].Offer, "ok": ok})
}

func TestAnUnansweredOfferHoldsUpNoOther(t *testing.T) {
	s := play(t, parcels).Send("online")
	assert.Equal(t, parcel(1, 2, 3), earnParcels(s, 3))
	answerParcel(t, answerParcel(t, s, 3, true), 2, false).Advance(5*time.Minute - 1).ExpectNothing()
	assert.Equal(t, parcel(2), grants(s.Advance(1)))
	answerParcel(t, s, 2, true).Advance(time.Hour).ExpectNothing()
	assert.Equal(t, "success", answerParcel(t, s, 1, true).Result("quest.rewards"))
}

func TestOpenOffersAreBounded(t *testing.T) {
	s := play(t, parcels).Send("online")
	assert.Equal(t, parcel(1, 2, 3, 4, 5, 6, 7, 8), earnParcels(s, maxOpenOffers+2))
	assert.Equal(t, parcel(9), grants(answerParcel(t, s, 4, false)))
	assert.Equal(t, parcel(10), grants(answerParcel(t, s, 1, true)))
	assert.Equal(t, parcel(4), grants(answerParcel(t, s, 8, true).Advance(5*time.Minute)))
}

func TestEveryOpenOfferIsRepeatedOnceAfterALoad(t *testing.T) {
	s := play(t, parcels).Send("online")
	earnParcels(s, 3)
	loaded := invokertest.New(t, list{parcels}, invokertest.From(s.Snapshot()), invokertest.StartAt(s.Now().Add(time.Hour)))
	assert.Equal(t, parcel(1, 3), grants(answerParcel(t, loaded, 2, true).Send("online")))
	loaded.Send("quest.claim").ExpectNothing()
}

// The saves were written by the release that offered one reward at a time. Each has earned three
// parcels. In one the first is on offer, and in the other all were refused a minute ago.
func TestSavesWithOneOfferAtATimeGoOn(t *testing.T) {
	restart := func(name string, after time.Duration) *story {
		save, err := os.ReadFile("testdata/" + name + ".save")
		require.NoError(t, err)
		return invokertest.New(t, list{parcels}, invokertest.From(save), invokertest.StartAt(time.Date(2030, 1, 1, 12, 1, 0, 0, time.UTC).Add(after)))
	}
	s := restart("one_offer_open", 0).Send("back").ExpectNothing()
	assert.Equal(t, parcel(2, 3), grants(s.Send("online")), "the open offer stands")
	for n := 3; n > 0; n-- {
		answerParcel(t, s, n, true).ExpectNothing()
	}
	assert.Empty(t, journal(s).Pending)

	assert.Equal(t, parcel(2, 3), grants(answerParcel(t, restart("one_offer_open", 0), 1, true)))
	assert.Equal(t, parcel(1, 2, 3), grants(restart("one_offer_open", time.Hour).Send("online").Expect("request.cancelled")))
	assert.Equal(t, parcel(1, 2, 3), grants(restart("all_refused", 0).Advance(4*time.Minute-1).ExpectNothing().Advance(1)))
}

func TestEachPendingRewardIsConfirmedOnceInAnyOrderOfReplies(t *testing.T) {
	for seed := range uint64(4) {
		random, s := rand.New(rand.NewPCG(seed, 0)), play(t, parcels).Send("online")
		var open, confirmed, earned []string
		ids := map[string]string{}
		answer := func(ok bool) {
			i := random.IntN(len(open))
			if s.Send("reply", data{"to": ids[open[i]], "ok": ok}); ok {
				confirmed = append(confirmed, open[i])
			}
			open = slices.Delete(open, i, i+1)
		}
		for turn := 0; turn < 50 || len(confirmed) < len(earned); turn++ {
			require.Less(t, turn, 200, "seed %d", seed)
			switch move := random.IntN(8); {
			case turn < 50 && move < 4:
				take(s, "a").Send("kill")
				earned = append(earned, parcel(len(earned)+1)...)
			case len(open) == 0 || move == 4:
				s.Advance(5 * time.Minute)
			default:
				answer(move > 5)
			}
			for _, c := range s.Commands() {
				require.NotEqual(t, "request.cancelled", c.Name)
				if c.Request {
					require.NotContains(t, slices.Concat(open, confirmed), c.Key, "seed %d", seed)
					open, ids[c.Key] = append(open, c.Key), c.ID
				}
			}
			ready := slices.DeleteFunc(journal(s).Pending, func(r quest.PendingReward) bool { return r.Refused })
			require.Len(t, open, min(len(ready), maxOpenOffers), "seed %d", seed)
		}
		assert.ElementsMatch(t, earned, confirmed)
	}
}
