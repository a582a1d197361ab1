package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

const (
	// MaxPartitions stays within the atomic batches that a stream takes at once.
	MaxPartitions = 32

	requestTimeout = 3 * time.Second
	worldRegister  = "world"
	// restoreRegister is set once a restore has begun, and matters only while there is no world.
	restoreRegister = "restoring"
)

// A Cluster is one world's log, leases and objects. It outlasts reconnects, and is safe for
// concurrent use.
type Cluster struct {
	world events.World
	conn  *nats.Conn
	js    jetstream.JetStream
	// scratch is a folder for objects on their way in or out.
	scratch string
	logger  *slog.Logger

	stream, objectStream jetstream.Stream
	leases               jetstream.KeyValue
	objects              jetstream.ObjectStore
}

// A Generation is the life of a world between two restores.
type Generation struct {
	Name       string `json:"name"`
	Partitions int    `json:"partitions"`
}

// NewGeneration returns one that has never been.
func NewGeneration(partitions int) Generation { return Generation{rand.Text()[:12], partitions} }

// Open makes what is missing of a world's log, leases and objects.
func Open(ctx context.Context, conn *nats.Conn, world events.World, scratch string, logger *slog.Logger) (*Cluster, error) {
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		return nil, fmt.Errorf("open JetStream: %w", err)
	}
	c := &Cluster{world: world, conn: conn, js: js, scratch: scratch, logger: logger}
	name := strings.ToUpper(string(world))
	log, leases, objects := name+"_LOG", name+"_LEASES", name+"_OBJECTS"

	c.stream, err = c.ensure(ctx, log, func(replicas int) error {
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{
			Name: log, Subjects: []string{c.subject(">")}, Replicas: replicas, Discard: jetstream.DiscardNew,
		})
		return err
	})
	if err == nil {
		_, err = c.ensure(ctx, "KV_"+leases, func(replicas int) error {
			_, err := js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: leases, TTL: leaseTime, Replicas: replicas})
			return err
		})
	}
	if err == nil {
		c.objectStream, err = c.ensure(ctx, "OBJ_"+objects, func(replicas int) error {
			_, err := js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: objects, Replicas: replicas})
			return err
		})
	}
	if err == nil {
		c.leases, err = js.KeyValue(ctx, leases)
	}
	if err == nil {
		c.objects, err = js.ObjectStore(ctx, objects)
	}
	if err != nil {
		return nil, err
	}
	for _, s := range []jetstream.Stream{c.stream, c.objectStream} {
		if cfg := s.CachedInfo().Config; streams.FlawOf(cfg) != "" {
			return nil, fmt.Errorf("%w: stream %s %s", backend.ErrUnusable, cfg.Name, streams.FlawOf(cfg))
		}
	}
	return c, nil
}

func (c *Cluster) ensure(ctx context.Context, name string, create func(replicas int) error) (jetstream.Stream, error) {
	_, err := c.js.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		err = streams.Replicated(c.conn, create)
	}
	if err != nil {
		return nil, fmt.Errorf("open stream %s: %w", name, err)
	}
	return c.Harden(ctx, name)
}

// Harden gives a stream the replicas that the cluster has room for, and has only its leader
// answer reads, since the others may lag.
func (c *Cluster) Harden(ctx context.Context, name string) (jetstream.Stream, error) {
	s, err := c.js.Stream(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("open stream %s: %w", name, err)
	}
	err = streams.Replicated(c.conn, func(replicas int) error {
		cfg := s.CachedInfo().Config
		if cfg.Replicas >= replicas && !cfg.AllowDirect {
			return nil
		}
		cfg.Replicas, cfg.AllowDirect = max(cfg.Replicas, replicas), false
		updated, err := c.js.UpdateStream(ctx, cfg)
		if err == nil {
			s = updated
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("replicate stream %s: %w", name, err)
	}
	return s, nil
}

// Replicas returns how many the log has.
func (c *Cluster) Replicas() int { return c.stream.CachedInfo().Config.Replicas }

func (c *Cluster) subject(key string) string { return string(c.world) + ".internal.log." + key }

// Generation returns the present one, which has no name if the cluster holds no world.
func (c *Cluster) Generation(ctx context.Context) (Generation, error) {
	g, _, err := read[Generation](ctx, c, worldRegister)
	return g, err
}

// Join returns the present generation, which it founds if there is none. It refuses another
// count of partitions.
func (c *Cluster) Join(ctx context.Context, partitions int) (Generation, error) {
	// Asked first: commands that a process founding the world beside us sends come after it.
	commands, err := c.js.Stream(ctx, c.world.CommandStream())
	if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return Generation{}, fmt.Errorf("inspect command stream: %w", err)
	}
	restoring, err := c.last(ctx, restoreRegister)
	if err != nil {
		return Generation{}, err
	}
	g, err := c.Generation(ctx)
	switch {
	case err != nil:
	case g.Name == "" && restoring.Sequence != 0:
		err = fmt.Errorf("%w: a restore of the world %q has not finished: wait for it, or run it again", backend.ErrUnusable, c.world)
	case g.Name == "" && commands != nil && commands.CachedInfo().State.LastSeq > 0:
		err = fmt.Errorf("%w: the world %q has been played, and the cluster holds none of it: restore a backup with --partitions",
			backend.ErrUnusable, c.world)
	case g.Name == "":
		g = NewGeneration(partitions)
		if err = write(ctx, c, worldRegister, 0, g); errors.Is(err, errConflict) {
			return c.Join(ctx, partitions)
		}
	case g.Partitions != partitions:
		err = fmt.Errorf("%w: the world %q has %d partitions, not %d: to change that, restore a backup",
			backend.ErrUnusable, c.world, g.Partitions, partitions)
	}
	return g, err
}

// MarkRestoring keeps Join from founding an empty world in place of one that is being restored.
// undo takes that back, unless an earlier restore had done the same.
func (c *Cluster) MarkRestoring(ctx context.Context) (undo func() error, _ error) {
	if marked, err := c.last(ctx, restoreRegister); err != nil || marked.Sequence != 0 {
		return func() error { return nil }, err
	}
	return func() error { return c.purge(ctx, restoreRegister, 0) }, write(ctx, c, restoreRegister, 0, true)
}

// Succeed makes next the present generation in one step, unless was no longer is, and then
// deletes what was left of that one.
func (c *Cluster) Succeed(ctx context.Context, was, next Generation) error {
	present, sequence, err := read[Generation](ctx, c, worldRegister)
	if err == nil && present != was {
		err = errors.New("replace world: it has just been replaced by someone else")
	}
	if err == nil {
		err = write(ctx, c, worldRegister, sequence, next)
	}
	if err != nil {
		return err
	}
	for p := range was.Partitions {
		if err := c.Log(was, p).delete(ctx); err != nil {
			c.logger.Warn("the former world is left for a later sweep", "error", err)
		}
	}
	return nil
}
