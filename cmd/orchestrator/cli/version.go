package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/throughline-engine/throughline/persist/record"
)

const modulePath = "github.com/throughline-engine/throughline"

type versionCommand struct {
	Output jsonFlag `embed:""`
}

func (c *versionCommand) Run(con console) error {
	v := struct {
		Version     string `json:"version"`
		StoreFormat uint64 `json:"store_format"`
		Go          string `json:"go"`
	}{cmp.Or(engineVersion(), "(devel)"), record.FormatVersion, runtime.Version()}
	if c.Output.JSON {
		return con.json(v)
	}
	return con.printf("throughline %s, store format %d, %s", v.Version, v.StoreFormat, v.Go)
}

// engineVersion is that of this module, which a studio's program has as a
// dependency.
func engineVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == modulePath {
				return module.Version
			}
		}
	}
	return ""
}
