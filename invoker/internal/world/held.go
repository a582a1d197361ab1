package world

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tidwall/btree"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/persist/record"
)

// An input is something that an owner must take as of a time. One that has to wait is saved.
type input struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // msgpack reads its tag

	Kind inputKind
	// These are the fields of an event.
	Name      string
	Data      events.Body
	From      events.Owner
	Broadcast bool
	Sequence  uint64
	ID        string
	// These are the fields of a [record.Message].
	Hops, Fan uint64
	Erased    events.Owner

	// at is the time on the clock, which is saved in the key.
	at int64
	// logged says that it is an event of the stream, whose outcomes the host keeps.
	logged bool
}

// An inputKind is saved, so the numbers must stay.
type inputKind uint8

const (
	// eventInput is an event, a message or a broadcast.
	eventInput inputKind = iota
	// timersInput has the owner take the timers that are due.
	timersInput
	// answersInput keeps later inputs back until the owner's last messages have been answered.
	answersInput
	// startInput marks when the owner began to listen for messages, so it hears no earlier one.
	startInput
	eraseInput
	repairInput
)

// fromOutside reports whether the game or an operator gave it. An owner takes those in the order given.
func (in *input) fromOutside() bool {
	return in.From == "" && (in.Kind == eventInput || in.Kind == eraseInput || in.Kind == repairInput)
}

func inputOf(e *events.Event, at int64) input {
	return input{Name: e.Name, Data: e.Data, From: e.From, Broadcast: e.Broadcast, Sequence: e.Sequence, ID: e.ID, at: at}
}

// A gate holds an owner at a time until the partitions have settled far enough. The zero gate is open.
type gate struct {
	at   int64
	kind gateKind
}

type gateKind uint8

const (
	// deadlineGate opens once they have settled up to its time, or nearly if deadlines crowd.
	deadlineGate gateKind = iota
	// eventGate opens once they have settled to within the tolerance of its time.
	eventGate
	// erasureGate opens only once they have settled up to its time.
	erasureGate
	gateKinds
)

// A waitingOwner is what is kept in memory of an owner that has inputs held.
type waitingOwner struct {
	gate gate
	// serial is that of its newest input.
	serial uint64
	// latest holds the time of each sender's last input, and of the game's under "".
	latest map[events.Owner]int64
	// due is the time of a timer for which a timersInput is held, or zero.
	due int64
	// started is the time of its startInput, or zero.
	started  int64
	erasures int
	// given and taken count its inputs from outside.
	given, taken int
}

// heldInputs are the saved queues of the owners that wait, each in order of time.
type heldInputs struct {
	env    *exec.Env
	owners map[events.Owner]*waitingOwner
	// gates list the owners at each kind of gate, as the timer index does by due times.
	gates [gateKinds]btree.Set[string]
}

func (h *heldInputs) open(keys *keyspace.Keyspace) error {
	h.owners = map[events.Owner]*waitingOwner{}
	return keys.Each(record.HeldPrefix, func(key string, value []byte) error {
		in, err := decodeInput(key, value)
		name, _, serial := record.ParseHeldKey(key)
		h.note(name, &in, serial)
		return err
	})
}

func decodeInput(key string, value []byte) (in input, err error) {
	if err = msgpack.Unmarshal(value, &in); err != nil {
		err = fmt.Errorf("decode held input: %w", err)
	}
	_, in.at, _ = record.ParseHeldKey(key)
	return in, err
}

// add saves an input in its owner's queue. One from the game goes behind all the others from there.
func (h *heldInputs) add(name events.Owner, in input) {
	var serial uint64
	if w := h.owners[name]; w != nil {
		if serial = w.serial + 1; in.From == "" && in.Kind != answersInput && in.Kind != startInput {
			in.at = max(in.at, w.latest[""])
		}
	}
	value, _ := msgpack.Marshal(&in) // it holds only numbers and strings
	h.env.Keys.Set(record.HeldKey(name, in.at, serial), value)
	if w := h.note(name, &in, serial); in.at < w.gate.at {
		h.setGate(name, gate{})
	}
}

// keepOrder must come before a message is added. A sender that has taken a late message sends as
// of an earlier time than before, so those that it sent first are moved up to stay ahead. To move
// the new one back instead would take it past deadlines and erasures that its cause came before.
func (h *heldInputs) keepOrder(name, from events.Owner, at int64) error {
	w := h.owners[name]
	if w == nil || from == "" || w.latest[from] <= at {
		return nil
	}
	last := record.HeldKey(name, w.latest[from]+1, 0)
	w.latest[from] = at
	for next := record.HeldKey(name, at+1, 0); ; {
		found, err := h.env.Keys.Scan(next, last, maxRelease)
		if err != nil || len(found) == 0 {
			return err
		}
		for _, c := range found {
			in, err := decodeInput(c.Key, c.Value)
			if err != nil {
				return err
			}
			if _, _, serial := record.ParseHeldKey(c.Key); in.From == from {
				h.env.Keys.Delete(c.Key)
				h.env.Keys.Set(record.HeldKey(name, at, serial), bytes.Clone(c.Value))
			}
			next = keyspace.After(c.Key)
		}
	}
}

func (h *heldInputs) note(name events.Owner, in *input, serial uint64) *waitingOwner {
	w := h.owners[name]
	if w == nil {
		w = &waitingOwner{latest: map[events.Owner]int64{}}
		h.owners[name] = w
		h.setGate(name, gate{})
	}
	w.serial, w.latest[in.From] = max(w.serial, serial), max(w.latest[in.From], in.at)
	if in.fromOutside() {
		w.given++
	}
	switch in.Kind {
	case startInput:
		w.started = in.at
	case eraseInput:
		w.erasures++
	default:
	}
	return w
}

// first returns an owner's earliest input and its key, which is empty if there is none.
func (h *heldInputs) first(name events.Owner) (key string, in input, _ error) {
	prefix := record.HeldPrefix + string(name) + "\x00"
	found, err := h.env.Keys.Scan(prefix, record.End(prefix), 1)
	if err != nil || len(found) == 0 {
		return "", in, err
	}
	in, err = decodeInput(found[0].Key, found[0].Value)
	return found[0].Key, in, err
}

// remove deletes an input that its owner has taken.
func (h *heldInputs) remove(name events.Owner, key string, in *input) {
	h.env.Keys.Delete(key)
	w := h.owners[name]
	if in.fromOutside() {
		w.taken++
	}
	switch in.Kind {
	case timersInput:
		w.due = 0
	case startInput:
		w.started = 0
	case eraseInput:
		w.erasures--
	default:
	}
}

func (h *heldInputs) setGate(name events.Owner, g gate) {
	w := h.owners[name]
	h.gates[w.gate.kind].Delete(record.TimerKey(w.gate.at, name))
	w.gate = g
	h.gates[g.kind].Insert(record.TimerKey(g.at, name))
}

// forget ends the wait of an owner whose queue is empty.
func (h *heldInputs) forget(name events.Owner) {
	g := h.owners[name].gate
	h.gates[g.kind].Delete(record.TimerKey(g.at, name))
	delete(h.owners, name)
}

// earliest returns the earliest gate for which match is true, and its owner. With none, it
// returns the end of time and "".
func (h *heldInputs) earliest(match func(gate) bool) (first gate, name events.Owner) {
	first.at = math.MaxInt64
	for kind := range gateKinds {
		if key, found := h.gates[kind].Min(); found {
			if at, owner := record.ParseTimerKey(key); at < first.at && match(gate{at, kind}) {
				first, name = gate{at, kind}, owner
			}
		}
	}
	return first, name
}

func anyGate(gate) bool { return true }

func (h *heldInputs) names() []events.Owner { return slices.Sorted(maps.Keys(h.owners)) }

// Waits reports whether an owner has any input held.
func (w *World) Waits(name events.Owner) bool { return w.held.owners[name] != nil }

// Taken returns a function that reports whether an owner has taken the events, repairs and
// erasures that are held for it at present. Later ones do not count.
func (w *World) Taken(name events.Owner) func() bool {
	waiting := w.held.owners[name]
	if waiting == nil {
		return func() bool { return true }
	}
	given := waiting.given
	return func() bool { return waiting.taken >= given }
}

// SettledTo returns the time on the clock up to which the partitions have settled.
func (w *World) SettledTo() int64 { return w.settler.Settled }
