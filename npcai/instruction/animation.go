package instruction

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// PlayAnimation plays an animation in one of the body's slots, or with none clears it. Running it at every
// think keeps the animation playing, and sends it once.
type PlayAnimation struct {
	Slot      string `role:"required"`
	Animation string
}

// A playedAnimation is one that the think under way has asked for.
type playedAnimation struct {
	PlayAnimation
	intent *npcai.Intent
	sent   bool
}

func (a PlayAnimation) CompileAction(c *Compiler) func(*Tick) bool {
	intent := &npcai.Intent{Do: "animate", With: c.fields(events.Data{"slot": a.Slot, "animation": a.Animation})}
	return func(t *Tick) bool {
		x := t.mind.editExtra()
		begins := !slices.Contains(x.Animations, a)
		if x.played = append(x.played, playedAnimation{a, intent, begins}); begins {
			t.Do(*intent)
		}
		return true
	}
}

// settleAnimations ends a think. The animation that ran last in each slot is sent if another has displaced it.
func (t *Tick) settleAnimations(x *extraState) {
	for i, p := range x.played {
		sameSlot := func(other playedAnimation) bool { return other.Slot == p.Slot }
		if !slices.ContainsFunc(x.played[i+1:], sameSlot) && x.showing(p.Slot) != p.Animation {
			t.Do(*p.intent)
		}
	}
	if !slices.EqualFunc(x.Animations, x.played, func(a PlayAnimation, p playedAnimation) bool { return a == p.PlayAnimation }) {
		x.Animations, t.steadyUntil = x.Animations[:0], 0
		for _, p := range x.played {
			x.Animations = append(x.Animations, p.PlayAnimation)
		}
	}
	x.played = x.played[:0]
}

// showing returns the animation that the game was last told to play in a slot.
func (x *extraState) showing(slot string) (animation string) {
	for _, a := range x.Animations {
		if a.Slot == slot {
			animation = a.Animation
		}
	}
	for _, p := range x.played {
		if p.sent && p.Slot == slot {
			animation = p.Animation
		}
	}
	return animation
}
