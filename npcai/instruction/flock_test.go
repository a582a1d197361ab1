package instruction

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

func TestAFlockIsTheSquad(t *testing.T) {
	is := func(status string) Sensor { return Self{[]Filter{Flock{status}}} }
	call := FlockBeacon{Message: "come", ExpirationTime: -1}
	w := playRole(t, Role{Instructions: list{
		{Sensor: is("NotMember"), Actions: do(OnceAction{say("alone")})},
		{Sensor: is("Leader"), Actions: do(OnceAction{call})},
		{Sensor: And{[]Sensor{is("Follower"), NewBeacon("come"), FlockLeader{}}}, Actions: do(SetMarkedTarget{}, say("coming"))},
	}}, npcai.Squad{Name: "pair"})
	assert.Equal(t, "alone", w.story(5))

	w.Spawn("chief", "role", vec{Y: 30})
	w.Send("squad.form", events.Data{"squad": "s", "kind": "pair", "members": []string{"chief", "n"}})
	w.Sense("chief", events.Data{"facts": events.Data{"awake": true}})
	var answers []string
	for _, i := range w.think(10) {
		if i.Do == "custom" {
			answers = append(answers, i.NPC+" to "+i.Fields.Get("target").Text())
		}
	}
	assert.Equal(t, []string{"n to chief"}, slices.Compact(answers))
}

func TestAnOverriddenAttitudeLastsForItsTime(t *testing.T) {
	w := play(t,
		Instruction{Sensor: NewDamage(), Actions: do(OverrideAttitude{npcai.Hostile, 2}), Continue: true},
		Instruction{Sensor: Player{Range: 10, Filters: []Filter{ofAttitude(npcai.Hostile)}}, Actions: do(NewAttack("bite"))})
	w.Player("q", vec{X: 5}, events.Data{"attitude": "neutral"})
	assert.Empty(t, w.story(5))
	w.hit("q")
	assert.Contains(t, w.story(15), "attack:q")
	w.think(10)
	assert.Empty(t, w.story(5))
}
