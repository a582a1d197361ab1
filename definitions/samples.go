package definitions

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/explore"
)

// Samples give check the data that only lambdas know about.
var (
	fuseSample     = explore.Sample("fuse", explore.Params(events.Data{"seconds": 30}))
	keepsakeSample = explore.Sample("keepsake", explore.Event("store", events.Data{"value": "a pressed flower"}))
)
