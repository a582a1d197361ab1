package yarn_test

import (
	"testing"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func TestScriptReadsAVariableThatOnlyANodeDefines(t *testing.T) {
	apples := nodes.StateVar[int64]("apples", 0)
	pie := quest.New("pie", quest.HandIn("deliver", quest.Hold("bag", apples, 4)).On("talk"))
	s := play(t, "You need {4 - $apples} more.", pie)
	s.Send("state.set", events.Data{"apples": 3})
	s.talk().heard("You need 1 more.", "finished")
}
