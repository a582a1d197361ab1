package invoker_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func TestAShareOnItsWayFollowsARename(t *testing.T) {
	party := quest.Party{Kind: "party", MaxSize: 2}
	raid := func(name, id string, version uint64) nodes.Definition {
		return quest.New(name, reward(id).ToMembers()).For("party").Repeatable().Version(version)
	}
	for name, c := range map[string]struct {
		patch release
		quest string
	}{
		"reward": {release{party, raid("q", "c", 3), nodes.Migrate("q", 1, nodes.RenameNode("a", "b")), nodes.Migrate("q", 2, nodes.RenameNode("b", "c"))}, "q"},
		"quest":  {release{party, raid("r", "a", 1), nodes.RenameTree("q", "r")}, "r"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newCluster(t, 2, party, raid("q", "a", 1))
			group := events.Owner("party.0")
			for i := 1; r.holder(group) == r.holder(ann); i++ {
				group = events.Owner(fmt.Sprint("party.", i))
			}
			r.send(group, "party.join", events.Data{"player": ann.ID()})
			r.send(group, "quest.accept", events.Data{"quest": "q"})
			r.read(r.holder(group), math.MaxInt)
			for _, s := range r.shards {
				s.flush()
				s.restart(c.patch...)
			}
			r.settle()
			assert.Len(t, r.said(events.RewardGrant), 1)
			r.send(group, "quest.accept", events.Data{"quest": c.quest})
			r.settle()
			assert.Len(t, r.said(events.RewardGrant), 1)
		})
	}
}
