package world

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/invoker/internal/trace"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// Config is what an Invoker is given besides its definitions. The zero Config is an in-memory
// world that starts in 1970.
type Config struct {
	// Now is the calendar time to start at. A Source's own time wins if later.
	Now time.Time
	// Epoch goes into every command id. Give each run of a program its own, so
	// that no id is reused. The default is Now in milliseconds.
	Epoch uint64
	// Seed decides the random numbers of a new world. A saved one keeps its own.
	Seed uint64
	// Source holds the saved world. With one, the caller must also call
	// Flush, Work and Sent.
	Source keyspace.Source
	// MaxOwnerBytes is about how much memory owners may take, or 256 MiB if it is zero. Past it,
	// the least recently used are read again from their records when next wanted. An owner stays
	// until its changes are flushed, and a zone for as long as it has NPCs. With no Source, the
	// records are in memory too, and are not counted.
	MaxOwnerBytes int
	// Logger gets faults as errors and, if it is enabled for debug, every node's
	// start and end. Nil logs nothing.
	Logger *slog.Logger
	// Trace, if set, is told of all that happens. It must not call the Invoker.
	Trace func(trace.Trace)
	// Parallel, if set, lends goroutines to the zones that may think at once. It must call work on one or
	// more, of which no more than most are of use, and return when all those calls have. The results are
	// the same as without it. Logger, Trace and Source may be called on those goroutines, one at a time.
	Parallel func(most int, work func())
}

// A World is the inside of an Invoker, which documents the methods that the two share.
type World struct {
	// SkipDeclarations admits events that do not fit their declarations, such as those that the explorer
	// makes up, and lets them set any world variable.
	SkipDeclarations bool

	// Globals are those in Env, and hold the clock.
	*state.Globals
	Env    *exec.Env
	Runner *exec.Runner
	// OnTaken, if set, is called when an owner has taken an event or a repair that was held.
	// Outcomes are then that event's.
	OnTaken func(owner events.Owner, sequence uint64) error
	// Index is nil until [World.KeepIndex].
	Index *Indexer

	// glanceAt is the time given to Glance, while that runs.
	glanceAt time.Time

	loader     loader
	scheduler  scheduler
	owners     ownerCache
	timers     timerIndex
	broadcasts broadcastQueue
	messages   messageQueue
	held       heldInputs
	sequencer  sequencer
	settler    settler
	presence   presenceTable
	residents  residentList
	refresher  refresher
	reviser    reviser
	shared     sharedTable

	// trial is nil until a repair is first tried on a copy.
	trial *World

	maxOwnerBytes int
	parallel      func(most int, work func())
}

// New registers definitions, and refuses them with every fault that it finds,
// each under its node's path.
func New(definitions []nodes.Definition, cfg Config) (*World, error) {
	return NewPartition(definitions, record.Partition{}, cfg)
}

// NewPartition is New for one partition of a world. It must be given only that partition's
// events, and the message batches of all partitions.
func NewPartition(definitions []nodes.Definition, partition record.Partition, cfg Config) (*World, error) {
	cat, err := catalog.New(definitions, exec.Builtins())
	if err != nil {
		return nil, err
	}
	return Open(cat, partition, cfg)
}

// Open is NewPartition for definitions that have been registered.
func Open(cat *catalog.Catalog, partition record.Partition, cfg Config) (*World, error) {
	if cfg.Now.IsZero() {
		cfg.Now = time.Unix(0, 0)
	}
	if cfg.Now.Unix() < 0 || cfg.Now.Year() > 2150 {
		return nil, fmt.Errorf("start at %v: want a year from 1970 to 2150", cfg.Now)
	}
	if cfg.MaxOwnerBytes < 0 {
		return nil, fmt.Errorf("MaxOwnerBytes is %d: want a size, or zero for the default", cfg.MaxOwnerBytes)
	}
	if cfg.Epoch == 0 {
		cfg.Epoch = uint64(cfg.Now.UnixMilli())
	}
	w := &World{maxOwnerBytes: cmp.Or(cfg.MaxOwnerBytes, defaultOwnerBytes), parallel: cfg.Parallel}
	w.Env = &exec.Env{
		Catalog: cat, Tracer: trace.NewTracer(cfg.Logger, cfg.Trace),
		Owners: &w.owners, Timers: &w.timers, Presence: &w.presence, Messages: &w.messages,
	}
	w.Globals = &w.Env.Globals
	w.Seed, w.Epoch = cfg.Seed, cfg.Epoch
	w.Runner = exec.NewRunner(w.Env)
	if err := w.open(&keyspace.Keyspace{Source: cfg.Source}, partition, nil); err != nil {
		return nil, err
	}
	w.SetTime(cfg.Now)
	for _, flaw := range cat.Warnings {
		w.Env.Tracer.Logger.Warn("flaw in the definitions", "flaw", flaw)
	}
	return w, nil
}

// open makes keys the world, or fails and changes nothing. It reads no owner. history is as
// for [patch.Open].
func (w *World) open(keys *keyspace.Keyspace, partition record.Partition, history *patch.History) error {
	env := w.Env
	globals, err := readGlobals(keys, env.Globals.World)
	if err != nil {
		return err
	}
	broadcasts := broadcastQueue{env: env}
	messages := messageQueue{env: env, broadcasts: &w.broadcasts, held: &w.held, settler: &w.settler, Partition: partition}
	held, settler := heldInputs{env: env}, settler{World: w}
	presence := presenceTable{env: env, broadcasts: &w.broadcasts, owners: &w.owners}
	residents := residentList{env: env, owners: &w.owners, turn: w.residents.turn}
	for _, read := range []func(*keyspace.Keyspace) error{broadcasts.open, presence.open, residents.open, messages.open, held.open, settler.open} {
		if err := read(keys); err != nil {
			return err
		}
	}
	table, shared, err := readShared(w, keys)
	if err != nil {
		return err
	}
	patcher, err := patch.Open(env.Catalog, keys, history, env.Tracer.Logger)
	if err != nil {
		return err
	}
	// Ids must not go back with the world.
	if globals.Epoch != env.Globals.Epoch {
		globals.Epoch, globals.Counter = env.Globals.Epoch, 0
	}
	globals.Counter = max(globals.Counter, env.Globals.Counter)

	env.Keys, env.Patcher, env.Globals.World, env.Outbox.Unsent = keys, patcher, globals, map[string]struct{}{}
	env.Funnels.Open(keys)
	w.broadcasts, w.messages, w.presence, w.residents = broadcasts, messages, presence, residents
	w.owners = ownerCache{env: env, loaded: map[events.Owner]*state.Owner{}}
	w.timers = timerIndex{env: env, owners: &w.owners, presence: &w.presence, floor: record.TimerKey(0, "")}
	w.loader, w.scheduler = loader{World: w}, scheduler{World: w, asideFrom: record.AsidePrefix}
	w.held, w.settler, w.trial = held, settler, nil
	w.sequencer, w.reviser = newSequencer(w), reviser{World: w}
	w.shared, env.Shared = table, shared
	w.shared.followPatches()
	return nil
}

// readGlobals returns fresh for a world that has never been saved.
func readGlobals(k *keyspace.Keyspace, fresh record.World) (record.World, error) {
	data, err := k.Get(record.WorldKey)
	if err != nil || data == nil {
		return fresh, err
	}
	return record.DecodeWorld(data)
}

func (w *World) HandleEvent(e events.Event) error {
	if err := w.scheduler.advance(e.Time); err != nil {
		return err
	}
	if err := w.scheduler.route(&e); err != nil {
		return err
	}
	if err := w.scheduler.deliverMessages(); err != nil {
		return err
	}
	return w.finishInMemory()
}

func validate(e *events.Event) error {
	if !e.Broadcast {
		if err := e.Owner.Validate(); err != nil {
			return err
		}
	}
	if err := events.ValidateName(e.Name); err != nil {
		return err
	}
	return e.Data.Validate()
}

// Outcomes returns what was made of the last event that HandleEvent or HandleRepair was given,
// in order. There are none if nobody was listening.
func (w *World) Outcomes() []exec.Outcome { return w.Runner.Outcomes.List() }

// DropRepeat sets Outcomes to those of an event that the host has dropped as a repeat.
func (w *World) DropRepeat() { w.Runner.Outcomes.Reset(exec.Repeated) }

// OutcomeID returns a hash of Outcomes. It costs next to nothing, so a host can keep it for
// every event, and the outcomes themselves only for a hash that is new.
func (w *World) OutcomeID() uint64 { return w.Runner.Outcomes.ID() }

// HandleMessageBatch takes messages that reached the event stream at the given time, from any
// partition, and delivers those that are new and for this one.
func (w *World) HandleMessageBatch(batch record.MessageBatch, at time.Time) error {
	q := &w.messages
	if !q.partitioned() || batch.Sender < 0 || batch.Sender >= q.Count {
		return nil
	}
	if err := w.scheduler.advance(at); err != nil {
		return err
	}
	read := &q.read[batch.Sender]
	if batch.First > *read+1 {
		// A host sends a batch only once the last is stored, so waiting would bring nothing.
		w.Env.Tracer.Logger.Error("the event stream has lost messages between owners", "partition", batch.Sender, "messages", batch.First-*read-1)
	}
	for i := range batch.Messages {
		number, m := batch.First+uint64(i), &batch.Messages[i]
		if number <= *read {
			continue
		}
		if batch.Sender == q.Index {
			q.readBack(number, m)
		}
		*read, q.unsaved = number, true
		if m.Name == reportName {
			w.settler.read(batch.Sender, m.Data, q.timeOf(m))
		} else if err := w.scheduler.deliverSaved(m); err != nil {
			return err
		}
	}
	return nil
}

// MessageNumbers returns the numbers of the last message that this partition has read back,
// and of the last that it has written. Those between are saved, for the host to publish.
func (w *World) MessageNumbers() (read, written uint64) {
	return w.messages.read[w.messages.Index], w.messages.written
}

func (w *World) Update(elapsed time.Duration) error {
	w.SetTime(w.Now().Add(elapsed))
	if err := w.scheduler.finishWork(); err != nil {
		return err
	}
	for {
		if next, err := w.Think(w.Now(), math.MaxInt); next.IsZero() || next.After(w.Now()) {
			return err
		}
	}
}

func (w *World) Work(limit int) (more bool, err error) {
	s := &w.scheduler
	if err := s.deliverRestored(); err != nil {
		return false, err
	}
	for limit > 0 {
		done := 0
		// Timers go first: one due before a broadcast may add a listener for it.
		for _, sweep := range []func(int) (int, error){s.sweepTimers, w.sequencer.sweep, s.resumeResidents, w.refresher.sweep, s.retryAside, s.sweepBroadcast, w.shared.sweep, w.reviser.sweep} {
			if done, err = sweep(limit); err != nil || done > 0 {
				break
			}
		}
		if err != nil || done == 0 {
			return false, err
		}
		limit -= done
	}
	return true, nil
}

func (w *World) NextDue() (time.Time, error) { return w.timers.nextDue() }

// Congested reports that so many broadcasts are under way that a host should call only Work
// until some have finished.
func (w *World) Congested() bool { return len(w.broadcasts.pending) >= maxBroadcasts }
