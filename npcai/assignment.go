package npcai

import (
	"fmt"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
)

// An assignment is what an NPC has for the sake of a schedule or a squad. Most NPCs have none.
type assignment struct {
	// Schedule is the name of schedule, and is kept even while no definition has it.
	Schedule string         `json:"schedule,omitempty"`
	Places   map[string]Vec `json:"places,omitempty"`
	schedule *Schedule

	// squad is nil if it is in none. The squad's own save has its members.
	squad *squad
	// attacked is whom it was attacking when its latest think began.
	attacked string

	Post     *post     `json:"post,omitempty"`
	Teleport *teleport `json:"teleport,omitempty"`
	// Showing is the standing intent for its activity, and sent is what the game was last told of that.
	Showing string `json:"showing,omitempty"`
	sent    Intent

	// Slept says that it has missed thinks because no player was near. PolledFor is where its schedule had it
	// when it last polled for one, or nil if it then fell asleep.
	Slept     bool `json:"slept,omitempty"`
	PolledFor *Vec `json:"polled_for,omitempty"`
	// cells are those in which a player ends its sleep.
	cells []cell
}

// assign returns the NPC's assignment, and makes one if it has none.
func (n *NPC) assign() *assignment {
	if n.assigned == nil {
		n.assigned = &assignment{}
	}
	return n.assigned
}

// afterRespawn returns what the next NPC of the same id keeps. a may be nil.
func (a *assignment) afterRespawn() *assignment {
	if a == nil {
		return nil
	}
	return &assignment{Schedule: a.Schedule, Places: a.Places, schedule: a.schedule}
}

// restoreAssignment binds a saved assignment to today's schedule. The NPC goes on in spite of an error.
func (n *NPC) restoreAssignment(a *assignment) (err error) {
	if n.assigned = a; a == nil || a.Schedule == "" {
		return nil
	}
	if a.schedule = n.zone.schedules[a.Schedule]; a.schedule == nil {
		return fmt.Errorf("npc %q goes without its schedule: none is named %q", n.body.ID, a.Schedule)
	}
	if err := a.schedule.checkPlaces(a.Places); err != nil {
		return fmt.Errorf("npc %q uses its spawn for a place that it lacks: %w", n.body.ID, err)
	}
	return nil
}

// occupied reports whether the NPC has something that comes before a schedule or a formation.
func (n *NPC) occupied() bool {
	return n.fighting() || n.claim != nil || n.pushed != nil || n.evading()
}

func (n *NPC) fighting() bool { return len(n.threats) > 0 || n.attacking() != "" }

// attacking returns the target of the body's intent to attack, or "". Some brains attack without a threat list.
func (n *NPC) attacking() string {
	if body := &n.intents.body; body.Do == "attack" {
		return body.Target
	}
	return ""
}

// beforeThink and afterThink surround each think, and do nothing on a nil assignment.
func (a *assignment) beforeThink(n *NPC) {
	if a == nil {
		return
	}
	a.attacked = n.attacking()
	a.Post.advance(n)
	if e := n.entry(); e != nil && n.Recording() {
		if d := n.Decided("schedule", strings.TrimSpace(e.Activity+" "+e.Place)); d != nil {
			d.Reason = fmt.Sprintf("the schedule %s says so from %s", a.Schedule, time.Time{}.Add(e.From).Format("15:04"))
		}
	}
}

func (a *assignment) afterThink(n *NPC) {
	if a == nil {
		return
	}
	a.Post.noteDetour(n)
	a.showActivity(n)
	a.squad.memberThought(n)
}

// showActivity keeps the game told of the NPC's activity for as long as it is where its schedule says.
func (a *assignment) showActivity(n *NPC) {
	activity := ""
	if e := n.entry(); e != nil && !n.occupied() && n.atPost() {
		activity = e.Activity
	}
	if activity != a.Showing {
		a.Showing = activity
		n.Touch()
		n.zone.outbox.noteChange(n)
	}
}

func (o *outbox) writeActivity(n *NPC) {
	a := n.assigned
	if a == nil {
		return
	}
	var want Intent
	if a.Showing != "" {
		want = Intent{Do: "activity", With: events.Body(`{"activity":` + events.String(a.Showing).String() + `}`)}
	}
	o.writeChange(n, &a.sent, want, "activity", 0)
}

// resendActivity covers an activity that has ended too, since the game may have missed that. a may be nil.
func (a *assignment) resendActivity() {
	if a != nil && a.Schedule != "" {
		a.sent = unknownIntent
	}
}
