package definitions_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

func TestTheCrierTellsTheNewsAndCallsForHelp(t *testing.T) {
	z := npctest.New(t, definitions.All())
	german := func() (lines []string) {
		z.Advance(time.Second)
		for _, i := range z.Intents() {
			if i.Do == "say" {
				lines = append(lines, i.Fields.Get("texts").Get("de").Text())
			}
		}
		return lines
	}
	z.Spawn("c", "crier", npcai.Vec{})
	z.Send("zone.facts", events.Data{"facts": events.Data{"wolves": 1}})
	z.Player("p1", npcai.Vec{X: 100})
	assert.Equal(t, []string{"Hört, hört! Ein Wolf steht vor dem Tor!"}, german())
	z.Send("attacked", events.Data{"attacker": "p1", "target": "c", "damage": 1})
	assert.Equal(t, []string{"Wachen! Wachen!"}, german())
}
