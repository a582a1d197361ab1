package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// errConflict means that a compare-and-set stored nothing. After any other error, it may have.
var errConflict = errors.New("another write came first")

func conflicted(err error) bool {
	const subjectInFlight = 10164
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || api.ErrorCode == subjectInFlight)
}

// last returns a key's last message, which has the sequence 0 if there is none.
func (c *Cluster) last(ctx context.Context, key string) (*jetstream.RawStreamMsg, error) {
	msg, err := c.stream.GetLastMsgForSubject(ctx, c.subject(key))
	switch {
	case errors.Is(err, jetstream.ErrMsgNotFound):
		return &jetstream.RawStreamMsg{}, nil
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", c.subject(key), err)
	}
	return msg, nil
}

// swap adds a message to a key whose last has the given sequence, and returns its own.
func (c *Cluster) swap(ctx context.Context, key string, last uint64, header nats.Header, data []byte) (uint64, error) {
	ack, err := c.js.PublishMsg(ctx, &nats.Msg{Subject: c.subject(key), Header: header, Data: data},
		jetstream.WithExpectLastSequencePerSubject(last), jetstream.WithRetryAttempts(0))
	if conflicted(err) {
		err = errConflict
	}
	if err != nil {
		return 0, fmt.Errorf("write %s: %w", c.subject(key), err)
	}
	return ack.Sequence, nil
}

// read returns a register's value and sequence, or zeros if it has none.
func read[T any](ctx context.Context, c *Cluster, key string) (value T, sequence uint64, err error) {
	msg, err := c.last(ctx, key)
	if err != nil || msg.Sequence == 0 {
		return value, 0, err
	}
	if err := json.Unmarshal(msg.Data, &value); err != nil {
		return value, 0, fmt.Errorf("read %s: %w", msg.Subject, err)
	}
	return value, msg.Sequence, nil
}

// write sets a register that is still as it was read.
func write[T any](ctx context.Context, c *Cluster, key string, read uint64, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	sequence, err := c.swap(ctx, key, read, nil, data)
	if err == nil && read != 0 {
		_ = c.purge(ctx, key, sequence) // or the next write will
	}
	return err
}

// purge removes a key's messages before a sequence, or all of them if that is 0.
func (c *Cluster) purge(ctx context.Context, key string, before uint64) error {
	if err := c.stream.Purge(ctx, jetstream.WithPurgeSubject(c.subject(key)), jetstream.WithPurgeSequence(before)); err != nil {
		return fmt.Errorf("trim %s: %w", c.subject(key), err)
	}
	return nil
}

// keys returns those that have a message, and whose first word is kind.
func (c *Cluster) keys(ctx context.Context, kind string) (keys []string, _ error) {
	subjects, err := c.subjects(ctx, c.stream, c.subject(kind+".>"))
	for subject := range subjects {
		keys = append(keys, strings.TrimPrefix(subject, c.subject("")))
	}
	return keys, err
}

func (c *Cluster) subjects(ctx context.Context, s jetstream.Stream, filter string) (map[string]uint64, error) {
	own, err := c.js.Stream(ctx, s.CachedInfo().Config.Name) // since Info writes to its handle
	var info *jetstream.StreamInfo
	if err == nil {
		info, err = own.Info(ctx, jetstream.WithSubjectFilter(filter))
	}
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", filter, err)
	}
	return info.State.Subjects, nil
}
