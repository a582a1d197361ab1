package instruction

import "github.com/throughline-engine/throughline/npcai"

// extraState is the part of a mind that only some roles use. It is made at its first use, so that the NPCs of
// other roles do not pay for it.
type extraState struct {
	// Targets and Places are the slots, by name.
	Targets map[string]string    `json:"targets,omitempty"`
	Places  map[string]npcai.Vec `json:"places,omitempty"`
	// Leash replaces the NPC's home.
	Leash *npcai.Vec `json:"leash,omitempty"`
	// Attitudes are the overrides, by entity.
	Attitudes map[string]override `json:"attitudes,omitempty"`
	// Strike is the attack that the game has yet to finish.
	Strike strike `json:"strike,omitzero"`
	// Attackers, Victims and Interactions hold the ids from events that the instructions have yet to see.
	Attackers    []string `json:"attackers,omitempty"`
	Victims      []string `json:"victims,omitempty"`
	Interactions []string `json:"interactions,omitempty"`

	// These change without a Touch. A crash that loses them has an intent sent again.
	// Animations are those that the last think asked for, in order.
	Animations []PlayAnimation `json:"animations,omitempty"`
	// Prompts are what the game was last told of each player who may interact.
	Prompts map[string]SetInteractable `json:"prompts,omitempty"`

	// These last for one think.
	played []playedAnimation
	visit  visit
}

// noExtra is read in place of an extraState that has not been made. Nothing writes to it.
var noExtra extraState

func (m *mind) readExtra() *extraState {
	if m.Extra == nil {
		return &noExtra
	}
	return m.Extra
}

func (m *mind) editExtra() *extraState {
	if m.Extra == nil {
		m.Extra = &extraState{}
	}
	return m.Extra
}

// isEmpty reports whether there is nothing to save, so that a save does not show whether x was ever made.
func (x *extraState) isEmpty() bool {
	return x.Leash == nil && x.Strike == strike{} &&
		len(x.Targets)+len(x.Places)+len(x.Attitudes)+len(x.Attackers)+len(x.Victims)+len(x.Interactions)+len(x.Animations)+len(x.Prompts) == 0
}
