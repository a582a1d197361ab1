package streams

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
)

// partitionedKey is in the metadata of the streams that several writers share.
const partitionedKey = "throughline.partitioned"

// A streamSpec is the part of a stream's configuration that is ours. The rest,
// such as replicas and placement, stays as a studio set it.
type streamSpec struct {
	name     string
	subjects []string
	dedupe   time.Duration
	maxBytes int64
	// sizeFlag is the flag that sets maxBytes.
	sizeFlag string
	atomic   bool
}

func (s streamSpec) applyTo(cfg jetstream.StreamConfig, partitioned bool) jetstream.StreamConfig {
	cfg.Name = s.name
	cfg.Subjects = s.subjects
	cfg.Storage = jetstream.FileStorage
	cfg.Discard = jetstream.DiscardNew
	cfg.Duplicates = cmp.Or(s.dedupe, cfg.Duplicates)
	cfg.MaxBytes = cmp.Or(s.maxBytes, -1)
	cfg.AllowAtomicPublish = cfg.AllowAtomicPublish || s.atomic
	cfg.AllowRollup = false // or a header on an event could purge the stream
	cfg.AllowDirect = false // or a lagging replica could say what the stream holds
	if partitioned {
		cfg.Metadata = withEntry(cfg.Metadata, partitionedKey, "true")
	}
	return cfg
}

// ensure creates a stream if it is missing, and then gives it our settings and its id.
func (b *Bus) ensure(ctx context.Context, spec streamSpec) (jetstream.Stream, error) {
	stream, err := b.js.Stream(ctx, spec.name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = b.create(ctx, spec)
		if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) { // Another process was quicker.
			stream, err = b.js.Stream(ctx, spec.name)
		}
	}
	if err == nil {
		var want jetstream.StreamConfig
		if want, err = b.wanted(spec, stream.CachedInfo()); err != nil {
			return nil, err
		}
		if !reflect.DeepEqual(want, stream.CachedInfo().Config) {
			stream, err = b.js.UpdateStream(ctx, want)
		}
	}
	if err != nil {
		return nil, b.failed("open stream "+spec.name, Refusal(err, spec.sizeFlag))
	}
	return stream, nil
}

func (b *Bus) create(ctx context.Context, spec streamSpec) (stream jetstream.Stream, _ error) {
	var asked, got int
	err := Replicated(ctx, b.js, func(replicas int) (err error) {
		asked, got = max(asked, replicas), replicas
		stream, err = b.js.CreateStream(ctx, spec.applyTo(jetstream.StreamConfig{Replicas: replicas}, b.cfg.Partitioned))
		return err
	})
	// One replica is all that a lone server can give, and a leaf node cannot tell that beforehand.
	if err == nil && got < asked && b.cfg.Logger != nil && !isLone(ctx, b.js) {
		b.cfg.Logger.Warn("NATS or the account has no place for three replicas, so losing one server would stop the world or lose it",
			"stream", spec.name, "replicas", got)
	}
	return stream, err
}

// wanted returns the configuration that an existing stream should have.
func (b *Bus) wanted(spec streamSpec, info *jetstream.StreamInfo) (want jetstream.StreamConfig, _ error) {
	if info.Config.Metadata[partitionedKey] != "" && !b.cfg.Partitioned {
		return want, unusable("the world %q is a cluster's: give its --partitions, or another --world", b.cfg.World)
	}
	if err := checkLeader(info); err != nil {
		return want, err
	}
	found := info.Config
	if b.cfg.Partitioned && isRouting(b.cfg.World, found.SubjectTransform) {
		found.SubjectTransform = nil // It is for [Bus.Route] to change.
	}
	if flaw := FlawOf(found); flaw != "" {
		return want, unusable("stream %s %s", spec.name, flaw)
	}
	if b.cfg.AsFound {
		spec.dedupe, spec.maxBytes = 0, info.Config.MaxBytes
	}
	want = spec.applyTo(info.Config, b.cfg.Partitioned)
	// The server meets a lowered limit by dropping the oldest messages,
	// whatever the discard policy.
	if want.MaxBytes > 0 && want.MaxBytes != info.Config.MaxBytes && info.State.Bytes > uint64(want.MaxBytes) {
		return want, unusable("stream %s holds %d bytes, so a limit of %d would drop messages: raise %s",
			spec.name, info.State.Bytes, want.MaxBytes, spec.sizeFlag)
	}
	// Two processes that find no id read the same creation time, and so write the same id. If the
	// server moved that time between their reads, the last write stands, and [Bus.info] tells the other.
	want.Metadata = withEntry(want.Metadata, events.StreamIDKey, strconv.FormatInt(idOf(info), 10))
	return want, nil
}

// withEntry returns a copy of metadata in which a key has a value.
func withEntry(metadata map[string]string, key, value string) map[string]string {
	with := make(map[string]string, len(metadata)+1)
	maps.Copy(with, metadata)
	with[key] = value
	return with
}

// FlawOf says how a stream would break the guarantees, or returns "".
func FlawOf(cfg jetstream.StreamConfig) string {
	switch {
	case cfg.Storage != jetstream.FileStorage:
		return "is kept in memory, and a restart would lose it"
	case cfg.PersistMode == jetstream.AsyncPersistMode:
		return "has async persistence, and a crash would lose acknowledged messages"
	case cfg.Retention != jetstream.LimitsPolicy:
		return "has " + cfg.Retention.String() + " retention, and needs Limits"
	case cfg.MaxAge > 0:
		return "has a maximum age, which would drop unread messages"
	case cfg.AllowMsgTTL:
		return "allows message TTLs, which would drop unread messages"
	case cfg.MaxMsgsPerSubject > 0:
		return "has a limit per subject, which would drop or block messages"
	case cfg.Discard == jetstream.DiscardOld && (cfg.MaxBytes > 0 || cfg.MaxMsgs > 0):
		return "discards old messages when full, and needs to discard new ones"
	case cfg.MaxMsgSize > 0 && cfg.MaxMsgSize < minPayload:
		return "has a maximum message size too small for the largest body"
	case cfg.Mirror != nil || len(cfg.Sources) > 0 || cfg.SubjectTransform != nil:
		return "mirrors, sources or transforms messages"
	case cfg.NoAck:
		return "does not acknowledge messages"
	case cfg.Sealed || cfg.DenyPurge:
		return "is sealed or denies purges, so it cannot be trimmed"
	}
	return ""
}
