package quest_test

import (
	"testing"

	"github.com/throughline-engine/throughline/nodes/quest"
)

func TestDistinctTellsLongIntegersApart(t *testing.T) {
	s := take(play(t, quest.New("a", quest.Distinct("n", "see", "id", 2))), "a")
	s.Send("see", data{"id": uint64(14000000000000000001)}).Expect("quest.progress", data{"count": 1})
	s.Send("see", data{"id": uint64(14000000000000000001)}).ExpectNothing()
	s.Send("see", data{"id": uint64(14000000000000000002)}).Expect("quest.progress", data{"count": 2}).Expect("quest.completed")
}
