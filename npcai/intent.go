package npcai

import (
	"errors"
	"fmt"

	"github.com/throughline-engine/throughline/events"
)

// An Intent is something that an NPC wants the game to do with its body.
type Intent struct {
	Do     string `json:"do"`
	Target string `json:"target,omitempty"`
	// To is sent only if HasTo is set, since the origin is a place too.
	To    Vec  `json:"to,omitzero"`
	HasTo bool `json:"has_to,omitempty"`
	// Speed is a fraction of the body's top speed.
	Speed float64 `json:"speed,omitempty"`
	// Distance is how near a follower comes.
	Distance float64 `json:"distance,omitempty"`
	// With holds further fields, which are sent beside these.
	With events.Body `json:"with,omitempty"`
}

// Attack is the standing intent to close on a target and fight it.
func Attack(target string) Intent { return Intent{Do: "attack", Target: target} }

// Move is the standing intent to walk to a point. The game ends it with arrived or
// move.failed.
func Move(to Vec, speed float64) Intent { return Intent{Do: "move", To: to, HasTo: true, Speed: speed} }

// Follow is the standing intent to keep within a distance of a target.
func Follow(target string, distance float64) Intent {
	return Intent{Do: "follow", Target: target, Distance: distance}
}

// Look is the head's standing intent to face a target.
func Look(target string) Intent { return Intent{Do: "look", Target: target} }

// standingIntents are what an NPC wants of its body and head, and what the game was last told.
// The zero Intent is standing still and looking ahead.
type standingIntents struct {
	body, head, sentBody, sentHead Intent
	// changed says that the NPC is in the outbox's list of that name.
	changed bool
}

// SetBody replaces the body's standing intent: attack, move or follow. It is sent
// at the end of the step, if it differs from the last one sent.
func (n *NPC) SetBody(i Intent) { n.setStanding(&n.intents.body, i) }

// Stop ends the body's standing intent.
func (n *NPC) Stop() { n.SetBody(Intent{}) }

// BodyIntent returns the body's standing intent. It is zero after a move has ended.
func (n *NPC) BodyIntent() Intent { return n.intents.body }

// SetHead is SetBody for the head: look or aim, or the zero Intent to free it.
func (n *NPC) SetHead(i Intent) { n.setStanding(&n.intents.head, i) }

func (n *NPC) setStanding(slot *Intent, i Intent) {
	if *slot == i {
		return
	}
	n.check(i)
	if i.With != "" { // A restore leaves it in this normal form, and must not count as a change.
		i.With = events.Body(i.With.Value().String())
	}
	*slot = i
	n.zone.outbox.noteChange(n)
}

// Do sends a one-off intent, such as a cast.
func (n *NPC) Do(i Intent) {
	n.check(i)
	n.zone.outbox.write(n, i)
}

func (n *NPC) check(i Intent) {
	if err := errors.Join(i.To.validate(), Vec{X: i.Speed, Y: i.Distance}.validate(), i.With.Validate()); err != nil {
		n.Scope().Abort(fmt.Errorf("intent %.64s: %w", i.Do, err))
	}
}

// clearActivity leaves nothing of what one brain was doing to the next.
func (n *NPC) clearActivity() {
	n.Calm()
	n.Stop()
	n.SetHead(Intent{})
	n.Touch()
}
