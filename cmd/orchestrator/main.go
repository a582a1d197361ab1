// Orchestrator runs Throughline with the sample game. A studio's own program
// is the same call with its own definitions.
package main

import (
	"github.com/throughline-engine/throughline/cmd/orchestrator/cli"
	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/demo"
	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/nodes/dialog"
)

func main() {
	cli.Main(append(definitions.All(), dialog.EndOfSample()), cli.Command("demo", "Tour the sample game, with a crash in it.", &demo.Tour{}))
}
