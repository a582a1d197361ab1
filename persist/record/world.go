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

// A Server is the play clock of one game server, which its players share.
type Server struct {
	// The clock showed Played at Since, and runs from then to Until. Those two are on the
	// world's clock.
	Played, Since, Until int64
}

// A namedWorld is the value of [WorldKey]. It has a name only in a save or a backup.
type namedWorld struct {
	World
	name events.World
}

// EncodeWorld returns the value of [WorldKey].
func EncodeWorld(v World) []byte {
	return encode(func(c *codec) { codeWorld(c, &namedWorld{World: v}) })
}

// DecodeWorld reverses [EncodeWorld].
func DecodeWorld(data []byte) (World, error) {
	w, err := decode("world", data, codeWorld)
	return w.World, err
}

// WorldName returns the name in a value of [WorldKey], or "" if it has none.
func WorldName(value []byte) events.World {
	w, _ := decode("world", value, codeWorld) // damage is for DecodeWorld to report
	return w.name
}

// Named returns a walk whose World record carries the world's name, for a save. [DecodeWorld]
// drops the name, so it does not outlast the first commit after a load.
func Named(name events.World, world Walk) Walk {
	return func(visit Visit) error {
		return world(func(key string, value []byte) error {
			if key != WorldKey {
				return visit(key, value)
			}
			v, err := DecodeWorld(value)
			if err != nil {
				return err
			}
			return visit(key, encode(func(c *codec) { codeWorld(c, &namedWorld{v, name}) }))
		})
	}
}

func codeWorld(c *codec, w *namedWorld) {
	optional := 0
	if w.name != "" || w.Stepped != 0 {
		optional = 2
	}
	extra := c.begin(6, optional)
	c.int64(&w.Clock)
	c.int64(&w.Offset)
	c.uint64(&w.Seed)
	c.uint64(&w.Epoch)
	c.uint64(&w.Counter)
	c.uint64(&w.Broadcasts)
	if extra.take(1) {
		c.string((*string)(&w.name))
	}
	if extra.take(1) {
		c.int64(&w.Stepped)
	}
	c.end(extra)
}

// EncodeBroadcast returns the value of a broadcast's key.
func EncodeBroadcast(b *Broadcast) []byte { return encode(func(c *codec) { codeBroadcast(c, b) }) }

// DecodeBroadcast reverses [EncodeBroadcast].
func DecodeBroadcast(data []byte) (Broadcast, error) { return decode("broadcast", data, codeBroadcast) }

func codeBroadcast(c *codec, b *Broadcast) {
	defer c.end(c.begin(7, 0))
	c.uint64(&b.Number)
	c.string(&b.Name)
	c.string((*string)(&b.Data))
	c.int64(&b.At)
	c.string((*string)(&b.From))
	c.uint64(&b.Hops)
	c.string(&b.Done)
}

// EncodeServer returns the value of a server's key.
func EncodeServer(s Server) []byte { return encode(func(c *codec) { codeServer(c, &s) }) }

// DecodeServer reverses [EncodeServer].
func DecodeServer(data []byte) (Server, error) { return decode("server", data, codeServer) }

func codeServer(c *codec, s *Server) {
	defer c.end(c.begin(3, 0))
	c.int64(&s.Played)
	c.int64(&s.Since)
	c.int64(&s.Until)
}
