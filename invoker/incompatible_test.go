package invoker_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

func TestASkippedStepIsNotCountedAsASaveSetAside(t *testing.T) {
	w := hosted(t, savings, revision(1, upon("a")), nodes.Tree("other", upon("b")))
	w.send(ann, events.StateSet, `{"savings":1}`)
	w.start(ann, "other")
	w.commit()
	failing := nodes.ChangeVar(savings, savings, func(int) int { panic("no") })
	trial := must(world.New(release{savings, revision(2, upon("a")), nodes.Migrate("t", 1, failing), nodes.Tree("other", upon("c"))}, w.cfg))
	saved := must(record.ReadOwner(w.store, ann))
	var trees []string
	require.NoError(t, trial.Incompatible(ann, saved, func(p patch.Result) { trees = append(trees, p.Tree) }))
	assert.Equal(t, []string{"other"}, trees)
}
