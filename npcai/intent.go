package npcai

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai/internal/perception"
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
// move.failed. After a failure, the zone holds the next try back for a second.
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
	n.endSkip()
	n.zone.outbox.noteChange(n)
}

// Do sends a one-off intent, such as a cast.
func (n *NPC) Do(i Intent) {
	n.check(i)
	n.endSkip()
	n.zone.outbox.write(n, i, 0)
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

// maxBatchBytes is where a step's intents are split into another message.
const maxBatchBytes = 64 << 10

// An outbox collects the intents of a step and sends them as one live message. While the zone
// is paused it drops one-off intents, and holds back standing ones.
type outbox struct {
	*step
	sync *perception.Sync
	// sequence is the number of the last message sent.
	sequence uint64
	// changed are the NPCs whose standing intents may differ from those last sent.
	changed []*NPC
	// batch holds the intents of the next message, as JSON objects between commas.
	batch []byte
	// echo is the text that this step's resync asked to have back, if any.
	echo string
}

func (o *outbox) noteChange(n *NPC) {
	if !n.intents.changed {
		n.intents.changed = true
		o.changed = append(o.changed, n)
	}
}

func (o *outbox) flush() {
	if o.sync.Paused {
		o.batch = o.batch[:0]
		return
	}
	for _, n := range o.changed {
		i := &n.intents
		if i.changed = false; n.living() {
			o.writeBody(n)
			o.writeChange(n, &i.sentHead, i.head, "look", 0)
			o.writeActivity(n)
		}
	}
	clear(o.changed)
	o.changed = o.changed[:0]
	if len(o.batch) > 0 {
		o.send("")
	}
}

// writeBody writes the body's intent if it has changed. The body stands still while its move is held back.
func (o *outbox) writeBody(n *NPC) {
	i := &n.intents
	switch m := n.currentMove(); {
	case m == nil:
		o.writeChange(n, &i.sentBody, i.body, "stop", 0)
	case m.held():
		o.writeChange(n, &i.sentBody, Intent{}, "stop", 0)
		n.zone.moves.planReview(n)
	default:
		o.writeChange(n, &i.sentBody, i.body, "stop", m.ID)
	}
}

// writeChange writes want if it is not what was last sent. The zero Intent goes out under the name none.
func (o *outbox) writeChange(n *NPC, sent *Intent, want Intent, none string, move uint32) {
	if *sent == want {
		return
	}
	if *sent = want; want.Do == "" {
		want.Do = none
	}
	o.write(n, want, move)
}

// write adds an intent to the batch. move is the id of a standing move, or zero.
func (o *outbox) write(n *NPC, i Intent, move uint32) {
	if len(o.batch) > maxBatchBytes && !o.sync.Paused {
		o.send("")
	}
	wire := struct {
		NPC      string  `json:"npc"`
		Do       string  `json:"do"`
		Target   string  `json:"target,omitempty"`
		To       *Vec    `json:"to,omitempty"`
		Speed    float64 `json:"speed,omitempty"`
		Distance float64 `json:"distance,omitempty"`
		Move     uint32  `json:"move,omitempty"`
	}{NPC: n.body.ID, Move: move, Do: i.Do, Target: i.Target, Speed: i.Speed, Distance: i.Distance}
	if i.HasTo {
		wire.To = &i.To
	}
	text, _ := json.Marshal(wire) // NPC.check has refused what would fail.
	if len(o.batch) > 0 {
		o.batch = append(o.batch, ',')
	}
	o.batch = append(o.batch, text...)
	// The fields of With are spliced into the same object.
	if with := strings.TrimSpace(string(i.With)); with != "" && strings.TrimSpace(with[1:]) != "}" {
		o.batch[len(o.batch)-1] = ','
		o.batch = append(o.batch, with[1:]...)
	}
}

// send makes a message of the batch, with the reason for refusing a sense message
// if there is one.
func (o *outbox) send(rejected string) {
	o.sequence++
	message := strconv.AppendUint(append(make([]byte, 0, len(o.batch)+48), `{"seq":`...), o.sequence, 10)
	if rejected != "" {
		message = append(append(message, `,"rejected":`...), events.String(rejected).String()...)
	}
	o.sendLive(append(append(append(message, `,"intents":[`...), o.batch...), "]}"...))
	o.batch = o.batch[:0]
}

// sendEcho tells whoever sent resync that the answer is complete. It must follow flush.
func (o *outbox) sendEcho() {
	if o.echo != "" {
		o.sequence++
		o.sendLive(fmt.Appendf(nil, `{"seq":%d,"echo":%s,"intents":[]}`, o.sequence, events.String(o.echo)))
		o.echo = ""
	}
}

// unknownIntent differs from any that a brain sets. As the one last sent, it has the standing intent sent again.
var unknownIntent = Intent{Do: "?"}

// resend has every standing intent sent again. The game may have missed a stop,
// so the body's is sent even if it is none.
func (o *outbox) resend(npcs []*NPC) {
	for _, n := range npcs {
		if n.intents.sentBody = unknownIntent; n.intents.head.Do != "" {
			n.intents.sentHead = unknownIntent
		}
		n.assigned.resendActivity()
		o.noteChange(n)
	}
}
