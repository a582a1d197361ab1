package npcai

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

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

// standing holds what an NPC wants of its body and head, and what the game was
// last told. The zero Intent is standing still and looking ahead.
type standing struct {
	body, head, sentBody, sentHead Intent
	listed                         bool
}

// SetBody replaces the body's standing intent: attack, move or follow. It is sent
// at the end of the step, if it differs from the last one sent.
func (n *NPC) SetBody(i Intent) { n.stand(&n.intents.body, i) }

// Stop ends the body's standing intent.
func (n *NPC) Stop() { n.SetBody(Intent{}) }

// BodyIntent returns the body's standing intent. It is zero after a move has ended.
func (n *NPC) BodyIntent() Intent { return n.intents.body }

// SetHead is SetBody for the head: look or aim, or the zero Intent to free it.
func (n *NPC) SetHead(i Intent) { n.stand(&n.intents.head, i) }

func (n *NPC) stand(slot *Intent, i Intent) {
	if *slot == i {
		return
	}
	n.check(i)
	if i.With != "" { // as a restore would leave it, so that one is no change
		i.With = events.Body(i.With.Value().String())
	}
	*slot = i
	n.zone.list(n)
}

// Do sends an intent that does not stand, such as a cast.
func (n *NPC) Do(i Intent) {
	n.check(i)
	n.zone.write(n, i)
}

func (n *NPC) check(i Intent) {
	if err := errors.Join(i.To.validate(), Vec{X: i.Speed, Y: i.Distance}.validate(), i.With.Validate()); err != nil {
		n.Scope().Abort(fmt.Errorf("intent %.64s: %w", i.Do, err))
	}
}

// maxBatchBytes is where a step's intents are split into another message.
const maxBatchBytes = 64 << 10

// An outbox gathers a step's intents into one message.
type outbox struct {
	sequence uint64
	// listed are the NPCs whose standing intents may have changed.
	listed []*NPC
	batch  []byte
}

func (o *outbox) list(n *NPC) {
	if !n.intents.listed {
		n.intents.listed = true
		o.listed = append(o.listed, n)
	}
}

func (z *zone) flush() {
	if z.holding {
		z.batch = z.batch[:0]
		return
	}
	for _, n := range z.listed {
		i := &n.intents
		if i.listed = false; z.living(n) {
			z.writeChange(n, &i.sentBody, i.body, "stop")
			z.writeChange(n, &i.sentHead, i.head, "look")
		}
	}
	clear(z.listed)
	z.listed = z.listed[:0]
	if len(z.batch) > 0 {
		z.send("")
	}
}

func (z *zone) writeChange(n *NPC, sent *Intent, want Intent, none string) {
	if *sent == want {
		return
	}
	if *sent = want; want.Do == "" {
		want.Do = none
	}
	z.write(n, want)
}

func (z *zone) write(n *NPC, i Intent) {
	if len(z.batch) > maxBatchBytes && !z.holding {
		z.send("")
	}
	wire := struct {
		NPC      string  `json:"npc"`
		Do       string  `json:"do"`
		Target   string  `json:"target,omitempty"`
		To       *Vec    `json:"to,omitempty"`
		Speed    float64 `json:"speed,omitempty"`
		Distance float64 `json:"distance,omitempty"`
	}{NPC: n.body.ID, Do: i.Do, Target: i.Target, Speed: i.Speed, Distance: i.Distance}
	if i.HasTo {
		wire.To = &i.To
	}
	text, _ := json.Marshal(wire) // check has refused what would fail
	if len(z.batch) > 0 {
		z.batch = append(z.batch, ',')
	}
	z.batch = append(z.batch, text...)
	if with := strings.TrimSpace(string(i.With)); with != "" && strings.TrimSpace(with[1:]) != "}" {
		z.batch[len(z.batch)-1] = ','
		z.batch = append(z.batch, with[1:]...)
	}
}

// send makes a message of the batch, with the reason for refusing a sense message
// if there is one.
func (z *zone) send(rejected string) {
	z.sequence++
	message := strconv.AppendUint(append(make([]byte, 0, len(z.batch)+48), `{"seq":`...), z.sequence, 10)
	if rejected != "" {
		message = append(append(message, `,"rejected":`...), events.String(rejected).String()...)
	}
	z.scope.SendLive(append(append(append(message, `,"intents":[`...), z.batch...), "]}"...))
	z.batch = z.batch[:0]
}

// resend has every standing intent sent again. The game may have missed a stop,
// so the body's is sent even if it is none.
func (z *zone) resend(events.Event) error {
	unknown := Intent{Do: "?"}
	for _, n := range z.all() {
		if n.intents.sentBody = unknown; n.intents.head.Do != "" {
			n.intents.sentHead = unknown
		}
		z.list(n)
	}
	return nil
}
