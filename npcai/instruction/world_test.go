package instruction

import (
	"testing"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

const tick = 100 * time.Millisecond

type (
	vec  = npcai.Vec
	list = []Instruction
)

func delayed(least, most float64, then Action) *Timeout {
	return &Timeout{Delay: [2]float64{least, most}, Action: then}
}

func timed(least, most float64, motion BodyMotion) *Timer {
	return &Timer{Motion: motion, Time: [2]float64{least, most}}
}

func ofAttitude(a npcai.Attitude) *Attitude { return &Attitude{[]npcai.Attitude{a}} }

// A world has the NPC "n" at the origin, and the hostile player "p" 20 along X.
type world struct{ *npctest.Zone }

func play(t *testing.T, instructions ...Instruction) world {
	return playRole(t, Role{Instructions: instructions})
}

// playRole stops just short of the first think, so that each tick brings one.
func playRole(t *testing.T, r Role, others ...nodes.Definition) world {
	t.Helper()
	r.Name = "role"
	r.Instructions = list{{Sensor: Fact{"awake"}, Instructions: r.Instructions}}
	if r.InteractionInstruction != nil {
		r.InteractionInstruction = &Instruction{Sensor: Fact{"awake"}, Instructions: list{*r.InteractionInstruction}}
	}
	w := world{npctest.New(t, append(others, r))}
	w.Spawn("n", "role", vec{}, events.Data{"group": "guards"})
	w.Player("p", vec{X: 20})
	w.Advance(500 * time.Millisecond)
	w.fact("awake", true)
	return w
}

func (w world) fact(name string, v any) { w.Sense("n", events.Data{"facts": events.Data{name: v}}) }

func (w world) setState(s string) {
	w.Send("npc.event", events.Data{"npc": "n", "name": StateEvent, "data": events.Data{"state": s}})
}

func (w world) hit(attacker string) {
	w.Send(npcai.Attacked, events.Data{"target": "n", "attacker": attacker, "damage": 1})
}

func (w world) interact(player string) {
	w.Send("npc.event", events.Data{"npc": "n", "name": InteractEvent, "data": events.Data{"player": player}})
}

// circling keeps 4 to 8 away, and strafes after each half second.
func circling() *MaintainDistance {
	m := NewMaintainDistance(4, 8)
	m.StrafingDurationRange, m.StrafingFrequencyRange = [2]float64{0.5, 0.5}, [2]float64{0.5, 0.5}
	return m
}

// think returns the intents of some thinks, but for questions about sight.
func (w world) think(times int) (intents []npctest.Intent) {
	w.Advance(time.Duration(times) * tick)
	for _, i := range w.Intents() {
		if i.Do != "check_sight" {
			intents = append(intents, i)
		}
	}
	return intents
}

// story tells some thinks in a line: what was said, and each other intent with its target.
func (w world) story(times int) (line string) {
	for _, i := range w.think(times) {
		if line != "" {
			line += " "
		}
		if i.Do == "custom" {
			line += i.Fields.Get("type").Text()
		} else if line += i.Do; !i.Fields.Get("target").IsNil() {
			line += ":" + i.Fields.Get("target").Text()
		}
	}
	return line
}

func say(word string) Action { return Custom{Type: word} }

func do(actions ...Action) []Action { return actions }

func says(word string) Instruction { return Instruction{Actions: do(say(word))} }

func to(i npctest.Intent) vec {
	p := i.Fields.Get("to")
	return vec{X: p.Index(0).Float(), Y: p.Index(1).Float(), Z: p.Index(2).Float()}
}

var (
	never  = Not{Any{}}
	nearby = Player{Range: 50}
)
