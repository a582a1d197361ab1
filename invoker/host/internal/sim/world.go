package sim

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	maxPartitions = 4
	// settleLimit is how long a world may take to finish its work once the faults have stopped.
	settleLimit = 2 * time.Minute
)

// A world is one run of the simulation: NATS, the processes that hold partitions, a game and a model.
type world struct {
	*environment
	server *server
	// logs is nil unless the world is a cluster's.
	logs  *logStorage
	game  *game
	model *model
	order order

	// holders has the latest holder of each partition, or nil. alive also has those that they replaced.
	holders, alive []*holder
	// disks holds the copies of each partition.
	disks [maxPartitions][2]*disk
	// offline keeps processes from starting or waking, during a restore.
	offline   bool
	idleAfter time.Duration
	// maxMemory is so small in some runs that owners are evicted between one event and the next.
	maxMemory int
	// version is that of the content that processes start with, and playedVersion the highest that one has.
	version, playedVersion uint64

	saves []save
	// backup is nil unless the world is halted, or being halted.
	backup *haltingBackup
	// latestWall is the furthest that the calendar clock had got before it was last set.
	latestWall time.Time
	// messagesSent is the number of each sender's last message in the event stream.
	messagesSent map[sender]uint64
}

type sender struct {
	generation string
	partition  int
}

// Run simulates one world under faults, and returns how many of each kind took effect. It fails
// if a guarantee was broken. Unless trace is nil, it describes every operation there.
func Run(seed uint64, trace io.Writer) (Counts, error) {
	e := newEnvironment(seed, trace)
	err := e.simulate(func(*process) { newWorld(e).play() })
	if err != nil {
		err = fmt.Errorf("seed %d: %w", seed, err)
	}
	return e.counts, err
}

func newEnvironment(seed uint64, trace io.Writer) *environment {
	e := &environment{scheduler: scheduler{random: rand.New(rand.NewPCG(seed, 0)), trace: trace}, counts: Counts{}}
	e.network = e.newProcess("network")
	return e
}

// simulate runs threads until main has returned or the run has failed.
func (e *environment) simulate(main func(*process)) error {
	p := e.newProcess("operator")
	e.spawn(p, "main", func() {
		main(p)
		p.dead = true
	})
	e.run(p)
	return e.failure
}

func newWorld(e *environment) *world {
	w := &world{
		environment: e, model: newModel(e.failf), holders: make([]*holder, 1), messagesSent: map[sender]uint64{},
		maxMemory: 2 << 10 << (e.upTo(16*time.Second) / time.Second),
		idleAfter: time.Second + e.upTo(20*time.Second), version: 1, playedVersion: 1,
	}
	w.server = &server{
		environment: e, partitioned: e.oneIn(2), dedupeWindow: dedupeWindow, keepCommands: keepCommands,
		eventIDs: map[string]time.Time{}, eventStored: w.eventStored, commandStored: w.commandStored,
	}
	w.game = &game{process: e.newProcess("game"), server: w.server}
	if w.server.partitioned {
		// A small payload splits entries into pieces.
		w.logs, w.holders = newLogStorage(w.server, 256<<e.random.IntN(5)), make([]*holder, 1+e.random.IntN(maxPartitions))
		if e.oneIn(4) {
			w.logs.createUnrouted(len(w.holders))
			w.count(firstRelease)
		}
	}
	for index := range w.disks {
		w.disks[index] = [2]*disk{newDisk(), newDisk()}
	}
	return w
}

// play disturbs the world for a while, and then requires it to finish its work.
func (w *world) play() {
	w.tracef("cluster: %t, partitions: %d", w.logs != nil, len(w.holders))
	w.game.startTrees()
	for range 2 {
		w.spawn(w.game.process, "play", w.game.play)
	}
	w.spawn(w.network, "supervisor", w.supervise)
	w.disturb()

	w.tracef("the faults stop")
	w.game.quietUntil = never
	w.sleep(maxLateness)
	w.settle()
	// One more reward for each player, from new processes, shows that the last state was durable.
	for _, h := range w.alive {
		h.dead = true
	}
	for player := range players {
		w.game.send(w.game.newEvent(plain, player))
	}
	w.settle()
	w.sleep(3 * time.Second) // Anything that comes now is one too many.
	w.settle()
	w.checkErased()
}

func (w *world) settle() {
	for deadline := w.now + settleLimit; w.game.sending > 0 || w.model.unsettled() != nil; w.sleep(time.Second / 2) {
		if w.now > deadline {
			w.failf("the world has not settled: %v", w.model.unsettled())
		}
	}
}

// supervise starts a process for each partition whose holder has ended.
func (w *world) supervise() {
	vacant := func() int {
		return slices.IndexFunc(w.holders, func(h *holder) bool { return !w.offline && (h == nil || h.dead) })
	}
	for {
		w.await(func() bool { return vacant() >= 0 })
		w.startHolder(vacant())
		w.order.noteSkew(w.alive)
	}
}

// holds reports whether a holder is the latest of its partition.
func (w *world) holds(h *holder) bool { return slices.Contains(w.holders, h) }

func (w *world) slowestCursor() uint64 {
	cursor := uint64(math.MaxUint64)
	for _, h := range w.holders {
		if !h.playing() {
			return 0
		}
		cursor = min(cursor, h.store.Head().Cursor.Sequence)
	}
	return cursor
}

func (w *world) eventStored(e events.Event) {
	if w.model.eventStored(e); e.Name != backend.MessageBatch {
		return
	}
	batch, err := record.DecodeMessageBatch([]byte(e.Data))
	if err != nil {
		w.failf("a batch of messages cannot be read: %v", err)
	}
	w.order.batchStored(batch, w.wall())
	from := sender{batch.Generation, batch.Sender}
	if batch.First <= w.messagesSent[from] {
		w.count(duplicateMessage)
	}
	w.messagesSent[from] = max(w.messagesSent[from], batch.First+uint64(len(batch.Messages))-1)
}

func (w *world) commandStored(cmd events.Command) {
	if w.trace != nil {
		w.tracef("command %s: %s %s %s", cmd.ID, cmd.Owner, cmd.Name, cmd.Data)
	}
	if !w.checkOrder(cmd) {
		w.model.commandStored(cmd)
	}
}
