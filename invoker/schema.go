package invoker

import (
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes"
)

// Schema returns the JSON Schema of the events and commands that are built in, or declared among the
// definitions. Faults in other definitions do not stop it, so a game need not wait for content.
func Schema(definitions []nodes.Definition) ([]byte, error) {
	cat, _ := catalog.New(definitions, exec.Builtins())
	if cat.Declared.Err != nil {
		return nil, cat.Declared.Err
	}
	return cat.Declared.Schema()
}
