package invoker

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
)

// An Invoker runs trees for owners. It is not safe for concurrent use.
//
// Bad events and faulty content are never errors of its methods: they yield commands and log
// lines. An error means that the saved world could not be read, and the Invoker must then be
// dropped unflushed.
//
// Content must not call the Invoker that is running it. Such a call changes nothing. It returns
// an error if the method has one, and otherwise faults the tree that made it. Now, Changed and
// the methods that only describe the definitions may be called from anywhere.
type Invoker world.World

// New registers definitions, and refuses them with every fault that it finds, each under its
// node's path.
func New(definitions []nodes.Definition, cfg Config) (*Invoker, error) {
	w, err := world.New(definitions, cfg)
	return (*Invoker)(w), err
}

func (inv *Invoker) world() *world.World { return (*world.World)(inv) }

// call runs do, unless it comes from content that the Invoker is running.
func (inv *Invoker) call(do func(*world.World) error) error {
	if err := inv.world().Enter(); err != nil {
		return err
	}
	defer inv.world().Leave()
	return do(inv.world())
}

// ask is call for a method with a result.
func ask[T any](inv *Invoker, do func(*world.World) (T, error)) (result T, err error) {
	err = inv.call(func(w *world.World) error {
		result, err = do(w)
		return err
	})
	return result, err
}

// must is ask for a method that has no error to return. Its panic faults the calling tree.
func must[T any](inv *Invoker, do func(*world.World) T) T {
	result, err := ask(inv, func(w *world.World) (T, error) { return do(w), nil })
	if err != nil {
		panic(err)
	}
	return result
}

// HandleEvent runs one event to its end, with the messages that it causes. An event that cannot
// be used changes nothing and yields event.rejected.
func (inv *Invoker) HandleEvent(e events.Event) error {
	return inv.call(func(w *world.World) error { return w.HandleEvent(e) })
}

// Commands returns the commands sent since the last call or Flush, in order.
func (inv *Invoker) Commands() []events.Command { return must(inv, (*world.World).Commands) }

// Now returns the Invoker's calendar time.
func (inv *Invoker) Now() time.Time { return inv.world().Now() }

// SetTime moves the clock to t, unless it is there or later already. It runs nothing: owners
// take their due timers before their next event, or in [Invoker.Work].
func (inv *Invoker) SetTime(t time.Time) {
	must(inv, func(w *world.World) (none struct{}) { w.SetTime(t); return none })
}

// Update moves the clock on by elapsed and runs all that has come due. A game pauses its
// stories by not calling it.
func (inv *Invoker) Update(elapsed time.Duration) error {
	return inv.call(func(w *world.World) error { return w.Update(elapsed) })
}

// NextDue returns when the earliest timer is due, or the zero time if none runs.
func (inv *Invoker) NextDue() (time.Time, error) { return ask(inv, (*world.World).NextDue) }

// Snapshot returns the whole world as checksummed bytes. It does not hold commands, so take
// those first.
func (inv *Invoker) Snapshot() ([]byte, error) { return ask(inv, (*world.World).Snapshot) }

// Restore replaces the world with a snapshot, or refuses it and changes nothing. Calendar time
// stays where it is, each timer gets the time that it had left, and no command id is used again.
func (inv *Invoker) Restore(snapshot []byte) error {
	return inv.call(func(w *world.World) error { return w.Restore(snapshot) })
}
