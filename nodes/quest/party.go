package quest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// maxPartySize lets one step pay a whole roster. Larger crowds share a [Goal].
const maxPartySize = 1000

// A Party gives the owners of one kind a roster of players, which the game keeps
// with party.join and party.leave. List it among the definitions, and give it
// quests with [Def.For].
type Party struct {
	// Kind is that of the owners, such as "party" or "guild".
	Kind string
	// MaxSize caps the roster, at 1 to 1000.
	MaxSize int
	// MinSize locks the quests of a smaller party, and fails them as "disbanded"
	// when a member's leaving makes it so.
	MinSize int
	// NoLateJoins turns new members away while a quest is active.
	NoLateJoins bool
}

// Define implements [nodes.Definition].
func (p Party) Define(r nodes.Registry) {
	reg := registryOf(r)
	if _, taken := reg.parties[p.Kind]; taken {
		r.Refuse(fmt.Errorf("party %q: two parties have this kind", p.Kind))
	}
	if p.MinSize < 0 || p.MaxSize < max(1, p.MinSize) || p.MaxSize > maxPartySize {
		r.Refuse(fmt.Errorf("party %q: has %d to %d members: want a MaxSize from 1 to %d, and a MinSize within it",
			p.Kind, p.MinSize, p.MaxSize, maxPartySize))
	}
	r.Refuse(checkKind(p.Kind))
	reg.parties[p.Kind] = p
}

// Members returns the roster of the party that c belongs to, in order of joining.
func Members(c nodes.Context) []events.Owner {
	var members []events.Owner
	for _, id := range roster(c) {
		members = append(members, member(id))
	}
	return members
}

func member(id events.Value) events.Owner { return events.Owner(playerKind + "." + id.Text()) }

func roster(c nodes.Context) []events.Value {
	return slices.Collect(c.Load(nodes.OwnerState, rosterVar).Items())
}

// party returns the rules of an event's owner, and the id of the player that it names.
func (reg *registry) party(e events.Event) (Party, events.Value, error) {
	p, known := reg.parties[e.Owner.Kind()]
	id := e.Data.Get("player")
	if id.Kind() == events.KindInt {
		id = events.String(id.String())
	}
	switch {
	case !known:
		return p, id, fmt.Errorf("a %s is not a party", e.Owner.Kind())
	case id.Kind() != events.KindString:
		return p, id, fmt.Errorf(`field "player": want an id, got %.64s`, id)
	}
	if err := member(id).Validate(); err != nil {
		return p, id, fmt.Errorf(`field "player": %w`, err)
	}
	return p, id, nil
}

func (reg *registry) join(s nodes.Scope, e events.Event) error {
	p, id, err := reg.party(e)
	ids := roster(s)
	switch {
	case err != nil || slices.ContainsFunc(ids, id.Equal):
		return err
	case len(ids) >= p.MaxSize:
		return fmt.Errorf("the party is full, at %d", p.MaxSize)
	case p.NoLateJoins && reg.active(s) > 0:
		return errors.New("the party is on a quest")
	}
	s.Store(nodes.OwnerState, rosterVar, events.List(append(ids, id)...))
	s.Send(member(id), membershipEvent, events.Data{"member": true})
	return nil
}

func (reg *registry) leave(s nodes.Scope, e events.Event) error {
	p, id, err := reg.party(e)
	ids := roster(s)
	if err != nil || !slices.ContainsFunc(ids, id.Equal) {
		return err
	}
	ids = slices.DeleteFunc(ids, id.Equal)
	s.Store(nodes.OwnerState, rosterVar, events.List(ids...))
	s.Send(member(id), membershipEvent, events.Data{"member": false})
	if len(ids) < p.MinSize {
		for _, q := range reg.mayRun(s) {
			stop(s, q, disbanded)
		}
	}
	return nil
}

// membershipEvent tells a player which rosters hold its id.
const membershipEvent = "party.membership"

func noteMembership(s nodes.Scope, e events.Event) error {
	if e.From == "" {
		return errors.New("only a party may send this event")
	}
	var entry events.Value
	if e.Data.Get("member").Bool() {
		entry = events.Bool(true)
	}
	parties := s.Load(nodes.OwnerState, partiesVar).With(string(e.From), entry)
	if parties.Len() == 0 {
		parties = events.Value{}
	}
	s.Store(nodes.OwnerState, partiesVar, parties)
	return nil
}

// leaveAllParties takes an owner that is being erased off every roster, and ends its own.
func leaveAllParties(s nodes.Scope) {
	for party := range s.Load(nodes.OwnerState, partiesVar).Fields() {
		s.Send(events.Owner(party), "party.leave", events.Data{"player": s.Owner().ID()})
	}
	for _, member := range Members(s) {
		s.Send(member, membershipEvent, events.Data{"member": false})
	}
}

func queryParty(s nodes.Scope) (any, error) {
	return map[string]events.Value{"members": events.List(roster(s)...)}, nil
}

// disbanded is the reason with which the quests of a party fail when it is too small.
const disbanded = "disbanded"
