package sim

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/partition"
	"github.com/throughline-engine/throughline/persist/record"
)

var (
	liftedHalt  = newFault("halting backup, and a lift")
	folderMove  = newFault("halting backup, and a move to a folder")
	clusterMove = newFault("halting backup, and a move to a cluster")
)

// A haltingBackup is an operator's, from the halt until the move or the lift. Other disturbances go on meanwhile.
type haltingBackup struct {
	// saved is nil until every partition has halted and been saved.
	saved *save
	// losses is how many tails the streams had lost before the halt.
	losses int
}

func (w *world) losses() int { return w.counts[lostEvents] + w.counts[lostCommands] }

// haltWorld tries again after each failure, as an operator would.
func haltWorld(w *world, _ *holder) {
	if w.backup != nil || !w.model.begun() {
		return
	}
	b := &haltingBackup{losses: w.losses()}
	w.backup = b
	w.meanwhile("halt", func() {
		var keys table
		w.retry("halt", func() (err error) {
			keys, err = w.haltAndSave()
			return err
		})
		b.saved, w.model.halted = &save{keys: keys, tallies: w.model.saved(keys)}, true
		if halts := haltsIn(keys); len(halts) > 0 {
			w.model.halts = append(w.model.halts, haltPoint{event: halts[0].Event.Sequence, sent: w.model.sent})
		}
		if !slices.EqualFunc(b.saved.tallies[:], w.model.tallies[:], func(a, b tally) bool { return a.hash == b.hash }) {
			w.failf("a halting backup lacks something that has been paid")
		}
	})
}

func (w *world) retry(name string, try func() error) {
	for began := w.now; ; w.sleep(w.upTo(time.Second)) {
		err := try()
		if w.tracef("the %s ends: %v", name, err); err == nil {
			return
		}
		if w.now-began > 10*settleLimit {
			w.failf("the %s never succeeds: %v", name, err)
		}
	}
}

// ask runs work in the process that holds a partition, and waits a while for its answer.
func (w *world) ask(index int, work func(context.Context, partition.Client) error) (err error) {
	h, done := w.holders[index], false
	if !h.playing() {
		return errors.New("no process holds the partition")
	}
	ctx, cancel := context.WithCancel(h.ctx)
	defer cancel()
	h.spawn(h.process, "admin", func() { err, done = work(ctx, h.driver.client), true })
	if w.wait(10*time.Second, func() bool { return done || h.dead }); !done {
		return errTimeout
	}
	return err
}

func (w *world) haltAndSave() (table, error) {
	var sequence uint64
	err := w.ask(backend.Coordinator, func(ctx context.Context, c partition.Client) error {
		bus, err := w.server.connect(ctx, w.current.process)
		if err == nil {
			sequence, err = c.PublishHalt(ctx, bus)
		}
		return err
	})
	parts := make([]record.Walk, len(w.holders))
	for i := 0; i < len(parts) && err == nil; i++ {
		err = w.ask(i, func(ctx context.Context, c partition.Client) error {
			if _, err := c.AwaitHalt(ctx, sequence); err != nil {
				return err
			}
			keys, err := collect(record.WorldOf(func(visit record.Visit) error {
				_, err := c.Snapshot(ctx, visit)
				return err
			}))
			parts[i] = keys.walk
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	keys, err := merge(parts)
	if halts := haltsIn(keys); err != nil || len(halts) == 0 || halts.Check() != nil {
		w.failf("the partitions did not halt at one event: %v %v", halts, err)
	}
	return keys, nil
}

func haltsIn(keys table) (halts backend.Halts) {
	_ = keys.walk(halts.Visit) // A halt that cannot be read fails the check.
	return halts
}

// endHalt moves the halted world or lets it play on. The model excuses no event for either.
func (w *world) endHalt() {
	b := w.backup
	w.await(func() bool { return b.saved != nil })
	w.sleep(maxLateness) // A halt that landed after the lift would halt the world again.
	w.model.halted = false
	// A move would take the power loss for part of the restore.
	if w.oneIn(3) || w.losses() > b.losses {
		w.retry("lift", w.lift)
		w.count(liftedHalt)
	} else {
		w.move(*b.saved)
	}
	w.saves, w.backup = append(w.saves, *b.saved), nil
}

func (w *world) lift() error {
	var end events.Mark
	bus, err := w.server.connect(context.Background(), w.network)
	if err == nil {
		end, err = bus.MarkAt(context.Background(), math.MaxInt64)
	}
	for i := 0; i < len(w.holders) && err == nil; i++ {
		err = w.ask(i, func(ctx context.Context, c partition.Client) error { return c.Unhalt(ctx, end) })
	}
	return err
}

func (w *world) move(saved save) {
	saved.moved, w.offline = true, true
	defer func() { w.offline = false }()
	if w.logs != nil {
		restoreCluster(w, saved)
		return
	}
	for _, h := range w.alive {
		h.dead = true
	}
	if w.awaitFreshClock(); w.oneIn(2) {
		w.disks[0][0] = newDisk()
	}
	name := w.newID()
	w.disks[0][0].open(w.holders[0].process).load(name, saved.keys)
	w.model.moved(name)
	w.count(folderMove)
}

// moved notes that a halted world has been restored, which changes nothing that it is owed.
func (m *model) moved(name string) { m.loads[name], m.lastLoad = nil, name }

// A haltPoint is the sequence of a halt's event, and the number of commands that came before it.
type haltPoint struct {
	event uint64
	sent  int
}

// abandonLostCommands notes that the only store that could send the lost commands again is gone.
// If they include all that followed a halt, nothing shows that the world played on. Its backup may
// then read on from the halt, and count the later events in place of the rewards that are gone.
func (m *model) abandonLostCommands(held *stream[events.Event]) {
	lost := m.lostCommands
	m.lostCommands, m.sent = nil, m.sent-len(lost)
	first := slices.IndexFunc(m.halts, func(h haltPoint) bool { return h.sent >= m.sent })
	if len(lost) == 0 || first < 0 {
		return
	}
	halt := m.halts[first]
	for _, cmd := range lost[halt.sent-m.sent:] {
		if cmd.Name == events.RewardGrant {
			delete(m.counted[playerOf(cmd.Owner)], causeOf(cmd.Data.Get("kind").Text(), cmd.Data))
		}
	}
	clear(m.owed[:])
	for _, e := range held.after(halt.event) {
		m.eventStored(e.value)
	}
	for i := first; i < len(m.halts); i++ {
		m.halts[i].sent = m.sent
	}
}
