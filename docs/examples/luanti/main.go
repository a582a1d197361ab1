// Village is the orchestrator of the Luanti mod in this folder. docs/luanti.md describes both.
package main

import (
	"log"

	"example.com/village/content"
	"github.com/throughline-engine/throughline/cmd/orchestrator/cli"
)

func main() {
	definitions, err := content.Load()
	if err != nil {
		log.Fatal(err)
	}
	cli.Main(definitions)
}
