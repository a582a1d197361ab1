package definitions_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
)

func TestWolfHunt(t *testing.T) {
	elder, wolf := events.Data{"npc": "elder"}, events.Data{"creature": "wolf"}

	s := invokertest.New(t, definitions.All())
	s.Start("wolf_hunt").Send("talk", elder)
	s.SendN(10, "kill", wolf).ExpectActive("wolf_hunt", "report")
	s.Send("talk", elder).Expect("reward.grant", events.Data{"gold": 100})
	s.ExpectFinished("wolf_hunt", nodes.Success)
	s.Send("talk", elder).ExpectNothing()
}

func TestWolfHuntCountsOnlyWolvesKilledForTheElder(t *testing.T) {
	elder, wolf := events.Data{"npc": "elder"}, events.Data{"creature": "wolf"}

	s := invokertest.New(t, definitions.All())
	s.Start("wolf_hunt").Send("kill", wolf).Send("talk", elder)
	s.Send("kill", events.Data{"creature": "rat"}).SendN(9, "kill", wolf)
	s.Send("talk", elder).ExpectActive("wolf_hunt", "hunt")
	s.Send("kill", wolf).Send("talk", events.Data{"npc": "smith"})
	s.ExpectActive("wolf_hunt", "report").ExpectNothing()
}

func TestTutorialLeadsToTheMainGame(t *testing.T) {
	s := invokertest.New(t, definitions.All())
	s.Start("tutorial").Expect("dialog.show", events.Data{"dialog": "welcome"})
	s.Send("credits").ExpectNothing()
	s.Send("dialogClosed").Expect("minigame.start", events.Data{"name": "Tutorial"})
	s.Send("minigameComplete", events.Data{"name": "Fishing"}).ExpectNothing()
	s.Send("minigameComplete", events.Data{"name": "Tutorial"})
	s.Expect("feature.unlock", events.Data{"feature": "mainGame"}).ExpectFinished("tutorial", nodes.Success)
	s.Send("credits").ExpectFinished("main_game", nodes.Success).ExpectNothing()
}

func TestFuseExplodes(t *testing.T) {
	s := invokertest.New(t, definitions.All())
	s.Start("fuse", events.Data{"seconds": 1.5}).Expect("fuse.lit")
	s.Advance(1500*time.Millisecond).Expect("fuse.exploded").ExpectFinished("fuse", nodes.Success)
	s.Send("cut").ExpectNothing()
}

func TestFuseIsCutJustInTime(t *testing.T) {
	s := invokertest.New(t, definitions.All())
	s.Start("fuse", events.Data{"seconds": 1.5}).Expect("fuse.lit")
	s.Advance(1499 * time.Millisecond).ExpectNothing()
	s.Send("cut").Expect("fuse.cut").ExpectFinished("fuse", nodes.Success)
	s.Advance(time.Hour).ExpectNothing()
}

func TestFuseNeedsALengthAndTakesAny(t *testing.T) {
	s := invokertest.New(t, definitions.All())
	s.Start("fuse").ExpectRejected(`param "seconds" is missing`)
	s.Start("fuse", events.Data{"seconds": 1e300}).Expect("fuse.lit")
	s.Advance(9000 * time.Hour).ExpectNothing()
}

func TestKeepsakeComesBackUnchanged(t *testing.T) {
	keepsake := events.Data{"value": []any{5, -1, int64(9007199254740993), 0.5, events.Data{"name": "Zoë"}, nil}}

	s := invokertest.New(t, definitions.All())
	s.Start("keepsake").Send("store", keepsake).ExpectNothing()
	s.Send("recall").Expect("keepsake.value", keepsake)
	assert.Equal(t, "success", s.Result("keepsake"))
}

func TestFestivalGivesEachGuestOneLantern(t *testing.T) {
	s := invokertest.New(t, definitions.All())
	ann, bob := s.As("player.ann"), s.As("player.bob")
	ann.Start("festival")
	bob.Start("festival").Send("festival.opened").ExpectNothing()

	s.Broadcast("festival.opened")
	ann.Expect("reward.grant", events.Data{"item": "lantern"}).ExpectFinished("festival", nodes.Success)
	bob.Expect("reward.grant", events.Data{"item": "lantern"}).ExpectFinished("festival", nodes.Success)
	s.Broadcast("festival.opened").ExpectNothing()
}
