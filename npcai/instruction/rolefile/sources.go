package rolefile

import (
	"strings"

	"github.com/throughline-engine/throughline/nodes"
)

// sources returns where the role's instructions and actions are written.
func (x *expansion) sources() map[string]nodes.Source {
	all := map[string]nodes.Source{}
	for path, from := range x.origins {
		if name := leaf(path); strings.HasPrefix(name, "Instructions[") || strings.HasPrefix(name, "Actions[") || name == "Action" {
			all[path] = nodes.SourceAt(from.at.file, from.at.line, from.at.column)
		}
	}
	return all
}
