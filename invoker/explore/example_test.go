package explore_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/nodes"
)

// The door waits for a key that only one of the two chests gives.
func ExampleRun() {
	hasKey := nodes.TreeVar("has_key", false)
	crypt := nodes.Tree("crypt",
		nodes.Race("chests",
			nodes.Await("oak", "open", nodes.Where("chest", "oak")),
			nodes.Sequence(
				nodes.Await("iron", "open", nodes.Where("chest", "iron")),
				nodes.Set("key", hasKey, true),
			),
		),
		nodes.WaitUntil("door", hasKey.Get),
	)

	report, err := explore.Run([]nodes.Definition{crypt}, explore.Config{})
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range report.Findings {
		fmt.Printf("%s: %s: %s\n", finding.Path, finding.Kind, finding.Message)
		for i, step := range finding.Steps {
			fmt.Printf("  %d. %s\n", i+1, step)
		}
	}
	// Output:
	// crypt/door: soft-lock: nothing moves it on from waiting at crypt/door
	//   1. tree.start {"tree":"crypt"}
	//   2. open {"chest":"oak"}
}

// The search cannot guess what a lambda wants, so a sample tells it.
func ExampleSample() {
	riddle := nodes.Tree("riddle", nodes.Await("answer", "say", nodes.When(func(_ nodes.Context, e events.Event) bool {
		return strings.EqualFold(e.Data.Get("text").Text(), "echo")
	})))
	sample := explore.Sample("riddle", explore.Event("say", events.Data{"text": "Echo"}))

	for _, definitions := range [][]nodes.Definition{{riddle}, {riddle, sample}} {
		report, err := explore.Run(definitions, explore.Config{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("played %d of %d to an ending\n", report.Ended, report.Definitions)
	}
	// Output:
	// played 0 of 1 to an ending
	// played 1 of 1 to an ending
}
