package record

import (
	"errors"

	"github.com/throughline-engine/throughline/events"
)

// An Owner is everything saved for one owner. Its times, like all below it,
// are nanoseconds on the world's clock; see [World.Offset].
type Owner struct {
	Vars []Var `json:"vars,omitzero"`
	// Trees are the running instances, in the order in which they hear events.
	Trees []Tree `json:"trees,omitzero"`
	// Finished is sorted by tree.
	Finished []Finished `json:"finished,omitzero"`
	// Broadcast is the number of the last broadcast that the owner was offered.
	Broadcast uint64 `json:"broadcast,omitzero"`
	// Due is the time of the owner's key in the timer index, or zero for none.
	Due      int64    `json:"due,omitzero"`
	Presence Presence `json:"presence,omitzero"`
	// Aside counts the last of Trees, which are set aside and listed in that index.
	Aside int `json:"aside,omitzero"`
	// Migrated is the id of the list of versions that Vars have been migrated to, or zero
	// for none. See [VersionsKey].
	Migrated uint64 `json:"-"`
}

// Presence is the clock of an owner's play time.
type Presence struct {
	Online bool `json:"online,omitzero"`
	// Since is when the owner came online, and Played the play time before that.
	Since  int64 `json:"since,omitzero"`
	Played int64 `json:"played,omitzero"`
	// Server is the game server that the owner is online on, if it named one. Since is then on
	// that [Server]'s clock.
	Server string `json:"server,omitzero"`
	// Parked says that a timer waits for that clock to run again, and is not in the timer index.
	Parked bool `json:"parked,omitzero"`
}

// Finished is how a tree's latest finished run ended.
type Finished struct {
	Tree string `json:"tree"`
	Run  uint64 `json:"run,omitzero"`
	// Result is "success", "failure" or "interrupted".
	Result string `json:"result,omitzero"`
}

// A Tree is one running instance of a definition.
type Tree struct {
	Name string `json:"name"`
	// Version and Fingerprint are those of the definition that last ran it.
	Version     uint64 `json:"version,omitzero"`
	Fingerprint uint64 `json:"fingerprint,string"`
	// Run counts the owner's starts of this tree, from 1.
	Run uint64 `json:"run,omitzero"`
	// Random is the state of its PCG source, or empty before the first draw.
	Random []byte `json:"random,omitzero"`
	// Rewards counts, by node id, the rewards sent in this run.
	Rewards []Var `json:"rewards,omitzero"`
	// Nodes are the active nodes that have an id, parents first, led by the
	// root, whose id is empty. The others follow from the definition.
	Nodes []Node `json:"nodes,omitzero"`
	// Leaf indexes the first of Nodes that has no other inside it.
	Leaf int `json:"leaf,omitzero"`
	// Since is when a node was last entered.
	Since int64 `json:"since,omitzero"`
	// Kept are the events that came while it was set aside, oldest first. KeptFull says
	// that one found no room.
	Kept     []KeptEvent `json:"kept,omitzero"`
	KeptFull bool        `json:"kept_full,omitzero"`
	// Attempt is the run's part in its tree's funnel.
	Attempt Attempt `json:"-"`
}

// A KeptEvent waits for a tree that is set aside.
type KeptEvent struct {
	Name      string       `json:"name"`
	Data      events.Body  `json:"data,omitzero"`
	From      events.Owner `json:"from,omitzero"`
	Broadcast bool         `json:"broadcast,omitzero"`
	// At is when it came, on the world's clock.
	At int64 `json:"at"`
}

// A Node is an active node. Being active, it listens for whatever its
// definition subscribes to.
type Node struct {
	ID    string       `json:"id"`
	Kind  string       `json:"kind,omitzero"`
	State events.Value `json:"state,omitzero"`
	// Broadcast says that the node has a key in the listener index.
	Broadcast bool `json:"broadcast,omitzero"`
	// Board is the blackboard of the root or of a subtree.
	Board []Var `json:"board,omitzero"`
	// Request is the id of the command whose reply it awaits.
	Request string `json:"request,omitzero"`
	Timer   Timer  `json:"timer,omitzero"`
	// Age is how long the node had been active at its tree's Since. Formats 1 and 2 did not save it.
	Age int64 `json:"age,omitzero"`
}

// A Timer is a node's next update. The zero Timer is not running.
type Timer struct {
	Due   int64 `json:"due,omitzero"`
	Since int64 `json:"since,omitzero"`
	// Every is the interval of a timer that repeats.
	Every int64 `json:"every,omitzero"`
	// Play puts Due and Since on the owner's play time.
	Play bool `json:"play,omitzero"`
}

// IsAside reports whether the tree at an index of Trees is set aside.
func (o *Owner) IsAside(tree int) bool { return tree >= len(o.Trees)-o.Aside }

// EncodeOwner returns the value of the key of an owner that is saved whole.
func EncodeOwner(o *Owner) []byte { return encode(func(c *codec) { codeOwner(c, o) }) }

// DecodeOwner reverses [EncodeOwner], and reads any owner that [ReadArchive] gives. In a store a
// large owner has several keys, so read it there with [ReadOwner].
func DecodeOwner(data []byte) (o Owner, err error) {
	if isHead(data) {
		return o, errors.New("decode owner: it is split over several keys, so read it with ReadOwner or Owners")
	}
	err = decodeWith("owner", data, func(c *codec) { codeOwner(c, &o) })
	return o, err
}

// ownerFields is how many an Owner always has.
const ownerFields = 9

func codeOwner(c *codec, o *Owner) {
	// Optional fields that are empty at the end are left out.
	optional := 0
	if o.Presence.Server != "" {
		optional = 3
	} else if o.Migrated != 0 {
		optional = 1
	}
	extra := c.begin(ownerFields, optional)
	codeList(c, &o.Vars, codeVar)
	codeList(c, &o.Trees, codeTree)
	codeList(c, &o.Finished, codeFinished)
	c.uint64(&o.Broadcast)
	c.int64(&o.Due)
	c.bool(&o.Presence.Online)
	c.int64(&o.Presence.Since)
	c.int64(&o.Presence.Played)
	c.int(&o.Aside)
	if extra.take(1) {
		c.uint64(&o.Migrated)
	}
	if extra.take(2) {
		c.string(&o.Presence.Server)
		c.bool(&o.Presence.Parked)
	}
	c.end(extra)
}

func codeFinished(c *codec, f *Finished) {
	defer c.end(c.begin(3, 0))
	c.string(&f.Tree)
	c.uint64(&f.Run)
	c.string(&f.Result)
}

func codeTree(c *codec, t *Tree) {
	// Optional fields that are empty at the end are left out.
	optional := 0
	if !t.Attempt.empty() {
		optional = 3
	} else if len(t.Kept) > 0 || t.KeptFull {
		optional = 2
	}
	extra := c.begin(9, optional)
	c.string(&t.Name)
	c.uint64(&t.Version)
	c.uint64(&t.Fingerprint)
	c.uint64(&t.Run)
	c.bytes(&t.Random)
	codeList(c, &t.Rewards, codeVar)
	codeList(c, &t.Nodes, codeNode)
	c.int(&t.Leaf)
	c.int64(&t.Since)
	if extra.take(2) {
		codeList(c, &t.Kept, codeKeptEvent)
		c.bool(&t.KeptFull)
	}
	if extra.take(1) {
		codeAttempt(c, &t.Attempt)
	}
	c.end(extra)
}

func codeKeptEvent(c *codec, e *KeptEvent) {
	defer c.end(c.begin(5, 0))
	c.string(&e.Name)
	c.string((*string)(&e.Data))
	c.string((*string)(&e.From))
	c.bool(&e.Broadcast)
	c.int64(&e.At)
}

func codeNode(c *codec, n *Node) {
	optional := 0
	if n.Age != 0 {
		optional = 1
	}
	extra := c.begin(10, optional)
	c.string(&n.ID)
	c.string(&n.Kind)
	codeValue(c, &n.State)
	c.bool(&n.Broadcast)
	codeList(c, &n.Board, codeVar)
	c.string(&n.Request)
	c.int64(&n.Timer.Due)
	c.int64(&n.Timer.Since)
	c.int64(&n.Timer.Every)
	c.bool(&n.Timer.Play)
	if extra.take(1) {
		c.int64(&n.Age)
	}
	c.end(extra)
}
