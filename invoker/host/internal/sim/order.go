package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// This file checks that a cluster keeps messages in order with deadlines and erasures.

const (
	// late is the command of a player whose timer has fired ahead of a gift from before its due time.
	late = "late"
	// invite passes from player to player, and the last starts a guest's tree.
	invite, guestTree = "invite", "guest"
)

var (
	deadlineChecked = newFault("gift checked against a deadline")
	erasure         = newFault("erasure with a message on its way")
)

// noteDeadline is called when a player's timer fires.
func noteDeadline(f nodes.Frame) {
	f.SetState(f.State().With("due", events.Int(int64(f.Clock()))).With("fired", events.Int(f.Now().UnixNano())))
}

// checkDeadline is called when a gift comes.
func checkDeadline(f nodes.Frame, e events.Event) {
	if e.Data.Get("at").Int() < f.State().Get("due").Int() {
		f.Emit(late, events.Data{"fired": f.State().Get("fired")})
	}
}

func passInvitation(f nodes.Frame, e events.Event) nodes.Status {
	guest, hops := e.Data.Get("guest"), e.Data.Get("hops").Int()
	if hops > 0 {
		f.Send(ownerOf(f.Rand().IntN(players)), invite, events.Data{"guest": guest, "hops": hops - 1})
	} else {
		f.Send(events.Owner(guest.Text()), events.TreeStart, events.Data{"tree": guestTree})
	}
	return nodes.Running
}

// An order knows when a cluster's partitions wait for each other's messages.
type order struct {
	// heardFrom holds the partitions of the latest generation that have put anything in the
	// stream, and since is when the last of them first did.
	generation string
	heardFrom  map[int]bool
	since      time.Time
	// skewed says that a machine has been so far behind the stream that it may have doubted its stamps.
	skewed bool
	// erased are the guests that must not exist, each with the generation that erased it.
	erased []erasedGuest
}

type erasedGuest struct {
	partition  int
	name       events.Owner
	generation string
}

func (o *order) batchStored(batch record.MessageBatch, at time.Time) {
	if batch.Generation != o.generation || o.heardFrom == nil {
		o.generation, o.heardFrom = batch.Generation, map[int]bool{}
	}
	if !o.heardFrom[batch.Sender] {
		o.heardFrom[batch.Sender], o.since = true, at
	}
}

func (o *order) noteSkew(holders []*holder) {
	o.skewed = o.skewed || slices.ContainsFunc(holders, func(h *holder) bool { return h.skew < -4*time.Second })
}

// clocksAgree reports whether all partitions have gone by the stream's clock throughout.
func (w *world) clocksAgree() bool { return w.latestWall.IsZero() && !w.order.skewed }

// orderedAt reports whether the clocks agree, and every partition had been heard from by a time.
func (w *world) orderedAt(t time.Time) bool {
	return w.clocksAgree() && len(w.holders) > 1 && len(w.order.heardFrom) == len(w.holders) && t.After(w.order.since)
}

// checkOrder looks at a command, and reports whether it is one that the model does not know.
func (w *world) checkOrder(cmd events.Command) (taken bool) {
	switch {
	case cmd.Name == late && w.orderedAt(time.Unix(0, cmd.Data.Get("fired").Int())):
		w.failf("a gift to %s has missed a deadline that its cause met", cmd.Owner)
	case cmd.Data.Get("kind").Text() == gift && w.model.tallies[playerOf(cmd.Owner)].bangs > 0 && w.orderedAt(cmd.At):
		w.count(deadlineChecked)
	}
	return cmd.Name == late || cmd.Tree == guestTree
}

// eraseGuest sets off a chain of messages that ends at a new guest, and erases the guest as soon
// as its partition has read the event that began the chain.
func eraseGuest(w *world, h *holder) {
	if !h.playing() || !w.model.begun() || !w.orderedAt(w.wall()) || w.server.reachable() != nil {
		return
	}
	guest := erasedGuest{generation: w.order.generation, partition: h.share.Index}
	for guest.name == "" || !h.share.Holds(guest.name) {
		guest.name = events.Owner("guest." + w.newID())
	}
	data := events.Body(fmt.Sprintf(`{"guest":%q,"hops":%d}`, guest.name, w.random.IntN(4)))
	if _, err := w.server.addEvent(events.Event{Owner: ownerOf(w.random.IntN(players)), Name: invite, Data: data}); err != nil {
		return
	}
	invited := w.wall()
	h.spawn(h.process, "erase", func() {
		client := h.driver.client
		for h.store.Head().Cursor.Time <= invited.UnixNano() {
			if h.sleep(time.Millisecond); client.CatchUpClock(h.ctx) != nil || !w.clocksAgree() {
				return
			}
		}
		if client.Erase(h.ctx, guest.name) == nil && client.AwaitErasure(h.ctx, guest.name) == nil && w.clocksAgree() {
			w.order.erased = append(w.order.erased, guest)
			w.count(erasure)
		}
	})
}

// checkErased is for a world that has settled.
func (w *world) checkErased() {
	for _, guest := range w.order.erased {
		if guest.generation != w.order.generation || len(w.holders) == 1 {
			continue // A restore may have brought it back.
		}
		h := w.holders[guest.partition]
		if saved, _ := h.store.Get(record.OwnerKey(guest.name)); saved != nil {
			w.failf("%s was erased, and a message has brought it back", guest.name)
		}
	}
}

// heldEvents returns the game's events that a saved world holds for a player, in order.
func heldEvents(world table, player int) (held []cause) {
	_ = world.walk(func(key string, value []byte) error {
		if !strings.HasPrefix(key, record.HeldPrefix+string(ownerOf(player))+"\x00") {
			return nil
		}
		var fields []any // They begin with the kind, the name and the data.
		err := msgpack.Unmarshal(value, &fields)
		if name, _ := fields[1].(string); slices.Contains([]string{plain, news, give, shout, light}, name) {
			held = append(held, causeOf(name, events.Body(fmt.Sprint(fields[2]))))
		}
		return err
	})
	return held
}
