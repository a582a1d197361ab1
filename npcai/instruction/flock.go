package instruction

import "github.com/throughline-engine/throughline/npcai"

// This file has the parts about an NPC's squad, which role files call a flock.

// membersOf returns the living members of an entity's squad, its leader first.
func (t *Tick) membersOf(e *npcai.Entity) []*npcai.NPC {
	t.steadyUntil = 0 // The zone does not follow who joins or leaves a squad.
	if e.NPC() == nil {
		return nil
	}
	return e.NPC().Members()
}

// Flock passes an entity by its place in a squad.
type Flock struct {
	// FlockStatus is Any, which is the default, NotMember, Member, Leader or Follower.
	FlockStatus string
}

func (f Flock) CompileFilter(c *Compiler) func(*Tick, *npcai.Entity) bool {
	want := c.word("FlockStatus", f.FlockStatus, "Any", "NotMember", "Member", "Leader", "Follower")
	return func(t *Tick, e *npcai.Entity) bool {
		switch members := t.membersOf(e); {
		case want == "Any":
			return true
		case len(members) == 0:
			return want == "NotMember"
		case members[0] == e.NPC():
			return want == "Member" || want == "Leader"
		}
		return want == "Member" || want == "Follower"
	}
}

// FlockLeader matches the leader of the NPC's squad, who may be the NPC itself.
type FlockLeader struct{}

func (FlockLeader) CompileSensor(*Compiler) func(*Tick) bool {
	return func(t *Tick) bool {
		members := t.membersOf(t.Body())
		if len(members) > 0 {
			t.Match(members[0].Body())
		}
		return len(members) > 0
	}
}

// FlockBeacon is [SendBeacon] to the NPC's squad, at any distance.
type FlockBeacon struct {
	Message                      string `role:"required"`
	ExpirationTime               float64
	SendTargetSlot               Slot
	SendToSelf, SendToLeaderOnly bool
}

// NewFlockBeacon tells every member, with a message that stands for a second.
func NewFlockBeacon(message string) *FlockBeacon {
	return &FlockBeacon{Message: message, ExpirationTime: 1, SendToSelf: true}
}

func (a FlockBeacon) CompileAction(c *Compiler) func(*Tick) bool {
	compose := c.beacon(a.Message, a.ExpirationTime, a.SendTargetSlot)
	return func(t *Tick) bool {
		event := compose(t)
		for rank, member := range t.membersOf(t.Body()) {
			if (rank == 0 || !a.SendToLeaderOnly) && (member != t.NPC || a.SendToSelf) {
				t.Tell(member, event)
			}
		}
		return true
	}
}
