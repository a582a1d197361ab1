package threat

import (
	"time"

	"github.com/throughline-engine/throughline/npcai"
)

// notes are what a mind remembers for the options of its brain. They sit behind a pointer, so that a mob
// that uses none pays for none. Each time is on the world's clock.
type notes struct {
	// Grace is when the grace after the spawn ends.
	Grace time.Duration `json:"grace,omitempty"`
	stateNotes
	fightNotes
}

// stateNotes are cleared at each change of state.
type stateNotes struct {
	Entered *time.Duration `json:"entered,omitempty"`
	// An evade or a retreat is heading for Goal, and ends at Until.
	Goal  *npcai.Vec    `json:"goal,omitempty"`
	Until time.Duration `json:"until,omitempty"`
}

// fightNotes are cleared when a fight ends.
type fightNotes struct {
	// AwayUntil is when Leash.Time runs out. It is zero within Leash.Area.
	AwayUntil time.Duration `json:"away_until,omitempty"`
	// StuckUntil is when Leash.Unreachable runs out. It is zero if no chase has failed since
	// the NPC's last blow.
	StuckUntil time.Duration `json:"stuck_until,omitempty"`
	// Blocked holds, for each entry that a chase has failed to reach, when to try it again.
	Blocked map[string]time.Duration `json:"blocked,omitempty"`
	// Hidden holds, for each stealthed entry, when it is dropped.
	Hidden map[string]time.Duration `json:"hidden,omitempty"`
	// Taunter is the target until TauntUntil.
	Taunter    string        `json:"taunter,omitempty"`
	TauntUntil time.Duration `json:"taunt_until,omitempty"`
	Retreated  bool          `json:"retreated,omitempty"`
}

var noNotes notes

// notes returns the mind's notes, for reading only.
func (m *mind) notes() *notes {
	if m.Notes == nil {
		return &noNotes
	}
	return m.Notes
}

// note returns the mind's notes for a change, and has them saved.
func (m *mind) note(n *npcai.NPC) *notes {
	if m.Notes == nil {
		m.Notes = &notes{}
	}
	n.Touch()
	return m.Notes
}

func setDeadline(deadlines *map[string]time.Duration, id string, at time.Duration) {
	if *deadlines == nil {
		*deadlines = map[string]time.Duration{}
	}
	(*deadlines)[id] = at
}
