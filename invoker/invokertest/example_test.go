package invokertest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
)

// A test sends events, passes time, and expects commands.
func Example() {
	t := &exampleT{}
	defer t.end()

	garden := nodes.Tree("garden",
		nodes.Await("sow", "plant", nodes.Where("seed", "bean"), nodes.Times(3)),
		nodes.Wait("grow", time.Hour),
		nodes.Emit("harvest", "item.give", events.Data{"item": "bean", "count": 9}),
	)

	s := invokertest.New(t, []nodes.Definition{garden})
	s.Start("garden").SendN(3, "plant", events.Data{"seed": "bean"})
	s.ExpectActive("garden", "grow").ExpectNothing()
	s.Advance(time.Hour).Expect("item.give", events.Data{"count": 9})
	s.ExpectFinished("garden", nodes.Success).ExpectNothing()

	fmt.Println(s.Result("garden"))
	// Output:
	// success
}

// The test answers a request in the game's place.
func ExampleStory_Reply() {
	t := &exampleT{}
	defer t.end()

	toll := nodes.Tree("toll",
		nodes.Request("fee", "gold.take", events.Data{"amount": 5}, time.Minute),
		nodes.Emit("open", "gate.open", nil),
	)

	s := invokertest.New(t, []nodes.Definition{toll})
	s.Start("toll").Expect("gold.take", events.Data{"amount": 5})
	fmt.Println(s.Reply(false).Result("toll"))
	fmt.Println(s.Start("toll").Reply(true).Result("toll"))
	// Output:
	// failure
	// success
}

// From tests a patch: a player who saved under the old definitions goes on under the new.
func ExampleFrom() {
	t := &exampleT{}
	defer t.end()

	orchard := func(apples int) []nodes.Definition {
		return []nodes.Definition{nodes.Tree("orchard", nodes.Await("pick", "apple.picked", nodes.Times(apples)))}
	}
	saved := invokertest.New(t, orchard(10)).Start("orchard").SendN(7, "apple.picked").Snapshot()

	s := invokertest.New(t, orchard(8), invokertest.From(saved))
	s.Send("apple.picked").ExpectFinished("orchard", nodes.Success)

	fmt.Println(s.Result("orchard"))
	// Output:
	// success
}

// exampleT stands in for the *testing.T of a test, which an example does not have.
type exampleT struct {
	testing.TB
	cleanups []func()
}

func (*exampleT) Helper()                           {}
func (*exampleT) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }
func (*exampleT) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (*exampleT) Error(args ...any)                 { fmt.Println(args...) }
func (*exampleT) Failed() bool                      { return false }
func (t *exampleT) Cleanup(f func())                { t.cleanups = append(t.cleanups, f) }

// end runs the checks that a story leaves for the end of its test.
func (t *exampleT) end() {
	for _, cleanup := range t.cleanups {
		cleanup()
	}
}
