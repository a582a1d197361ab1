package npcai

import (
	"errors"
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/nodes"
)

// Parallel is a definition that lets some brains think in several zones at once, on several cores. It is
// the studio's promise that their code changes nothing outside its own zone, and reads nothing there that
// changes. Other brains run one at a time. Any number of these may be listed, and a role made only of
// built-in parts needs none.
type Parallel struct {
	Brains []string
	// MayAttack makes the same promise for [Settings.MayAttack]. Any brain may call that, so if
	// there is one, no brain thinks in parallel without this.
	MayAttack bool
}

// Define implements [nodes.Definition].
func (p Parallel) Define(r nodes.Registry) {
	all := &extensionOf(r).parallel
	all.Brains, all.MayAttack = append(all.Brains, p.Brains...), all.MayAttack || p.MayAttack
}

func (x *extension) markParallel() (err error) {
	for _, name := range x.parallel.Brains {
		if b := x.brains[name]; b == nil {
			err = errors.Join(err, fmt.Errorf("npcai.Parallel: no brain is named %q", name))
		} else {
			b.parallel = !x.ownRule || x.parallel.MayAttack
		}
	}
	return err
}

// The Invoker finds these three methods by type assertion, and documents them.

func (z *zone) WakesInParallel() bool { return z.npcs.parallel > 0 }

func (z *zone) WakeInParallel(now time.Duration, limit int, begin func() nodes.Scope) int {
	z.begun, z.begin, z.now = nil, begin, max(z.now, now)
	z.saves.reportErrors()
	return z.wake(limit)
}

func (z *zone) FinishWake(s nodes.Scope) { z.handOver(s) }
