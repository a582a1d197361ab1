package tree

import (
	"errors"
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// Strike makes one attack, by the game's name for it, on its target. It succeeds on the game's
// attack.finished, or when longest has passed, since a crash may lose the intent. It fails if it may not
// attack the target.
func Strike(id, attack string, longest time.Duration) nodes.Node {
	with, err := events.Data{"attack": attack, "once": true}.Body()
	if longest <= 0 {
		err = errors.Join(err, fmt.Errorf("waits for %v at the longest: want more than 0", longest))
	}
	return strike{id: id, attack: attack, with: with, longest: longest, err: err, source: nodes.Caller()}
}

type strike struct {
	id, attack string
	with       events.Body
	longest    time.Duration
	err        error
	source     nodes.Source
}

func (s strike) Spec() nodes.Spec {
	return nodes.Spec{
		Kind: "npc_strike", ID: s.id, Effect: true, Events: []nodes.Subscription{{Name: npcai.AttackFinished}}, Err: s.err, Source: s.source,
	}
}

func (s strike) Init(f nodes.Frame) nodes.Status {
	n := Self(f)
	if !n.MayAttack(n.Entity(n.Target())) {
		return nodes.Failure
	}
	n.Do(npcai.Intent{Do: "attack", Target: n.Target(), With: s.with})
	f.After(s.longest)
	return nodes.Running
}

func (s strike) HandleEvent(_ nodes.Frame, e events.Event) nodes.Status {
	if named := e.Data.Get("attack").Text(); named != "" && named != s.attack {
		return nodes.Running
	}
	return nodes.Success
}

func (strike) Update(nodes.Frame, time.Duration) nodes.Status { return nodes.Success }
