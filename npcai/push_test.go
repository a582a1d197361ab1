package npcai_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

func TestWhatComesDuringAPushReachesTheOwnBrainAfter(t *testing.T) {
	z := town(t, nil)
	z.Send("brain.push", events.Data{"npc": "w1", "brain": "other", "seconds": 2})
	z.Send(npcai.Passive, events.Data{"npc": "w1", "on": false})
	z.Send(npcai.PetOrder, events.Data{"npc": "w1", "walk": "stay"})
	hit(z, "w1", "p1")
	z.Send(npcai.Provoked, events.Data{"npc": "w1", "source": "p1", "amount": 5})
	hit(z, "w1", "p1")
	z.Crash()
	z.Advance(3 * time.Second)
	assert.Equal(t, "resumed npc.passive pet.order attacked threat", z.NPC("w1").State)
	assert.EqualValues(t, 25, z.NPC("w1").Threat[0].Base)
}

func TestWhatIsKeptDuringAPushIsBounded(t *testing.T) {
	z := town(t, nil, npctest.WithoutRestarts())
	z.Send("brain.push", events.Data{"npc": "w1", "brain": "other", "seconds": 2})
	z.Send(npcai.Passive, events.Data{"npc": "w1", "on": true})
	for range 150 {
		z.Send(npcai.PetOrder, events.Data{"npc": "w1", "walk": "stay"})
		hit(z, "w1", "p1")
	}
	z.Advance(3 * time.Second)
	assert.Equal(t, "resumed npc.passive"+strings.Repeat(" pet.order", 127), z.NPC("w1").State)
}
