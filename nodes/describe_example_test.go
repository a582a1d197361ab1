package nodes_test

import (
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/nodes"
)

type toll struct {
	bell string
	rest time.Duration
}

func (toll) Spec() nodes.Spec              { return nodes.Spec{Kind: "toll", ID: "toll"} }
func (toll) Init(nodes.Frame) nodes.Status { return nodes.Success }

func (t toll) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: "Ring " + t.bell, Details: []string{"Then rest for " + nodes.Plain(t.rest)}}
}

func ExampleDescribe() {
	gold := nodes.StateVar("gold", 0)
	rich := nodes.Worded("the player has 100 gold", func(c nodes.Context) bool { return gold.Get(c) >= 100 })

	for _, node := range []nodes.Node{nodes.WaitUntil("savings", rich), toll{"the alarm", 90 * time.Second}} {
		d := nodes.Describe(node, nodes.Surroundings{})
		fmt.Println(d.Title, d.Details)
	}
	// Output:
	// Wait until the player has 100 gold []
	// Ring the alarm [Then rest for 1 min 30 s]
}
