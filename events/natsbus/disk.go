package natsbus

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
)

// smallestLimit keeps a limit from reaching zero, which would mean none.
const smallestLimit = 1 << 20

// A diskUse is the server's account of its disk. It allows itself three quarters of what its
// streams hold and what was free at its start, and it reserves each stream's limit out of that.
type diskUse struct{ allowed, held, reserved int64 }

func (d diskUse) spare() int64 { return d.allowed - d.held }

func (s *Server) diskUse() (diskUse, error) {
	info, err := s.nats.Jsz(nil)
	if err != nil {
		return diskUse{}, fmt.Errorf("measure the disk: %w", err)
	}
	return diskUse{allowed: info.Config.MaxStore, held: int64(info.Store), reserved: int64(info.ReservedStore)}, nil //nolint:gosec // sizes of files
}

// Fit returns limits that the server's disk has room for, or says which it has none for. With
// FitDisk, events may take half of what the server has to spare, and the rest is for commands.
func (s *Server) Fit(ctx context.Context, limits Limits) (Limits, error) {
	disk, err := s.diskUse()
	if err != nil {
		return limits, err
	}
	asked := limits.MaxEventBytes
	if limits.FitDisk {
		most := max((disk.spare()-limits.MaxCommandBytes)/2, smallestLimit)
		err := s.withStream(ctx, s.world.EventStream(), func(_ jetstream.JetStream, info *jetstream.StreamInfo) error {
			most += heldBy(info)
			return nil
		})
		if err != nil {
			return limits, err
		}
		limits.MaxEventBytes = min(most, asked)
	}
	if limits.MaxEventBytes < disk.allowed-limits.MaxCommandBytes {
		if limits.MaxEventBytes < asked {
			orDiscard(s.own.Logger).Info("lowered the default of --max-event-bytes to fit the disk", "from", size(asked), "to", size(limits.MaxEventBytes))
		}
		return limits, nil
	}
	return limits, fmt.Errorf("the disk has room for %s of streams, and not for --max-event-bytes of %s and --max-command-bytes of %s: "+
		"lower those, or free some disk", size(disk.allowed), size(limits.MaxEventBytes), size(limits.MaxCommandBytes))
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// withinDisk returns s, unless its streams have limits that the disk has become too small for.
// The server then refuses every change to a stream, even a lower limit. So the limits are lowered
// on a server that is told it has the room, and a third is started in the place of s.
func (s *Server) withinDisk(cfg ServerConfig) (*Server, error) {
	disk, err := s.diskUse()
	if err == nil && disk.reserved < max(disk.allowed, 1) {
		return s, nil
	}
	s.Close()
	if err == nil {
		err = cfg.lowerLimits(disk)
	}
	if err != nil {
		return nil, fmt.Errorf("fit the streams to the disk: %w", err)
	}
	return startServer(cfg)
}

func (cfg ServerConfig) lowerLimits(disk diskUse) error {
	s, err := cfg.start(&server.Options{
		DontListen: true, NoSigs: true, JetStream: true, StoreDir: cfg.Dir, SyncAlways: true, JetStreamMaxStore: disk.reserved + smallestLimit,
	})
	if err != nil {
		return err
	}
	defer s.Close()
	ctx := context.Background()
	lower := func(js jetstream.JetStream, info *jetstream.StreamInfo) (err error) {
		// A limit below what the stream holds would drop messages.
		if limit := heldBy(info) + max(disk.spare()/4, smallestLimit); limit < info.Config.MaxBytes {
			info.Config.MaxBytes = limit
			_, err = js.UpdateStream(ctx, info.Config)
		}
		return err
	}
	return errors.Join(s.withStream(ctx, cfg.World.EventStream(), lower), s.withStream(ctx, cfg.World.CommandStream(), lower))
}

// withStream calls use if the stream exists.
func (s *Server) withStream(ctx context.Context, name string, use func(jetstream.JetStream, *jetstream.StreamInfo) error) error {
	conn, err := s.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := JetStream(conn, "")
	if err != nil {
		return fmt.Errorf("open JetStream: %w", err)
	}
	stream, err := js.Stream(ctx, name)
	if err == nil {
		err = use(js, stream.CachedInfo())
	}
	if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return fmt.Errorf("stream %s: %w", name, err)
	}
	return nil
}

func heldBy(info *jetstream.StreamInfo) int64 { return int64(info.State.Bytes) } //nolint:gosec // the size of files
