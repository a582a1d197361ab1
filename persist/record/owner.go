package record

import "github.com/throughline-engine/throughline/events"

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

// EncodeOwner returns the value of an owner's key.
func EncodeOwner(o *Owner) []byte { return encode(func(w *writer) { w.owner(o) }) }

// DecodeOwner reverses [EncodeOwner].
func DecodeOwner(data []byte) (Owner, error) { return decode("owner", data, (*reader).owner) }

func (w *writer) owner(o *Owner) {
	// Optional fields that are empty at the end are left out.
	fields := 9
	if o.Presence.Server != "" {
		fields = 12
	} else if o.Migrated != 0 {
		fields = 10
	}
	w.array(fields)
	writeList(w, o.Vars, (*writer).variable)
	writeList(w, o.Trees, (*writer).tree)
	writeList(w, o.Finished, (*writer).finished)
	w.uint(o.Broadcast)
	w.int(o.Due)
	w.bool(o.Presence.Online)
	w.int(o.Presence.Since)
	w.int(o.Presence.Played)
	w.int(int64(o.Aside))
	if fields >= 10 {
		w.uint(o.Migrated)
	}
	if fields >= 12 {
		w.string(o.Presence.Server)
		w.bool(o.Presence.Parked)
	}
}

func (r *reader) owner() Owner {
	extra := r.fields(9)
	o := Owner{
		Vars:      readList(r, (*reader).variable),
		Trees:     readList(r, (*reader).tree),
		Finished:  readList(r, (*reader).finished),
		Broadcast: r.uint(),
		Due:       r.int(),
		Presence:  Presence{Online: r.bool(), Since: r.int(), Played: r.int()},
		Aside:     int(r.int()),
	}
	if extra > 0 {
		o.Migrated, extra = r.uint(), extra-1
	}
	if extra >= 2 {
		o.Presence.Server, o.Presence.Parked, extra = r.string(), r.bool(), extra-2
	}
	r.skip(extra)
	return o
}

func (w *writer) finished(f *Finished) {
	w.array(3)
	w.string(f.Tree)
	w.uint(f.Run)
	w.string(f.Result)
}

func (r *reader) finished() Finished {
	defer r.skip(r.fields(3))
	return Finished{Tree: r.string(), Run: r.uint(), Result: r.string()}
}

// A tree that keeps no events, as nearly all, is written without the fields for them.
const treeFields, keptFields = 9, 2

func (w *writer) tree(t *Tree) {
	keeps := len(t.Kept) > 0 || t.KeptFull
	if keeps {
		w.array(treeFields + keptFields)
	} else {
		w.array(treeFields)
	}
	w.string(t.Name)
	w.uint(t.Version)
	w.uint(t.Fingerprint)
	w.uint(t.Run)
	w.bytes(t.Random)
	writeList(w, t.Rewards, (*writer).variable)
	writeList(w, t.Nodes, (*writer).node)
	w.int(int64(t.Leaf))
	w.int(t.Since)
	if keeps {
		writeList(w, t.Kept, (*writer).keptEvent)
		w.bool(t.KeptFull)
	}
}

func (r *reader) tree() Tree {
	extra := r.fields(treeFields)
	t := Tree{
		Name:        r.string(),
		Version:     r.uint(),
		Fingerprint: r.uint(),
		Run:         r.uint(),
		Random:      r.bytes(),
		Rewards:     readList(r, (*reader).variable),
		Nodes:       readList(r, (*reader).node),
		Leaf:        int(r.int()),
		Since:       r.int(),
	}
	if extra >= keptFields {
		t.Kept, t.KeptFull, extra = readList(r, (*reader).keptEvent), r.bool(), extra-keptFields
	}
	r.skip(extra)
	return t
}

func (w *writer) node(n *Node) {
	w.array(10)
	w.string(n.ID)
	w.string(n.Kind)
	w.value(n.State)
	w.bool(n.Broadcast)
	writeList(w, n.Board, (*writer).variable)
	w.string(n.Request)
	w.int(n.Timer.Due)
	w.int(n.Timer.Since)
	w.int(n.Timer.Every)
	w.bool(n.Timer.Play)
}

func (r *reader) node() Node {
	defer r.skip(r.fields(10))
	return Node{
		ID:        r.string(),
		Kind:      r.string(),
		State:     r.value(),
		Broadcast: r.bool(),
		Board:     readList(r, (*reader).variable),
		Request:   r.string(),
		Timer:     Timer{Due: r.int(), Since: r.int(), Every: r.int(), Play: r.bool()},
	}
}
