package record

import "github.com/throughline-engine/throughline/events"

// World is what is saved outside any owner.
type World struct {
	// Clock is the world's time in nanoseconds.
	Clock int64
	// Offset is Unix time less Clock. Loading a save moves it, which gives every
	// timer the time that it had left without rewriting any.
	Offset int64
	// Seed is where every instance's random source starts from.
	Seed uint64
	// Epoch and Counter make up the last id given out.
	Epoch, Counter uint64
	// Broadcasts is the number of the latest broadcast.
	Broadcasts uint64
	// Stepped is the part of Offset that comes from steps of the host's clock, and not from loads.
	Stepped int64
}

// A Broadcast has not yet been offered to all its listeners.
type Broadcast struct {
	Number uint64
	Name   string
	Data   events.Body
	// At is its time on the world's clock.
	At int64
	// From and Hops trace a broadcast that a tree made back to its cause.
	From events.Owner
	Hops uint64
	// Done is the last key of the listener index that it has passed.
	Done string
}

// EncodeWorld returns the value of [WorldKey].
func EncodeWorld(v World) []byte { return encode(func(w *writer) { w.world(v, "") }) }

// world leaves out the optional fields, the name and Stepped, if both are empty.
func (w *writer) world(v World, name events.World) {
	long := name != "" || v.Stepped != 0
	if long {
		w.array(worldFields + 2)
	} else {
		w.array(worldFields)
	}
	w.int(v.Clock)
	w.int(v.Offset)
	w.uint(v.Seed)
	w.uint(v.Epoch)
	w.uint(v.Counter)
	w.uint(v.Broadcasts)
	if long {
		w.string(string(name))
		w.int(v.Stepped)
	}
}

// DecodeWorld reverses [EncodeWorld].
func DecodeWorld(data []byte) (World, error) {
	return decode("world", data, func(r *reader) World {
		extra := r.fields(worldFields)
		v := World{
			Clock: r.int(), Offset: r.int(), Seed: r.uint(),
			Epoch: r.uint(), Counter: r.uint(), Broadcasts: r.uint(),
		}
		if extra >= 2 {
			r.skip(1) // the name
			v.Stepped, extra = r.int(), extra-2
		}
		r.skip(extra)
		return v
	})
}

// EncodeBroadcast returns the value of a broadcast's key.
func EncodeBroadcast(b *Broadcast) []byte {
	return encode(func(w *writer) {
		w.array(7)
		w.uint(b.Number)
		w.string(b.Name)
		w.string(string(b.Data))
		w.int(b.At)
		w.string(string(b.From))
		w.uint(b.Hops)
		w.string(b.Done)
	})
}

// DecodeBroadcast reverses [EncodeBroadcast].
func DecodeBroadcast(data []byte) (Broadcast, error) {
	return decode("broadcast", data, func(r *reader) Broadcast {
		defer r.skip(r.fields(7))
		return Broadcast{
			Number: r.uint(), Name: r.string(), Data: events.Body(r.string()), At: r.int(),
			From: events.Owner(r.string()), Hops: r.uint(), Done: r.string(),
		}
	})
}
