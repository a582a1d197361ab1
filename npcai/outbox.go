package npcai

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai/internal/perception"
)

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
			o.writeChange(n, &i.sentBody, i.body, "stop")
			o.writeChange(n, &i.sentHead, i.head, "look")
		}
	}
	clear(o.changed)
	o.changed = o.changed[:0]
	if len(o.batch) > 0 {
		o.send("")
	}
}

// writeChange writes want if it is not what was last sent. The zero Intent goes out under the name none.
func (o *outbox) writeChange(n *NPC, sent *Intent, want Intent, none string) {
	if *sent == want {
		return
	}
	if *sent = want; want.Do == "" {
		want.Do = none
	}
	o.write(n, want)
}

func (o *outbox) write(n *NPC, i Intent) {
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
	}{NPC: n.body.ID, Do: i.Do, Target: i.Target, Speed: i.Speed, Distance: i.Distance}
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
	o.scope.SendLive(append(append(append(message, `,"intents":[`...), o.batch...), "]}"...))
	o.batch = o.batch[:0]
}

// resend has every standing intent sent again. The game may have missed a stop,
// so the body's is sent even if it is none.
func (o *outbox) resend(npcs []*NPC) {
	unknown := Intent{Do: "?"}
	for _, n := range npcs {
		if n.intents.sentBody = unknown; n.intents.head.Do != "" {
			n.intents.sentHead = unknown
		}
		o.noteChange(n)
	}
}
