package streams

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

const (
	requestTimeout = 5 * time.Second

	// minPayload is the largest body, with room for its envelope and headers.
	minPayload = events.MaxBodyBytes + 16<<10
)

// Config describes a world's streams.
type Config struct {
	World events.World
	// Domain is the JetStream domain, or empty for that of the connected server.
	Domain string
	natsbus.Limits
	// Partitioned says that several writers share the streams. Once they have, an Open
	// without it is refused.
	Partitioned bool
	// Partitions, unless it is zero, lets trimming pass the positions of any beyond that count.
	// A restore that is killed may leave those, and nobody renews them.
	Partitions int
	// AsFound leaves the window and the limits of streams that exist as they are.
	AsFound bool
	// Logger, unless it is nil, is told of a stream that is created with fewer replicas than were asked for.
	Logger *slog.Logger
}

func (c Config) markSubject(partition string) string {
	return string(c.World) + ".internal.mark." + partition
}

// eventSubjects are those on which the event stream listens.
func (c Config) eventSubjects() []string {
	return []string{string(c.World) + ".event.>", c.World.BroadcastSubject(">"), c.reservedPrefix() + ">"}
}

func (c Config) reservedPrefix() string { return string(c.World) + ".internal.event." }

func (c Config) reservedSubject(name string, owner events.Owner) string {
	return strings.TrimSuffix(c.reservedPrefix()+strings.TrimPrefix(name, backend.ReservedPrefix)+"."+string(owner), ".")
}

// A Bus is a [backend.Bus] on JetStream.
type Bus struct {
	cfg        Config
	conn       *nats.Conn
	js         jetstream.JetStream
	reconnects uint64
	// The handles' cached info is that of Open. Refreshing it would be a data
	// race, so present state comes from [Bus.info].
	events, commands jetstream.Stream
}

// Open checks the server and creates or updates the world's streams. Call it at
// start, and again after each reconnect or error.
func Open(ctx context.Context, conn *nats.Conn, cfg Config) (*Bus, error) {
	if err := cfg.World.Validate(); err != nil {
		return nil, unusable("%w", err)
	}
	b, err := newBus(ctx, conn, cfg)
	if err != nil {
		return nil, err
	}
	world := string(cfg.World)
	b.events, err = b.ensure(ctx, streamSpec{
		name:     cfg.World.EventStream(),
		subjects: cfg.eventSubjects(),
		dedupe:   cfg.DedupeWindow,
		maxBytes: cfg.MaxEventBytes,
		sizeFlag: "--max-event-bytes",
	})
	if err != nil {
		return nil, err
	}
	b.commands, err = b.ensure(ctx, streamSpec{
		name:     cfg.World.CommandStream(),
		subjects: []string{world + ".command.>", b.cfg.markSubject("*")},
		// The shortest allowed. The ids of commands link them and never
		// repeat, so remembering them would only cost the server memory.
		dedupe:   100 * time.Millisecond,
		maxBytes: cfg.MaxCommandBytes,
		sizeFlag: "--max-command-bytes",
		atomic:   true,
	})
	if err != nil {
		return nil, err
	}
	return b, nil
}

// CheckServer fails as Open would on a server that is too old, or lacks JetStream.
func CheckServer(ctx context.Context, conn *nats.Conn, domain string) error {
	_, err := newBus(ctx, conn, Config{Domain: domain})
	return err
}

func newBus(ctx context.Context, conn *nats.Conn, cfg Config) (*Bus, error) {
	js, err := natsbus.JetStream(conn, cfg.Domain, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		return nil, unusable("%w", err)
	}
	b := &Bus{cfg: cfg, conn: conn, js: js, reconnects: conn.Stats().Reconnects}
	return b, b.checkServer(ctx)
}

func (b *Bus) checkServer(ctx context.Context) error {
	version, payload := b.conn.ConnectedServerVersion(), b.conn.MaxPayload()
	if version == "" {
		return fmt.Errorf("open streams: %w", backend.ErrBroken)
	}
	if err := checkVersion("the server", version); err != nil {
		return err
	}
	if payload < minPayload {
		return unusable("the server's max_payload is %d bytes, and %d or more are needed", payload, minPayload)
	}
	_, err := b.js.AccountInfo(ctx)
	// A server that is shutting down stops answering for JetStream before it
	// drops its clients, so only its greeting proves that it has none.
	enabled, _ := b.conn.ConnectedServerJetStream()
	off := errors.Is(err, jetstream.ErrJetStreamNotEnabled) && !enabled && b.intact() == nil
	switch {
	case b.cfg.Domain != "" && errors.Is(err, jetstream.ErrJetStreamNotEnabled):
		return fmt.Errorf("nothing answers for the JetStream domain %q: check --js-domain, and the leaf node's link", b.cfg.Domain)
	case off || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return unusable("JetStream is not enabled on the server, or not for this account: enable it, see whether a full disk stopped it, or on a leaf node give --js-domain")
	case errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, context.DeadlineExceeded):
		return b.failed("reach JetStream, which may have no leader or have been stopped by a full disk", err)
	case err != nil:
		return b.failed("reach JetStream", err)
	}
	return nil
}

func (b *Bus) StreamIDs() (eventStream, commandStream int64) {
	return provenID(b.events.CachedInfo()), provenID(b.commands.CachedInfo())
}

// provenID returns the id by which a store knows a stream. One that is recreated from its own
// configuration has the original's metadata, but starts again at its first sequence. So the id in
// the metadata counts only once the stream has been trimmed. Until then the creation time stands
// in, and if an old server moves that, the stream still has the messages that prove it.
func provenID(info *jetstream.StreamInfo) int64 {
	if info.State.FirstSeq <= max(info.Config.FirstSeq, 1) {
		return info.Created.UnixNano()
	}
	return idOf(info)
}

func idOf(info *jetstream.StreamInfo) int64 {
	return events.StreamID(info.Config.Metadata, info.Created)
}

func (b *Bus) Bounds(ctx context.Context) (first, last uint64, err error) {
	return b.bounds(ctx, b.events, "inspect event stream")
}

func (b *Bus) CommandBounds(ctx context.Context) (first, last uint64, err error) {
	return b.bounds(ctx, b.commands, "inspect command stream")
}

func (b *Bus) bounds(ctx context.Context, s jetstream.Stream, action string) (first, last uint64, err error) {
	info, err := b.info(ctx, s)
	if err != nil {
		return 0, 0, b.failed(action, err)
	}
	return max(info.State.FirstSeq, 1), info.State.LastSeq, nil
}

// info returns the present state of a stream, if it is still the one opened.
func (b *Bus) info(ctx context.Context, s jetstream.Stream) (*jetstream.StreamInfo, error) {
	opened := s.CachedInfo()
	fresh, err := b.js.Stream(ctx, opened.Config.Name)
	if err != nil {
		return nil, err
	}
	if idOf(fresh.CachedInfo()) != idOf(opened) {
		return nil, fmt.Errorf("%w: stream %s was replaced", backend.ErrBroken, opened.Config.Name)
	}
	return fresh.CachedInfo(), nil
}

// intact fails unless the connection has been up ever since Open.
func (b *Bus) intact() error {
	if !b.conn.IsConnected() || b.conn.Stats().Reconnects != b.reconnects {
		return backend.ErrBroken
	}
	return nil
}

// whileIntact returns a context that also ends, with the cause backend.ErrBroken,
// when the connection does. The client itself would wait out its timeouts.
func (b *Bus) whileIntact(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	dropped := b.conn.StatusChanged(nats.RECONNECTING, nats.DISCONNECTED, nats.CLOSED)
	if err := b.intact(); err != nil {
		cancel(err)
	}
	go func() {
		defer b.conn.RemoveStatusListener(dropped)
		select {
		case <-dropped:
			cancel(backend.ErrBroken)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// try runs work until it ends or the connection does, and names the action in any error.
func (b *Bus) try(ctx context.Context, action string, work func(context.Context) error) error {
	ctx, cancel := b.whileIntact(ctx)
	defer cancel()
	if err := work(ctx); err != nil {
		return b.failed(action, cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

func (b *Bus) PublishReserved(ctx context.Context, name string, owner events.Owner, data []byte) (uint64, error) {
	ctx, cancel := b.whileIntact(ctx)
	defer cancel()
	ack, err := b.js.Publish(ctx, b.cfg.reservedSubject(name, owner), data)
	if err != nil {
		return 0, b.failed("publish "+strings.TrimPrefix(name, backend.ReservedPrefix), cmp.Or(context.Cause(ctx), err))
	}
	return ack.Sequence, nil
}

func unusable(format string, args ...any) error {
	return fmt.Errorf("%w: %w", backend.ErrUnusable, fmt.Errorf(format, args...))
}

// failed wraps the error of a request. The server does not answer a request
// that it forbids, so a silence is put down to the refusal that the connection
// heard, if it heard one.
func (b *Bus) failed(action string, err error) error {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, jetstream.ErrNoHeartbeat) {
		if refusal := b.conn.LastError(); errors.Is(refusal, nats.ErrPermissionViolation) {
			return unusable("%s: %w", action, refusal)
		}
	}
	return fmt.Errorf("%s: %w", action, err)
}

// HasCode reports whether JetStream refused a request with one of the codes.
func HasCode(err error, codes ...jetstream.ErrorCode) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, api.ErrorCode)
}
