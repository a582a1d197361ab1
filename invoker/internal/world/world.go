package world

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// Config is what an Invoker is given besides its definitions. The zero Config
// is an in-memory world that starts in 1970.
type Config struct {
	// Now is the calendar time to start at. A Source's own time wins if later.
	Now time.Time
	// Epoch goes into every command id. Give each run of a program its own, so
	// that no id is reused. The default is Now in milliseconds.
	Epoch uint64
	// Seed decides the random numbers of a new world. A saved one keeps its own.
	Seed uint64
	// Source holds the saved world. With one, the caller must also call
	// [World.Flush], [World.Work] and [World.Sent].
	Source Source
	// Logger gets faults as errors and, if it is enabled for debug, every node's
	// start and end. Nil logs nothing.
	Logger *slog.Logger
	// Trace, if set, is told of all that happens. It must not call the Invoker.
	Trace func(Trace)
}

// An Invoker runs trees for owners. It is not safe for concurrent use.
//
// Bad events and faulty content are never errors of its methods: they yield
// commands and log lines. An error means that the saved world could not be
// read, and the Invoker must then be dropped unflushed.
type World struct {
	catalog *catalog
	keys    keyspace
	world   record.World

	owners map[events.Owner]*owner
	// dirty are the owners whose records are out of date, and passing those that
	// were loaded only for a timer or a broadcast and leave at the next Flush.
	dirty, passing []*owner
	// broadcasts are under way, oldest first, and numbered without holes.
	broadcasts []record.Broadcast
	// audiences are the catalog's, with those of the other editions that have run here.
	audiences map[string][]string
	// servers are the play clocks of the game servers that have sent a heartbeat.
	servers map[string]playClock
	// timerFloor is a key before which the timer index is known to be empty.
	timerFloor string
	// eager counts the owners woken ahead of events in this batch.
	eager int

	// shapes are those that have been saved or read since the world was opened.
	shapes  map[edition]*shape
	history *history
	// asideFrom is the key from which saves set aside have yet to be tried again.
	asideFrom string
	// erased is the owner that Erase is deleting.
	erased events.Owner
	// onType is set by WatchTypes.
	onType func(exec.TypeUse)
	// onPatched is set during Migrate.
	onPatched func(patch.Result)

	// lodgers are the owners in memory that have a Resident, and turn the one
	// that thought last. returning are those still to be loaded after a start.
	lodgers   []*owner
	turn      int
	returning []events.Owner
	outgoing  []LiveMessage

	commands []events.Command
	// unsent are the ids of requests that have not reached the game, whose
	// timeouts therefore wait.
	unsent  map[string]struct{}
	mail    mailbox
	post    post
	verdict verdict
	// inner is where actors run, inside step.
	step, inner step

	logger *slog.Logger
	tracer func(Trace)
	// verbose says that someone wants to hear of more than faults.
	verbose bool
	// entered says that a call from outside is under way.
	entered bool
}

// New registers definitions, and refuses them with every fault that it finds,
// each under its node's path.
func New(definitions []nodes.Definition, cfg Config) (*World, error) {
	return NewPartition(definitions, record.Partition{}, cfg)
}

// NewPartition is New for one partition of a world. It must be given only that partition's
// events, and the message batches of all partitions.
func NewPartition(definitions []nodes.Definition, partition record.Partition, cfg Config) (*World, error) {
	cat, err := newCatalog(definitions)
	if err != nil {
		return nil, err
	}
	if cfg.Now.IsZero() {
		cfg.Now = time.Unix(0, 0)
	}
	if cfg.Now.Unix() < 0 || cfg.Now.Year() > 2150 {
		return nil, fmt.Errorf("start at %v: want a year from 1970 to 2150", cfg.Now)
	}
	if cfg.Epoch == 0 {
		cfg.Epoch = uint64(cfg.Now.UnixMilli())
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	inv := &World{
		catalog: cat,
		world:   record.World{Seed: cfg.Seed, Epoch: cfg.Epoch},
		logger:  cfg.Logger,
		tracer:  cfg.Trace,
		verbose: cfg.Trace != nil || cfg.Logger.Enabled(context.Background(), slog.LevelDebug),
	}
	inv.post.Partition = partition
	inv.step.prepare(inv)
	inv.inner.prepare(inv)
	if err := inv.open(keyspace{source: cfg.Source}, nil); err != nil {
		return nil, err
	}
	inv.SetTime(cfg.Now)
	for _, flaw := range cat.warnings {
		inv.logger.Warn("flaw in the definitions", "flaw", flaw)
	}
	return inv, nil
}

// open makes keys the world, or changes nothing. It reads no owner. A history is given
// only for keys that this Invoker wrote, which need no comparing with its definitions.
func (inv *World) open(keys keyspace, history *history) error {
	world, err := keys.world(inv.world)
	if err != nil {
		return err
	}
	broadcasts, err := keys.broadcasts()
	if err != nil {
		return err
	}
	servers, err := keys.servers()
	if err != nil {
		return err
	}
	returning, err := keys.listed(record.ResidentPrefix)
	if err != nil {
		return err
	}
	post, err := openPost(&keys, inv.post.Partition)
	if err != nil {
		return err
	}
	audiences, err := inv.catalog.audiencesWith(&keys)
	if err != nil {
		return err
	}
	if err := inv.catalog.noteRenames(&keys); err != nil {
		return err
	}
	if history == nil {
		if history, err = inv.catalog.openHistory(&keys); err != nil {
			return err
		}
	}
	// Ids must not go back with the world.
	if world.Epoch != inv.world.Epoch {
		world.Epoch, world.Counter = inv.world.Epoch, 0
	}
	world.Counter = max(world.Counter, inv.world.Counter)

	inv.keys, inv.world, inv.broadcasts, inv.post = keys, world, broadcasts, post
	inv.owners, inv.dirty, inv.passing = map[events.Owner]*owner{}, nil, nil
	inv.servers = servers
	inv.lodgers, inv.returning, inv.audiences = nil, returning, audiences
	inv.history = history
	inv.shapes, inv.asideFrom = map[edition]*shape{}, record.AsidePrefix
	inv.unsent = map[string]struct{}{}
	inv.timerFloor = record.TimerKey(0, "")
	return nil
}

// Now returns the Invoker's calendar time.
func (inv *World) Now() time.Time { return inv.calendar(inv.world.Clock) }

func (inv *World) calendar(clock int64) time.Time {
	return time.Unix(0, clock+inv.world.Offset).UTC()
}

// SetTime moves the clock to t, unless it is there or later already. It runs
// nothing: owners take their due timers before their next event, or in
// [World.Work].
func (inv *World) SetTime(t time.Time) {
	// Sub saturates where UnixNano would wrap, so no t can overflow a deadline.
	room := lastClock - max(inv.world.Clock, inv.world.Clock+inv.world.Offset)
	inv.world.Clock += max(0, min(int64(t.Sub(inv.Now())), room))
}

// Update moves the clock on by elapsed and runs all that has come due. A game
// pauses its stories by not calling it.
func (inv *World) Update(elapsed time.Duration) error {
	inv.SetTime(inv.Now().Add(elapsed))
	if err := inv.finishWork(); err != nil {
		return err
	}
	return inv.finishThinking()
}

// HandleEvent runs one event to its end, with the messages that it causes. An
// event that cannot be used changes nothing and yields event.rejected.
func (inv *World) HandleEvent(e events.Event) error {
	inv.SetTime(e.Time)
	if err := inv.runDueTimers(); err != nil {
		return err
	}
	if err := inv.route(&e); err != nil {
		return err
	}
	if err := inv.deliverMail(); err != nil {
		return err
	}
	if inv.keys.source == nil && len(inv.broadcasts) > 0 {
		return inv.finishWork()
	}
	return nil
}

func (inv *World) route(e *events.Event) error {
	inv.verdict.notes = inv.verdict.notes[:0]
	err := validate(e)
	if err == nil && e.Broadcast {
		err = inv.serverEvent(e)
	}
	if err != nil {
		inv.verdict.notes = append(inv.verdict.notes, note{result: exec.Rejected})
		if !e.Broadcast || inv.post.Holds(events.MainWorld) { // every partition reads a broadcast
			inv.reject(e, err)
		}
		return nil
	}
	if e.Broadcast {
		inv.announce(e, 0)
		return nil
	}
	o, err := inv.visit(e.Owner, staying)
	if err != nil {
		return err
	}
	inv.verdict.next = true
	inv.step.event(o, e, 0, inv.world.Clock)
	return nil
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

// Commands returns the commands sent since the last call or Flush, in order.
func (inv *World) Commands() []events.Command {
	commands := inv.commands
	inv.commands = nil
	return commands
}
