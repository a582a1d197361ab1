package definitions_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
)

var (
	fairOpens  = time.Date(2030, time.December, 1, 4, 0, 0, 0, time.UTC)
	fairCloses = time.Date(2031, time.January, 7, 4, 0, 0, 0, time.UTC)
)

func TestFrostGiantsPayOnlyDuringTheFair(t *testing.T) {
	slow := invokertest.New(t, definitions.All(), invokertest.StartAt(fairOpens.Add(-time.Second)))
	quick, giant := slow.As("player.2"), events.Data{"creature": "frost_giant"}
	slow.Send("quest.accept", named("frost_giants")).Expect("quest.refused", events.Data{"reason": "locked"})
	slow.Advance(time.Second)
	for _, s := range []*invokertest.Story{slow, quick} {
		s.Send("quest.accept", named("frost_giants")).SendN(2, "kill", giant).Commands()
	}
	slow.Advance(fairCloses.Sub(fairOpens) - time.Second)
	quick.Send("kill", giant)
	assert.Equal(t, []string{`{"item":"frost_cloak"}`}, rewardsSent(quick))

	slow.Advance(time.Second).Expect("quest.failed", events.Data{"quest": "frost_giants", "reason": "expired"})
	assert.Empty(t, rewardsSent(slow.Send("kill", giant)))
	assert.Len(t, journalOf(quick).Pending, 1, "a reward that was earned in time stays on offer")
}

func TestFrostGiftsGrowWithTheStreak(t *testing.T) {
	s := invokertest.New(t, definitions.All(), invokertest.StartAt(fairCloses.AddDate(0, 0, -6)))
	var gifts []string
	for _, claims := range []bool{true, true, true, true, false, true, true} {
		if claims {
			gifts = append(gifts, rewardsSent(s.SendN(2, "quest.accept", named("frost_gifts")))...)
		}
		s.Advance(24 * time.Hour)
	}
	assert.Equal(t, []string{`{"gold":5}`, `{"gold":10}`, `{"gold":25}`, `{"gold":25}`, `{"gold":5}`}, gifts)
}

// rewardsSent takes all commands, and returns the data of the rewards among them.
func rewardsSent(s *invokertest.Story) (rewards []string) {
	for _, c := range s.Commands() {
		if c.Name == events.RewardGrant {
			rewards = append(rewards, string(c.Data))
		}
	}
	return rewards
}
