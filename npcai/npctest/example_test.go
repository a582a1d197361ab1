package npctest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
)

// The test stands in for the game: it places bodies, passes time and reads intents.
func Example() {
	t := &exampleT{}

	boar := threat.Standard("boar")
	z := npctest.New(t, []nodes.Definition{boar})
	z.Spawn("b1", "boar", npcai.Vec{})
	z.Player("p1", npcai.Vec{X: 50})
	z.Send("attacked", events.Data{"target": "b1", "attacker": "p1", "damage": 10})
	z.Advance(time.Second)
	for _, intent := range z.Intents() {
		fmt.Println(intent.NPC, intent.Do, intent.Fields.Get("target").Text())
	}

	z.Crash()
	fmt.Println("after a crash:", z.NPC("b1").State, z.NPC("b1").Target)
	// Output:
	// b1 attack p1
	// after a crash: AGGRO p1
}

// The game moves the bodies and rolls the dice, and scripts play the party.
func ExampleGame() {
	t := &exampleT{}

	g := npctest.NewGame(t, []nodes.Definition{threat.Standard("bear")}, npctest.Seed(7))
	g.Add(
		npctest.Body{ID: "bear", Brain: "bear", MaxHP: 60, Damage: 20},
		npctest.Body{ID: "ann", Pos: npcai.Vec{X: 300}, Damage: 10, Script: npctest.Tank("bear")},
		npctest.Body{ID: "bo", Pos: npcai.Vec{X: 200}, Script: npctest.Healer(15)},
		npctest.Body{ID: "cy", Pos: npcai.Vec{X: 200}, Damage: 25, Reach: 200, Script: npctest.DamageDealer()},
	)
	g.PlayUntil(time.Minute, func() bool { return !g.Body("bear").Alive() })
	for _, line := range g.Log() {
		fmt.Println(line)
	}
	// Output:
	// 0s bear appears
	// 0s ann appears
	// 0s bo appears
	// 0s cy appears
	// 1s ann hits bear for 12
	// 1.25s bear attacks ann
	// 1.25s bear hits ann for 23
	// 1.25s bo heals ann for 12
	// 1.25s cy hits bear for 22
	// 2s ann hits bear for 9
	// 2.25s bear hits ann for 18
	// 2.25s bo heals ann for 13
	// 2.25s cy hits bear for 24
	// 2.25s bear dies
}

// exampleT stands in for the *testing.T of a test, which an example does not have.
type exampleT struct{ testing.TB }

func (*exampleT) Helper()                           {}
func (*exampleT) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }
func (*exampleT) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
