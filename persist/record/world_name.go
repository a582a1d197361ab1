package record

import "github.com/throughline-engine/throughline/events"

// worldFields are those that every [World] has. In a save or a backup, the world's name follows them.
const worldFields = 6

// Named returns a walk whose World record carries the world's name, for a save. [DecodeWorld]
// skips the name, so it does not outlast the first commit after a load.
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
			return visit(key, encode(func(w *writer) { w.world(v, name) }))
		})
	}
}

// WorldName returns the name in a value of [WorldKey], or "" if it has none.
func WorldName(value []byte) events.World {
	name, _ := decode("world", value, func(r *reader) string { // damage is for DecodeWorld to report
		extra := r.fields(worldFields)
		if extra < 1 {
			return ""
		}
		r.skip(worldFields)
		defer r.skip(extra - 1)
		return r.string()
	})
	return events.World(name)
}
