package instruction

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

const (
	defaultInteractionRange = 10
	// maxPlayerBytes is more than any id takes, and bounds the size of the save.
	maxPlayerBytes = 1024
)

// An interaction is a compiled InteractionInstruction.
type interaction struct {
	steps []step
	reach float64
}

// A visit is one run of the InteractionInstruction, for one player.
type visit struct {
	player     *npcai.Entity
	interacted bool
	prompt     SetInteractable
}

func (c *Compiler) compileInteraction(in *Instruction, reach float64) {
	c.distance("InteractionRange", reach)
	c.inInteraction = true
	c.within("InteractionInstruction", in, func() {
		c.interaction = &interaction{[]step{c.instruction(*in)}, cmp.Or(reach, defaultInteractionRange)}
	})
	c.inInteraction, c.interactionFingerprint = false, c.takeFingerprint()
}

func (c *Compiler) needInteraction() {
	if !c.inInteraction {
		c.Refuse("", errors.New("belongs in the InteractionInstruction"))
	}
}

func (m *mind) noteInteraction(n *npcai.NPC, e npcai.Event) {
	if m.program.interaction == nil {
		return
	}
	if id := e.Data.Get("player").Text(); id == "" || len(id) > maxPlayerBytes {
		n.Scope().Report(fmt.Errorf(`interact with npc %q: its data needs the id of a "player"`, n.Name()))
	} else {
		m.noteUnseen(n, &m.editExtra().Interactions, id)
	}
}

// interact runs the InteractionInstruction for each player who has interacted, and then for each other one
// in reach.
func (t *Tick) interact(in *interaction) {
	near := t.Near(in.reach, npcai.Players)
	if x := t.mind.readExtra(); len(near)+len(x.Interactions)+len(x.Prompts) == 0 {
		return
	}
	x := t.mind.editExtra()
	interacted := x.Interactions
	for len(x.Interactions) > 0 && len(t.mind.Pending) == 0 {
		e := t.Entity(x.Interactions[0])
		if x.Interactions, t.steadyUntil = x.Interactions[1:], 0; e.Alive() {
			t.visit(in, e, true)
		}
	}
	prompted := 0
	for _, e := range near {
		if !slices.Contains(interacted, e.ID) {
			t.visit(in, e, false)
		}
		if x.Prompts[e.ID].Interactable {
			prompted++
		}
	}
	if prompted == len(x.Prompts) {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(x.Prompts)) {
		if e := t.Entity(id); !e.Alive() || t.Distance(e) > in.reach {
			t.prompt(id, SetInteractable{})
		}
	}
}

func (t *Tick) visit(in *interaction, player *npcai.Entity, interacted bool) {
	x, before := t.mind.Extra, t.findings
	x.visit = visit{player, interacted, x.Prompts[player.ID]}
	t.Match(player)
	t.evaluate(in.steps)
	if t.Distance(player) <= in.reach {
		t.prompt(player.ID, x.visit.prompt)
	}
	x.visit, t.findings, t.succeeded = visit{}, before, false
}

// prompt tells the game of a change in whether a player may interact.
func (t *Tick) prompt(player string, p SetInteractable) {
	x := t.mind.Extra
	if x.Prompts[player] == p {
		return
	}
	if p.Interactable {
		put(&x.Prompts, player, p)
	} else {
		delete(x.Prompts, player)
	}
	t.Do(npcai.Intent{Do: "interactable", Target: player, With: cmp.Or(t.mind.program.prompts[p], `{"on":false}`)})
}

// SetInteractable says whether the player for whom the InteractionInstruction is running may interact. The
// last to run for a player counts, and is sent when it changes.
type SetInteractable struct {
	Interactable bool
	// Hint is the game's name for the text of the prompt.
	Hint       string
	ShowPrompt bool
}

// NewSetInteractable prompts the player to interact.
func NewSetInteractable(hint string) *SetInteractable {
	return &SetInteractable{Interactable: true, Hint: hint, ShowPrompt: true}
}

func (a SetInteractable) CompileAction(c *Compiler) func(*Tick) bool {
	if c.needInteraction(); a.Interactable {
		c.prompts[a] = c.fields(events.Data{"on": true, "hint": a.Hint, "prompt": a.ShowPrompt})
	} else {
		a = SetInteractable{}
	}
	return func(t *Tick) bool { t.mind.Extra.visit.prompt = a; return true }
}

// CanInteract matches if the player for whom the InteractionInstruction is running has one of the Attitudes,
// and is within the NPC's ViewSector. A ViewSector of zero is all round.
type CanInteract struct {
	ViewSector float64
	Attitudes  []npcai.Attitude
}

// NewCanInteract lets in neutral, friendly and revered players.
func NewCanInteract() *CanInteract {
	return &CanInteract{Attitudes: []npcai.Attitude{npcai.Neutral, npcai.Friendly, npcai.Revered}}
}

func (s CanInteract) CompileSensor(c *Compiler) func(*Tick) bool {
	c.needInteraction()
	inView, welcome := ViewSector{s.ViewSector}.CompileFilter(c), Attitude{s.Attitudes}.CompileFilter(c)
	return func(t *Tick) bool {
		player := t.mind.Extra.visit.player
		return welcome(t, player) && inView(t, player)
	}
}

// HasInteracted matches for one think after [InteractEvent], for that event's player.
type HasInteracted struct{}

func (HasInteracted) CompileSensor(c *Compiler) func(*Tick) bool {
	c.needInteraction()
	return func(t *Tick) bool { return t.mind.Extra.visit.interacted }
}

// LockOnInteractionTarget puts the player for whom the InteractionInstruction is running in a slot.
type LockOnInteractionTarget struct{ TargetSlot Slot }

func (a LockOnInteractionTarget) CompileAction(c *Compiler) func(*Tick) bool {
	c.needInteraction()
	return func(t *Tick) bool { t.fillSlot(a.TargetSlot, t.mind.Extra.visit.player.ID); return true }
}
