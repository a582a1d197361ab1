package nodes

import "github.com/throughline-engine/throughline/events"

// Computed lets a node of your own take data as [Emit] does: read returns it with
// each top-level [Var] or func(Context) any replaced by its present value. The
// error belongs in the node's [Spec].
func Computed(data events.Data) (read func(Context) events.Body, err error) {
	t := newTemplate(data)
	return t.body, t.err
}
