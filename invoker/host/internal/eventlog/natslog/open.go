package natslog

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

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

const requestTimeout = 3 * time.Second

// A Cluster is an [eventlog.Cluster] on NATS.
type Cluster struct {
	eventlog.Cluster
	JetStream jetstream.JetStream
	// Replicas is how many copies NATS keeps of the log.
	Replicas int

	objects *objects
}

// Open checks the server, and creates the world's log stream and Object Store if they are missing.
// Objects pass through files in the folder scratch.
func Open(ctx context.Context, conn *nats.Conn, cfg streams.Config, scratch string, logger *slog.Logger) (*Cluster, error) {
	if err := streams.CheckServer(ctx, conn, cfg.Domain); err != nil {
		return nil, err
	}
	js, err := natsbus.JetStream(conn, cfg.Domain, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		return nil, err
	}
	world := cfg.World
	name := strings.ToUpper(string(world))
	r := &registers{js: js, prefix: string(world) + ".internal.log."}
	o := &objects{js: js, bucket: name + "_OBJECTS", scratch: scratch}
	c := &Cluster{JetStream: js, objects: o}

	r.stream, err = c.EnsureStream(ctx, name+"_LOG", Size{cfg.MaxLogBytes, "--max-log-bytes"}, func(replicas int) error {
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{
			Name: name + "_LOG", Subjects: []string{r.prefix + ">"}, Replicas: replicas, Discard: jetstream.DiscardNew,
			MaxBytes: cfg.MaxLogBytes,
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	o.stream, err = c.EnsureStream(ctx, "OBJ_"+o.bucket, Size{cfg.MaxObjectBytes, "--max-object-bytes"}, func(replicas int) error {
		_, err := js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: o.bucket, Replicas: replicas, MaxBytes: cfg.MaxObjectBytes})
		return err
	})
	if err != nil {
		return nil, err
	}
	if o.store, err = js.ObjectStore(ctx, o.bucket); err != nil {
		return nil, err
	}
	for _, s := range []jetstream.Stream{r.stream, o.stream} {
		if cfg := s.CachedInfo().Config; streams.FlawOf(cfg) != "" {
			return nil, fmt.Errorf("%w: stream %s %s", backend.ErrUnusable, cfg.Name, streams.FlawOf(cfg))
		}
	}
	c.Replicas = r.stream.CachedInfo().Config.Replicas
	c.Cluster = eventlog.Cluster{
		World: world, Registers: r, Objects: o, HasCommands: c.hasCommands,
		Clock: backend.SystemClock{}, NewID: func() string { return rand.Text()[:12] }, Logger: logger,
	}
	return c, nil
}

func (c *Cluster) hasCommands(ctx context.Context) (bool, error) {
	commands, err := c.JetStream.Stream(ctx, c.World.CommandStream())
	if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return false, fmt.Errorf("inspect command stream: %w", err)
	}
	return err == nil && commands.CachedInfo().State.LastSeq > 0, nil
}

// OpenBus opens the world's event and command streams, and replicates them as a cluster needs.
func (c *Cluster) OpenBus(ctx context.Context, cfg streams.Config) (*streams.Bus, error) {
	bus, err := streams.Open(ctx, c.JetStream.Conn(), cfg)
	for _, name := range []string{c.World.EventStream(), c.World.CommandStream()} {
		if err == nil {
			_, err = c.replicate(ctx, name)
		}
	}
	return bus, err
}

// A Size is the limit of a stream in bytes, or zero to leave it as it is, and the flag that sets it.
type Size struct {
	Bytes int64
	Flag  string
}

// EnsureStream creates a stream if it is missing, gives it its size, and replicates it as a cluster needs.
func (c *Cluster) EnsureStream(ctx context.Context, name string, size Size, create func(replicas int) error) (jetstream.Stream, error) {
	s, err := c.JetStream.Stream(ctx, name)
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		err = streams.Replicated(ctx, c.JetStream, create)
	case err == nil && size.Bytes > 0:
		err = c.resize(ctx, s.CachedInfo(), size)
	}
	if err != nil {
		return nil, fmt.Errorf("open stream %s: %w", name, streams.Refusal(err, size.Flag))
	}
	return c.replicate(ctx, name)
}

func (c *Cluster) resize(ctx context.Context, info *jetstream.StreamInfo, size Size) (err error) {
	switch cfg := info.Config; {
	case cfg.MaxBytes == size.Bytes:
	case info.State.Bytes > uint64(size.Bytes): //nolint:gosec // It is positive.
		// The server would drop the oldest messages, whatever the discard policy.
		err = fmt.Errorf("%w: it holds %d bytes, so raise %s", backend.ErrUnusable, info.State.Bytes, size.Flag)
	default:
		cfg.MaxBytes, cfg.Discard = size.Bytes, jetstream.DiscardNew
		_, err = c.JetStream.UpdateStream(ctx, cfg)
	}
	return err
}

// orFull adds what to change to the error of a write that a stream or the account had no room for.
func orFull(err error, flag string) error {
	const accountFull, storeFailed = 10002, 10077
	if streams.HasCode(err, accountFull, storeFailed) {
		return fmt.Errorf("%w: raise %s, or the account's max_file", err, flag)
	}
	return err
}

// replicate gives a stream as many replicas as NATS has room for, up to three. It has only the
// stream's leader answer reads, since the others may lag.
func (c *Cluster) replicate(ctx context.Context, name string) (jetstream.Stream, error) {
	s, err := c.JetStream.Stream(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("open stream %s: %w", name, err)
	}
	err = streams.Replicated(ctx, c.JetStream, func(replicas int) error {
		cfg := s.CachedInfo().Config
		if cfg.Replicas >= replicas && !cfg.AllowDirect {
			return nil
		}
		cfg.Replicas, cfg.AllowDirect = max(cfg.Replicas, replicas), false
		updated, err := c.JetStream.UpdateStream(ctx, cfg)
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
