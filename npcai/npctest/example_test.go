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

// exampleT stands in for the *testing.T of a test, which an example does not have.
type exampleT struct{ testing.TB }

func (*exampleT) Helper()                           {}
func (*exampleT) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }
func (*exampleT) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
