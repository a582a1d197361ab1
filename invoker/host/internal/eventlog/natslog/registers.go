package natslog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

const (
	idHeader    = "Throughline-Id"
	pieceHeader = "Throughline-Piece"
	// headerRoom is the part of the server's largest message that is left for headers.
	headerRoom = 1 << 10
)

// registers implements [eventlog.Registers]. A key's subject is prefix followed by the key.
type registers struct {
	js     jetstream.JetStream
	stream jetstream.Stream
	prefix string
}

// IsConflict reports whether NATS refused a compare-and-set, and so stored nothing.
func IsConflict(err error) bool {
	const subjectInFlight = 10164
	return streams.HasCode(err, jetstream.JSErrCodeStreamWrongLastSequence, subjectInFlight)
}

func message(sequence uint64, at time.Time, header nats.Header, data []byte) eventlog.Message {
	return eventlog.Message{Sequence: sequence, Time: at, ID: header.Get(idHeader), Piece: header.Get(pieceHeader), Data: data}
}

func (r *registers) MaxPayload() int { return int(r.js.Conn().MaxPayload()) - headerRoom }

func (r *registers) Last(ctx context.Context, key string) (eventlog.Message, error) {
	msg, err := r.stream.GetLastMsgForSubject(ctx, r.prefix+key)
	switch {
	case errors.Is(err, jetstream.ErrMsgNotFound):
		return eventlog.Message{}, nil
	case err != nil:
		return eventlog.Message{}, fmt.Errorf("read %s: %w", r.prefix+key, err)
	}
	return message(msg.Sequence, msg.Time, msg.Header, msg.Data), nil
}

func (r *registers) Append(ctx context.Context, key string, last uint64, m eventlog.Message) (uint64, error) {
	msg := nats.NewMsg(r.prefix + key)
	msg.Data = m.Data
	if m.ID != "" {
		msg.Header.Set(idHeader, m.ID)
	}
	if m.Piece != "" {
		msg.Header.Set(pieceHeader, m.Piece)
	}
	ack, err := r.js.PublishMsg(ctx, msg, jetstream.WithExpectLastSequencePerSubject(last), jetstream.WithRetryAttempts(0))
	if IsConflict(err) {
		err = eventlog.ErrConflict
	}
	if err != nil {
		return 0, fmt.Errorf("write %s: %w", msg.Subject, orFull(err, "--max-log-bytes"))
	}
	return ack.Sequence, nil
}

func (r *registers) Purge(ctx context.Context, key string, before uint64) error {
	if err := r.stream.Purge(ctx, jetstream.WithPurgeSubject(r.prefix+key), jetstream.WithPurgeSequence(before)); err != nil {
		return fmt.Errorf("trim %s: %w", r.prefix+key, err)
	}
	return nil
}

func (r *registers) Keys(ctx context.Context, kind string) (keys []string, _ error) {
	subjects, err := listSubjects(ctx, r.js, r.stream, r.prefix+kind+".>")
	for subject := range subjects {
		keys = append(keys, strings.TrimPrefix(subject, r.prefix))
	}
	return keys, err
}

func listSubjects(ctx context.Context, js jetstream.JetStream, s jetstream.Stream, filter string) (map[string]uint64, error) {
	// Info writes to the handle that it is called on, so it needs one that is not shared.
	own, err := js.Stream(ctx, s.CachedInfo().Config.Name)
	var info *jetstream.StreamInfo
	if err == nil {
		info, err = own.Info(ctx, jetstream.WithSubjectFilter(filter))
	}
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", filter, err)
	}
	return info.State.Subjects, nil
}

func (r *registers) Read(key string, after uint64) eventlog.Messages {
	return &messages{registers: r, key: key, after: after}
}

// messages implements [eventlog.Messages]. It creates its consumer when it is first read.
type messages struct {
	registers *registers
	key       string
	after     uint64
	pull      jetstream.MessagesContext
}

func (m *messages) Next(ctx context.Context) (none eventlog.Message, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if r := m.registers; m.pull == nil {
		consumer, err := streams.TemporaryConsumer(ctx, r.stream, time.Minute, func(idle time.Duration, metadata map[string]string) (jetstream.Consumer, error) {
			return r.stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
				FilterSubjects: []string{r.prefix + m.key},
				DeliverPolicy:  jetstream.DeliverByStartSequencePolicy, OptStartSeq: m.after + 1,
				InactiveThreshold: idle, Metadata: metadata, MaxResetAttempts: 1,
			})
		})
		if err != nil {
			return none, err
		}
		bytes := max(8<<20, 4*r.MaxPayload())
		var size jetstream.PullMessagesOpt = jetstream.PullMaxBytes(bytes)
		if limit := consumer.CachedInfo().Config.MaxRequestBatch; limit > 0 {
			size = jetstream.PullMaxMessagesWithBytesLimit(limit, bytes)
		}
		if m.pull, err = consumer.Messages(size); err != nil {
			return none, err
		}
	}
	msg, err := m.pull.Next(jetstream.NextContext(ctx))
	if err != nil {
		return none, err
	}
	meta, err := msg.Metadata()
	if err != nil {
		return none, err
	}
	return message(meta.Sequence.Stream, meta.Timestamp, msg.Headers(), msg.Data()), nil
}

func (m *messages) Close() {
	if m.pull != nil {
		m.pull.Stop()
		m.pull = nil
	}
}
