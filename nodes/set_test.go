package nodes_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
)

func TestSetAddAndRaise(t *testing.T) {
	coins, names := nodes.StateVar("coins", 5), nodes.TreeVar[[]string]("names", nil)
	given := []string{"Mae"}
	tree := nodes.Tree("t",
		nodes.Add("earn", coins, 3), nodes.Add("spend", coins, -1), nodes.Set("name", names, given),
		nodes.Raise("tell", "told", events.Data{"coins": coins, "names": names}),
		nodes.Await("hear", "told", nodes.Where("coins", 7), nodes.Where("names", []string{"Mae"})),
	)
	given[0] = "changed later"
	invokertest.New(t, []nodes.Definition{tree}).Start("t").ExpectFinished("t", nodes.Success)
}

func TestAddRefusesASumOutOfRange(t *testing.T) {
	for _, step := range []nodes.Node{
		nodes.Add("add", nodes.StateVar[int8]("n", 127), 1),
		nodes.Add("add", nodes.StateVar[int64]("n", math.MinInt64), -1),
		nodes.Add("add", nodes.StateVar[float32]("n", math.MaxFloat32), math.MaxFloat32),
	} {
		s := invokertest.New(t, []nodes.Definition{nodes.Tree("t", step)})
		s.Start("t").ExpectFault("out of range").ExpectFinished("t", nodes.Failure)
		assert.Empty(t, s.State().Vars)
	}
	_, err := invoker.New([]nodes.Definition{nodes.Tree("t", nodes.Set("nan", nodes.StateVar("n", 0.0), math.NaN()))}, invoker.Config{})
	assert.ErrorContains(t, err, "t/nan: ")
}
