package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/partition"
)

// A Fault is a kind of thing that goes wrong, or that an operator does to a running world.
type Fault string

// Counts says how many faults of each kind took effect.
type Counts map[Fault]int

// Faults lists every kind.
var Faults []Fault

func newFault(name string) Fault {
	Faults = append(Faults, Fault(name))
	return Fault(name)
}

var (
	delay            = newFault("slow operation or late delivery")
	lostRequest      = newFault("lost request")
	lostAck          = newFault("lost acknowledgement")
	lateWrite        = newFault("write that lands late")
	failedCommit     = newFault("disk error")
	duplicateEvent   = newFault("duplicate event")
	duplicateMessage = newFault("duplicate message between partitions")

	crash                = newFault("crash")
	crashAtStart         = newFault("crash during start-up")
	shutdown             = newFault("clean shutdown")
	pause                = newFault("pause")
	wakeReplaced         = newFault("holder that wakes after its successor has taken over")
	failover             = newFault("failover")
	failoverFromSnapshot = newFault("failover to an empty store, from a snapshot")

	natsRestart  = newFault("NATS restart")
	lostEvents   = newFault("lost tail of the event stream")
	lostCommands = newFault("lost tail of the command stream")
	fullEvents   = newFault("full event stream")
	fullCommands = newFault("full command stream")
	clockStep    = newFault("clock step")

	passedOver   = newFault("partition that passes over the events of others")
	notRouted    = newFault("routed world whose stream cannot be made to route")
	firstRelease = newFault("cluster that a release without routing created")

	singleSave    = newFault("save")
	clusterSave   = newFault("save of a cluster")
	load          = newFault("load")
	folderRestore = newFault("restore of a folder")
	restore       = newFault("restore of a cluster")
	repartition   = newFault("restore to another number of partitions")
	patch         = newFault("patch with a migration")
	reload        = newFault("reload")
)

// operationFaults strike single operations. Each run picks odds for each, from these up to eight times as long.
var operationFaults = []struct {
	Fault
	odds int
}{{delay, 80}, {lostRequest, 40}, {lostAck, 12}, {lateWrite, 12}, {failedCommit, 100}, {duplicateEvent, 3}, {skewedClock, 2}}

// A disturbance is something that is done to the world from outside. It is given the holder that
// was last busy, and it counts its fault only if that takes effect. It may return before it is over.
type disturbance struct {
	weight int
	inject func(*world, *holder)
}

var disturbances = []disturbance{
	{6, crashHolder}, {2, shutDownHolder}, {5, pauseHolder}, {1, replaceHolder}, {1, patchContent}, {2, reloadContent},
	{2, restartNATS}, {4, losePower}, {1, fillEvents}, {2, fillCommands}, {2, stepClock},
	{4, saveWorld}, {2, loadSave}, {2, restoreSave}, {3, eraseGuest}, {1, fallQuiet}, {1, stayCalm},
	{2, hangDisk}, {3, cutLink}, {1, haltWorld},
}

const disturbancesPerRun = 36

// disturb injects a random mix of faults. Each run leaves some kinds out, since one kind can hide
// the effects of another.
func (w *world) disturb() {
	w.odds = map[Fault]int{}
	for _, f := range operationFaults {
		if !w.oneIn(4) {
			w.odds[f.Fault] = f.odds << w.random.IntN(4)
		}
	}
	var mix []disturbance
	for i, d := range disturbances {
		if i == 0 || !w.oneIn(4) {
			mix = append(mix, slices.Repeat([]disturbance{d}, d.weight)...)
		}
	}
	for range disturbancesPerRun {
		// Waiting for operations, and not for a time, puts faults where something is going on.
		until := w.operations + 1 + w.random.IntN((128*len(w.holders))>>w.random.IntN(3))
		var target *holder
		w.await(func() bool {
			at := slices.IndexFunc(w.alive, func(h *holder) bool { return h.process == w.busy && !h.dead })
			if at >= 0 {
				target = w.alive[at]
			}
			return w.operations >= until && at >= 0
		})
		mix[w.random.IntN(len(mix))].inject(w, target)
		if w.backup != nil && w.oneIn(3) {
			w.endHalt()
		}
	}
	if w.backup != nil {
		w.endHalt()
	}
	w.odds = nil
}

// meanwhile runs the rest of a disturbance while others begin.
func (w *world) meanwhile(name string, work func()) { w.spawn(w.network, name, work) }

func crashHolder(w *world, h *holder) {
	w.tracef("kills %s", h.name)
	if h.dead = true; h.reading {
		w.count(crash)
	} else {
		w.count(crashAtStart)
	}
}

func shutDownHolder(w *world, h *holder) {
	if !h.playing() {
		return
	}
	h.driver.Post(partition.Shutdown{})
	w.meanwhile("shutdown", func() {
		w.await(func() bool { return h.dead })
		if stop := h.driver.stop; stop != nil && stop.Err == nil && h.ctx.Err() == nil {
			w.count(shutdown)
		}
	})
}

// pauseHolder freezes a process. In a cluster its lease may run out meanwhile.
func pauseHolder(w *world, h *holder) {
	if h.paused {
		return
	}
	w.tracef("pauses %s", h.name)
	w.count(pause)
	h.paused = true
	w.meanwhile("pause", func() {
		if w.sleep(w.upTo(time.Second / 2)); !w.oneIn(4) {
			replaceHolder(w, h)
		}
		w.sleep(w.upTo(4 * time.Second))
		w.await(func() bool { return !w.offline })
		w.tracef("wakes %s", h.name)
		h.paused = false
		if index := h.share.Index; !h.dead && !w.holds(h) && index < len(w.holders) && w.holders[index].playing() {
			w.count(wakeReplaced)
		}
	})
}

// replaceHolder starts a successor while the holder is alive, as when a lease has run out.
func replaceHolder(w *world, h *holder) {
	if w.logs != nil && w.holds(h) && !w.offline {
		w.startHolder(h.share.Index)
		h.loseLease()
	}
}

// patchContent ships a new version, which each partition gets at its next start.
func patchContent(w *world, h *holder) {
	if w.version == w.playedVersion {
		w.version++
	}
	shutDownHolder(w, h)
}

// reloadContent gives a running partition the newest version, or else the same one from other files.
func reloadContent(w *world, h *holder) {
	if w.version == w.playedVersion && w.oneIn(2) {
		w.version++
	}
	h.exclusively("reload", func() error {
		version := w.version
		next := contentOf(version)
		next.Digest = w.newID()
		err := h.driver.client.Reload(h.ctx, next)
		if err == nil {
			w.playedVersion = max(w.playedVersion, version)
			w.count(reload)
		} else if errors.As(err, new(partition.RefusedError)) {
			w.failf("a reload was refused: %v", err)
		}
		return err
	})
}

func contentOf(version uint64) partition.Content {
	return partition.Content{Definitions: content(version), Digest: counterID(version)}
}

func restartNATS(w *world, _ *holder) {
	w.server.restart(w.upTo(time.Second))
	w.count(natsRestart)
}

// losePower takes some of what a single server has not synced. The game sends some lost events
// again. A cluster's streams are replicated, and losing those is beyond the guarantees.
func losePower(w *world, h *holder) {
	if w.logs != nil {
		return
	}
	s := w.server
	if lost := s.events.dropTail(w.random.IntN(s.events.unsynced(w.now) + 1)); len(lost) > 0 {
		w.count(lostEvents)
		for _, e := range lost {
			if w.model.eventLost(e); e.ID != "" && w.oneIn(2) {
				w.game.sendSoon(e)
			}
		}
	}
	var commands []events.Command
	for _, lost := range s.commands.dropTail(w.random.IntN(s.commands.unsynced(w.now) + 1)) {
		commands = append(commands, *lost.command)
	}
	if w.model.commandsLost(commands); len(commands) > 0 {
		w.count(lostCommands)
	}
	if restartNATS(w, h); w.oneIn(2) {
		crashHolder(w, h) // The server was on the same machine.
	}
}

func fillEvents(w *world, _ *holder)   { fill(w, &w.server.events, fullEvents) }
func fillCommands(w *world, _ *holder) { fill(w, &w.server.commands, fullCommands) }

// fill leaves a stream almost no room for a while.
func fill[T any](w *world, s *stream[T], f Fault) {
	if s.limit != 0 {
		return
	}
	s.limit, s.refused = len(s.messages)+1+w.random.IntN(3), false
	w.meanwhile("fill", func() {
		w.sleep(w.upTo(4 * time.Second))
		if s.limit = 0; s.refused {
			w.count(f)
		}
	})
}

// stepClock sets every calendar clock. The steps stay well within the dedupe window, since the
// server would otherwise forget the ids of events that are still being retried.
func stepClock(w *world, _ *holder) {
	if w.wall().After(w.latestWall) {
		w.latestWall = w.wall()
	}
	const limit = dedupeWindow / 5
	w.clockError = time.Duration(w.random.Int64N(int64(2*limit))) - limit
	w.tracef("the clocks are wrong by %v", w.clockError)
	w.count(clockStep)
}

// fallQuiet is no fault. It now and then lets enough time pass that the streams are trimmed and
// positions renewed.
func fallQuiet(w *world, _ *holder) {
	if w.now < dedupeWindow && w.oneIn(2) {
		w.game.quietUntil = w.now + dedupeWindow
		w.sleep(dedupeWindow - w.upTo(10*time.Second))
	}
}

// stayCalm is no fault either. It lets a connection last for long enough that the store begins to
// forget old entries, and then sets the clocks, which must not make any look older.
func stayCalm(w *world, h *holder) {
	odds := w.odds
	w.odds = nil
	w.sleep(repairWindow + w.upTo(repairWindow))
	stepClock(w, h)
	w.sleep(w.upTo(repairWindow))
	w.odds = odds
}
