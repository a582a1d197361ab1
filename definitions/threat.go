package definitions

import (
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/threat"
)

func threatBrains() []nodes.Definition {
	wolf := threat.Standard("wolf")
	wolf.Aggro.Level, wolf.Aggro.Range = 50, 500

	// A bandit goes for the target it is spawned with, and for hostile players of any level.
	bandit := threat.Standard("bandit")
	bandit.Aggro.Level, bandit.Aggro.Prey, bandit.Aggro.Grey = 80, threat.Hostile, nil

	return []nodes.Definition{
		wolf,
		bandit,
		threat.Guard("city_guard"),
		threat.KeepGuard("keep_guard"),
		threat.Merchant("shopkeeper"),
		threat.Fear("rabbit"),
		threat.Pet("hound"),
		// These two are for brain.push.
		threat.Fear("fear"),
		threat.Friend("friend"),
	}
}
