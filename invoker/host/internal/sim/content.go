package sim

import (
	"crypto/sha512"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	worldName = events.DefaultWorld
	treeName  = "tally"
	players   = 5
)

// These are the kinds of cause for which a player is paid. The game sends the first five, each
// with an id. The last three are their effects, each with a number that its sender counts up.
const (
	plain = "plain"
	// news is a broadcast from the game.
	news = "news"
	// give has the player send a gift to another, shout has it broadcast an echo, and light starts a timer for a bang.
	give, shout, light = "give", "shout", "light"
	gift, echo, bang   = "gift", "echo", "bang"
	// begin is the start of the player's tree.
	begin = "begin"
)

func ownerOf(player int) events.Owner { return events.Owner("player." + strconv.Itoa(player)) }

// A cause is something that a player has counted.
type cause struct {
	kind string
	// number is the id of a game's event, or the number of an effect.
	number int64
	// peer is the other player of a give, a gift or an echo.
	peer int
}

func (c cause) String() string { return fmt.Sprintf("%s %d (peer %d)", c.kind, c.number, c.peer) }

func (c cause) data() events.Data { return events.Data{"number": c.number, "peer": c.peer} }

func causeOf(kind string, data events.Body) cause {
	return cause{kind: kind, number: data.Get("number").Int(), peer: int(data.Get("peer").Int())}
}

// extend returns the hash of a list of causes, given that of all but the last.
func extend(hash int64, c cause) int64 {
	const large = 1_000_003
	return int64((uint64(hash)*large + xxhash.Sum64String(c.kind) + uint64(c.number)*players + uint64(c.peer)) * large >> 12)
}

// content returns a version of the definitions. Each renames the only node, so a save that
// missed its migration would be set aside.
func content(version uint64) []nodes.Definition {
	definitions := []nodes.Definition{nodes.Tree(treeName, counter{counterID(version)}).Version(version)}
	definitions = append(definitions, nodes.Tree(guestTree, nodes.Await("stay", "never")))
	for from := uint64(1); from < version; from++ {
		definitions = append(definitions, nodes.Migrate(treeName, from, nodes.RenameNode(counterID(from), counterID(from+1))))
	}
	return definitions
}

func counterID(version uint64) string { return "counter" + strconv.FormatUint(version, 10) }

// A counter is a node that never ends. It pays one reward for each cause, which names the cause
// and carries the hash of all that the player has counted.
type counter struct{ id string }

func (n counter) Spec() nodes.Spec {
	return nodes.Spec{Kind: "counter", ID: n.id, Keeps: true, Effect: true, Events: []nodes.Subscription{
		{Name: plain}, {Name: give}, {Name: shout}, {Name: light}, {Name: gift, Message: true}, {Name: invite},
		{Name: news, Broadcast: true}, {Name: echo, Broadcast: true, Message: true},
	}}
}

func (counter) Init(f nodes.Frame) nodes.Status {
	return pay(f, cause{kind: begin, peer: playerOf(f.Owner())})
}

func (counter) HandleEvent(f nodes.Frame, e events.Event) nodes.Status {
	c, self := causeOf(e.Name, e.Data), playerOf(f.Owner())
	switch c.kind {
	case invite:
		return passInvitation(f, e)
	case gift:
		checkDeadline(f, e)
	case give:
		to := ownerOf(c.peer)
		data := cause{number: increment(f, string(to)), peer: self}.data()
		data["at"] = int64(f.Clock())
		f.Send(to, gift, data)
	case shout:
		f.Broadcast(echo, cause{number: increment(f, echo), peer: self}.data())
	case light:
		if increment(f, light) == f.State().Get(bang).Int()+1 {
			startFuse(f)
		}
	}
	return pay(f, c)
}

func (counter) Update(f nodes.Frame, _ time.Duration) nodes.Status {
	noteDeadline(f)
	number := increment(f, bang)
	if number < f.State().Get(light).Int() {
		startFuse(f)
	}
	return pay(f, cause{kind: bang, number: number})
}

func startFuse(f nodes.Frame) { f.After(time.Duration(1+f.Rand().IntN(1500)) * time.Millisecond) }

func increment(f nodes.Frame, field string) int64 {
	n := f.State().Get(field).Int() + 1
	f.SetState(f.State().With(field, events.Int(n)))
	return n
}

func pay(f nodes.Frame, c cause) nodes.Status {
	hash := extend(f.State().Get("hash").Int(), c)
	f.SetState(f.State().With("hash", events.Int(hash)))
	if playerOf(f.Owner())%2 == 0 {
		remember(f, hash)
	}
	data := fmt.Sprintf(`{"kind":%q,"number":%d,"peer":%d,"hash":%d}`, c.kind, c.number, c.peer, hash)
	f.Issue(events.Command{Name: events.RewardGrant, Data: events.Body(data)})
	return nodes.Running
}

// remember changes one of a player's many variables, so that the player soon grows too large for
// one key. The node keeps a digest of them, and fails if its pages and its run ever disagree.
func remember(f nodes.Frame, hash int64) {
	const variables = 24
	name := func(i int64) string { return "memory" + strconv.FormatInt(i, 10) }
	digest := func() events.Value {
		var sum uint64
		for i := range int64(variables) {
			sum = 31*sum + xxhash.Sum64String(f.Load(nodes.OwnerState, name(i)).Text())
		}
		return events.Int(int64(sum >> 1))
	}
	if saved := f.State().Get("memory"); !saved.IsNil() && !saved.Equal(digest()) {
		f.Abort(errors.New("the variables are not those that the run last saw"))
	}
	var value events.Value
	if hash%5 != 0 {
		value = events.String(fmt.Sprintf("%x", sha512.Sum512(strconv.AppendInt(nil, hash, 10))))
	}
	f.Store(nodes.OwnerState, name(hash%variables), value)
	f.SetState(f.State().With("memory", digest()))
}

func playerOf(o events.Owner) int {
	player, _ := strconv.Atoi(o.ID()) // Only ownerOf makes owners.
	return player
}

// savedOwner returns a player's record, which is empty if a saved world has none.
func savedOwner(world table, player int) (saved record.Owner) {
	_ = record.Owners(world.walk, func(name events.Owner, o *record.StoredOwner) error {
		if name == ownerOf(player) {
			saved = o.Owner
		}
		return nil
	})(func(string, []byte) error { return nil }) // the model misses an owner that cannot be read
	return saved
}

// savedHash returns the hash that a saved world has for a player, or zero if it has none.
func savedHash(world table, player int) int64 {
	for _, tree := range savedOwner(world, player).Trees {
		for _, node := range tree.Nodes {
			if hash := node.State.Get("hash").Int(); hash != 0 {
				return hash
			}
		}
	}
	return 0
}

// savedNews returns the game's broadcasts that a saved world has yet to offer to a player, oldest first.
func savedNews(world table, player int) (underWay []cause) {
	globals, _ := record.DecodeWorld(world.get(record.WorldKey))
	for number := savedOwner(world, player).Broadcast + 1; number <= globals.Broadcasts; number++ {
		if b, _ := record.DecodeBroadcast(world.get(record.BroadcastKey(number))); b.Name == news {
			underWay = append(underWay, causeOf(news, b.Data))
		}
	}
	return underWay
}
