// Orchestrator runs Throughline with the sample game. A studio's own program
// is the same call with its own definitions.
package main

import (
	"github.com/throughline-engine/throughline/cmd/orchestrator/cli"
	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/demo"
	"github.com/throughline-engine/throughline/definitions"
)

func main() {
	cli.Main(definitions.All(), cli.Command("demo", "Tour the sample game, with a crash in it.", &demo.Tour{}))
}
