package npcai

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// This file is the quest's side of a claim. Its nodes give as hints the game's own events for the zone, so
// that even a tool which plays the quest gets its statuses from a real zone.

// maxAmbush bounds the bodies of one ambush.
const maxAmbush = 100

// A heldClaim is a claim as its holder keeps it.
type heldClaim struct {
	Zone  events.Owner `json:"zone"`
	NPC   string       `json:"npc"`
	Token string       `json:"token"`
}

// claimVar names the blackboard variable in which a granted claim is kept for the nodes below it.
func claimVar(npc string) string { return "$claim/" + npc }

func findClaim(f nodes.Frame, npc string) (held heldClaim, ok bool) {
	v := f.Load(nodes.RootBlackboard, claimVar(npc))
	return heldClaim{events.Owner(v.Get("zone").Text()), npc, v.Get("token").Text()}, !v.IsNil()
}

func needClaim(f nodes.Frame, npc string) heldClaim {
	held, ok := findClaim(f, npc)
	if !ok {
		f.Abort(fmt.Errorf("must run inside a Claim of %q", npc))
	}
	return held
}

// newToken uses the tree's own random source, which a restart does not change, so that a replay asks for the
// same bodies.
func newToken(f nodes.Frame) string { return strconv.FormatUint(f.Rand().Uint64(), 36) }

func (held heldClaim) send(f nodes.Frame, name string, data events.Data) {
	data["npc"], data["claim"] = held.NPC, held.Token
	f.Send(held.Zone, name, data)
}

// read returns a status of this claim, or nothing. The game cannot forge it, since it
// cannot set From.
func (held heldClaim) read(e events.Event) (status, about string) {
	if e.From != held.Zone || !e.Data.Is("claim", events.String(held.Token)) {
		return "", ""
	}
	return e.Data.Get("news").Text(), e.Data.Get("about").Text()
}

func (held heldClaim) hint(name, field, id string) nodes.Hint {
	return nodes.Hint{Owner: held.Zone, Name: name, Data: events.Data{field: id}}
}

func claimSpec(source nodes.Source, kind, id, npc string, errs ...error) nodes.Spec {
	return nodes.Spec{
		Kind: kind, ID: id, Keeps: true, Effect: true, Events: []nodes.Subscription{{Name: statusEvent, Message: true}},
		Err: errors.Join(append(errs, checkID(npc))...), Source: source,
	}
}

// Claim takes an NPC for a quest, in the zone whose bare id zone returns. It runs its
// child while the claim stands and ends as that does. However it ends, the NPC is freed.
//
// It fails if it is refused, as "busy" or "npc_absent", and if the claim is lost, as
// "npc_died", "npc_removed" or "zone_reset". The reason is given to [quest.Failure].
//
//go:noinline
func Claim(id, npc string, zone func(nodes.Context) string, child nodes.Node) nodes.Node {
	return claimNode{id, npc, zone, child, nodes.Caller()}
}

type claimNode struct {
	id, npc string
	zone    func(nodes.Context) string
	child   nodes.Node
	source  nodes.Source
}

var ownClaim nodes.NodeState[heldClaim]

func (c claimNode) Spec() nodes.Spec {
	var err error
	if c.zone == nil {
		err = errors.New("its function is nil")
	}
	s := claimSpec(c.source, "npc_claim", c.id, c.npc, err)
	s.Children = []nodes.Node{c.child}
	return s
}

func (c claimNode) Init(f nodes.Frame) nodes.Status {
	if f.Subject() != nil {
		f.Abort(errors.New("a brain cannot claim an NPC"))
	}
	held := heldClaim{events.Owner(ZoneKind + "." + c.zone(f)), c.npc, newToken(f)}
	if held.Zone.Validate() != nil {
		return quest.Failure(f, statusAbsent)
	}
	ownClaim.Set(f, held)
	held.send(f, claimEvent, events.Data{})
	return nodes.Running
}

func (claimNode) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	held := ownClaim.Get(f)
	switch status, about := held.read(e); {
	case status == "" || about != "":
		return nodes.Running
	case status != statusGranted:
		return quest.Failure(f, status)
	}
	f.Store(nodes.RootBlackboard, claimVar(held.NPC),
		events.Map(map[string]events.Value{"zone": events.String(string(held.Zone)), "token": events.String(held.Token)}))
	return f.Start(0)
}

func (claimNode) ChildDone(_ nodes.Frame, _ int, result nodes.Status) nodes.Status { return result }

// Exit releases even a claim that has had no answer, since a grant may be on its way.
func (claimNode) Exit(f nodes.Frame, _ nodes.Status) {
	held := ownClaim.Get(f)
	if held.Token == "" {
		return
	}
	if standing, _ := findClaim(f, held.NPC); standing == held {
		f.Store(nodes.RootBlackboard, claimVar(held.NPC), events.Value{})
	}
	held.send(f, releaseEvent, events.Data{})
}

func (claimNode) Hints(f nodes.Frame) []nodes.Hint {
	held := ownClaim.Get(f)
	return []nodes.Hint{held.hint(Died, "entity", held.NPC)}
}

// Walk sends a claimed NPC to a point, at a fraction of its top speed, and succeeds
// when it arrives. A fight only delays it. It fails as "npc_stuck" on move.failed.
//
//go:noinline
func Walk(id, npc string, to Vec, speed float64) nodes.Node {
	return walk{id, npc, to, speed, nodes.Caller()}
}

// A walk's state is the token of its walkOrder.
type walk struct {
	id, npc string
	to      Vec
	speed   float64
	source  nodes.Source
}

func (w walk) Spec() nodes.Spec {
	var err error
	if !(w.speed > 0 && w.speed <= MaxCoordinate) {
		err = fmt.Errorf("its speed is %g: want more than 0, up to %g", w.speed, MaxCoordinate)
	}
	return claimSpec(w.source, "npc_walk", w.id, w.npc, err, w.to.validate())
}

func (w walk) Init(f nodes.Frame) nodes.Status {
	held, token := needClaim(f, w.npc), newToken(f)
	f.SetState(events.String(token))
	held.send(f, directEvent, events.Data{"errand": walkOrder{token, w.to, w.speed}})
	return nodes.Running
}

func (w walk) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	switch status, about := needClaim(f, w.npc).read(e); {
	case about != f.State().Text():
		return nodes.Running
	case status == statusArrived:
		return nodes.Success
	default:
		return quest.Failure(f, status)
	}
}

func (w walk) Exit(f nodes.Frame, why nodes.Status) {
	if held, ok := findClaim(f, w.npc); ok && why == nodes.Interrupted {
		held.send(f, haltEvent, events.Data{"errand": f.State()})
	}
}

func (w walk) Hints(f nodes.Frame) []nodes.Hint {
	held := needClaim(f, w.npc)
	return []nodes.Hint{held.hint(Arrived, "npc", w.npc), held.hint(MoveFailed, "npc", w.npc)}
}

// Ambush asks the game for a body of a template at each point, up to 100, and
// succeeds when all have died or been despawned. They belong to the claim on npc,
// and the game is asked to remove them when that ends.
func Ambush(id, npc, template string, at ...Vec) nodes.Node {
	return ambush{id, npc, template, slices.Clone(at), nodes.Caller()}
}

type ambush struct {
	id, npc, template string
	at                []Vec
	source            nodes.Source
}

var ambushers nodes.NodeState[[]string]

func (a ambush) Spec() nodes.Spec {
	var err error
	if len(a.at) == 0 || len(a.at) > maxAmbush || a.template == "" || len(a.template) > maxIDBytes/2 {
		err = fmt.Errorf("wants 1 to %d points, and a template of 1 to %d bytes", maxAmbush, maxIDBytes/2)
	}
	for _, p := range a.at {
		err = cmp.Or(err, p.validate())
	}
	return claimSpec(a.source, "npc_ambush", a.id, a.npc, err)
}

func (a ambush) Init(f nodes.Frame) nodes.Status {
	held, token := needClaim(f, a.npc), newToken(f)
	ids := make([]string, len(a.at))
	for i, pos := range a.at {
		ids[i] = fmt.Sprintf("%s-%s-%d", a.template, token, i+1)
		held.send(f, summonEvent, events.Data{"id": ids[i], "template": a.template, "pos": pos})
	}
	ambushers.Set(f, ids)
	return nodes.Running
}

func (a ambush) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	status, about := needClaim(f, a.npc).read(e)
	if status != statusSummonedDied {
		return nodes.Running
	}
	left := slices.DeleteFunc(ambushers.Get(f), func(id string) bool { return id == about })
	if len(left) == 0 {
		return nodes.Success
	}
	ambushers.Set(f, left)
	return nodes.Running
}

func (a ambush) Hints(f nodes.Frame) []nodes.Hint {
	return []nodes.Hint{needClaim(f, a.npc).hint(Died, "entity", ambushers.Get(f)[0])}
}
