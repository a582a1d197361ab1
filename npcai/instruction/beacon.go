package instruction

import (
	"cmp"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// A signal is the last beacon heard with one message.
type signal struct {
	About string        `json:"about,omitempty"`
	Until time.Duration `json:"until"`
}

// hear keeps only the messages that the role listens for, which bounds the size of the save.
func (m *mind) hear(n *npcai.NPC, e npcai.Event) {
	if message := e.Data.Get("message").Text(); m.program.messages[message] {
		lasts := min(max(cmp.Or(e.Data.Get("seconds").Float(), 1), 0), maxSeconds)
		put(&m.Beacons, message, signal{About: cmp.Or(e.Target, e.Source), Until: n.Now() + seconds(lasts)})
		n.Touch()
	}
}

// Beacon is the sensor for a message from [SendBeacon]. It matches whom the message
// is about, who must be within Range.
type Beacon struct {
	Message                      string `role:"required"`
	Range                        float64
	ConsumeMessage, LockOnTarget bool
	// TargetSlot, if set, is given the match.
	TargetSlot Slot
}

// NewBeacon consumes a message about someone within 64.
func NewBeacon(message string) *Beacon {
	return &Beacon{Message: message, Range: 64, ConsumeMessage: true}
}

func (s Beacon) CompileSensor(c *Compiler) func(*Tick) bool {
	c.positive("Range", s.Range, npcai.MaxCoordinate)
	c.messages[s.Message] = true
	return func(t *Tick) bool {
		heard := t.mind.Beacons[s.Message]
		if t.reached(heard.Until) {
			return false
		}
		// A message from the game is about nobody.
		if heard.About != "" && heard.About != t.Name() {
			e := t.Entity(heard.About)
			if !e.Alive() || t.Distance(e) > s.Range {
				return false
			}
			if t.Match(e); s.LockOnTarget {
				t.SetTarget(e.ID)
			}
			if s.TargetSlot != "" {
				t.fillSlot(s.TargetSlot, e.ID)
			}
		}
		if s.ConsumeMessage {
			delete(t.mind.Beacons, s.Message)
			t.Touch()
		}
		return true
	}
}

// SendBeacon is the action Beacon. It gives [BeaconEvent] to the NPCs of some groups
// within Range, about its subject or with none about itself.
type SendBeacon struct {
	Message               string   `role:"required"`
	TargetGroups          []string `role:"required"`
	Range, ExpirationTime float64
	// SendTargetSlot, if set, makes the message about the entity in that slot instead of the subject.
	SendTargetSlot Slot
}

// NewSendBeacon reaches 64, with a message that stands for a second.
func NewSendBeacon(message string, groups ...string) *SendBeacon {
	return &SendBeacon{Message: message, TargetGroups: groups, Range: 64, ExpirationTime: 1}
}

func (a SendBeacon) CompileAction(c *Compiler) func(*Tick) bool {
	c.positive("Range", a.Range, npcai.MaxCoordinate)
	groups, compose := slices.Clone(a.TargetGroups), c.beacon(a.Message, a.ExpirationTime, a.SendTargetSlot)
	return func(t *Tick) bool {
		event := compose(t)
		for _, e := range t.Near(a.Range, npcai.Others) {
			if e.NPC() != nil && slices.Contains(groups, e.Group) {
				t.Tell(e.NPC(), event)
			}
		}
		return true
	}
}

// beacon compiles the event for a message about the entity in a slot, or with no slot about the subject.
func (c *Compiler) beacon(message string, lasts float64, slot Slot) func(*Tick) npcai.Event {
	if lasts == -1 { // This is how the format says that it does not expire.
		lasts = maxSeconds
	}
	c.positive("ExpirationTime", lasts, maxSeconds)
	data := c.fields(events.Data{"message": message, "seconds": lasts})
	return func(t *Tick) npcai.Event {
		event, about := npcai.Event{Name: BeaconEvent, Source: t.Name(), Data: data}, t.Subject()
		if slot != "" {
			about = t.inSlot(slot)
		}
		if about != nil {
			event.Target = about.ID
		}
		return event
	}
}
