package playtest

import (
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
)

// An activeNode is one that the player is at or in.
type activeNode struct {
	exec.ActiveNode
	def      *catalog.Node
	inDialog bool
}

// view reports its failure as a fault, since only content can cause it.
func (s *Session) view() exec.View {
	view, err := s.world.View(s.player)
	if err != nil {
		s.fault(err)
	}
	return view
}

func (s *Session) active() (all []activeNode) {
	for _, n := range s.view().Nodes {
		t := s.world.Env.Catalog.ByName[n.Tree]
		all = append(all, activeNode{n, &t.Nodes[n.Index], isDialog(t)})
	}
	return all
}

// Awaited returns the events and broadcasts that the player's trees wait for, with the data that
// their filters spell out. One has an owner only if it is not for the player. Choices and replies
// are not among them.
func (s *Session) Awaited() (all []events.Event) {
	for _, n := range s.active() {
		if n.def.Kind == "line" {
			continue
		}
		for _, hint := range n.Awaited(n.def.Events) {
			data, err := hint.Data.Body()
			e := events.Event{Name: hint.Name, Data: data, Broadcast: hint.Broadcast}
			if hint.Owner != s.player {
				e.Owner = hint.Owner
			}
			if err == nil && e.Name != events.Reply && !slices.Contains(all, e) {
				all = append(all, e)
			}
		}
	}
	return all
}

// A Variable is one of the player's, or of the world's.
type Variable struct {
	Name string
	// Value is the default until the variable is Set.
	Value events.Value
	Set   bool
	World bool
}

// Variables returns those that the definitions list, and any others that the player has, by name.
func (s *Session) Variables() []Variable {
	saved, listed := s.view().Vars, s.world.Env.Catalog.Variables
	all := s.worldVariables(saved)
	for _, spec := range listed {
		all = append(all, variableOf(spec, saved))
	}
	for name, value := range saved.Fields() {
		if listed[name].Name == "" && !s.isWorldVariable(name) {
			all = append(all, Variable{Name: name, Value: value, Set: true})
		}
	}
	all = slices.DeleteFunc(all, func(v Variable) bool { return strings.HasPrefix(v.Name, "$") })
	slices.SortFunc(all, func(a, b Variable) int { return strings.Compare(a.Name, b.Name) })
	return all
}

func (s *Session) worldVariables(saved events.Value) (all []Variable) {
	specs := s.world.Env.Catalog.WorldVariables
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		all = append(all, variableOf(specs[name], saved))
	}
	return all
}

func variableOf(spec nodes.VarSpec, saved events.Value) Variable {
	v := Variable{Name: spec.Name, Value: saved.Get(spec.Name), World: spec.Place == nodes.WorldState}
	if v.Set = !v.Value.IsNil(); !v.Set {
		v.Value = spec.Initial
	}
	return v
}

func (s *Session) isWorldVariable(name string) bool {
	return s.world.Env.Catalog.WorldVariables[name].Name != ""
}

// Set changes a variable of the player or of the world: as the game would if it may, and otherwise
// as an operator would.
func (s *Session) Set(name string, value events.Value) error {
	switch {
	case s.world.Env.Catalog.Variables[name].GameSet:
		return s.send(s.player, events.StateSet, events.Data{name: value})
	case s.isWorldVariable(name):
		if err := s.changeWorld(name, value); err != nil {
			return err
		}
		return s.collect("change")
	}
	return s.repair(exec.Repair{Action: "set", Variable: name, Value: value, Reason: reason})
}

// Grant starts a quest whatever locks it, as an operator would. params may be nil.
func (s *Session) Grant(quest string, params events.Value) error {
	return s.repair(exec.Repair{Action: "grant", Tree: quest, Value: params, Reason: reason})
}

func (s *Session) repair(r exec.Repair) error {
	order, err := events.ValueOf(r)
	if err == nil {
		err = s.world.HandleRepair(events.Event{Owner: s.player, Data: events.Body(order.String())})
	}
	if err != nil {
		return err
	}
	return s.collect("repair")
}

// reason is what an operator's change is recorded with.
const reason = "a playtest"

func (s *Session) changeWorld(name string, value events.Value) error {
	change, err := s.world.CheckChange(world.Change{Action: world.SetVariable, Variable: name, Value: value, Reason: reason})
	if err != nil {
		return err
	}
	data, err := events.ValueOf(change)
	if err != nil {
		return err
	}
	return s.world.HandleChange(events.Event{Data: events.Body(data.String())})
}
