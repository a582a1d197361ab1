package processtest

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/probe"
	"github.com/throughline-engine/throughline/events"
)

// window is how many events are sent before waiting for their acks.
const window = 500

// The methods in this file play the game server. Each makes its own connection,
// so they work across restarts.

// TrySend publishes events in order until the server dies, and returns how many of
// the first were acknowledged. Some of the rest may be in the stream too.
func (s *Server) TrySend(all []events.Event) (acknowledged int, err error) {
	p, err := probe.Dial(s.NATS)
	if err != nil {
		return 0, err
	}
	defer p.Close()
	closed, ctx := p.Conn.StatusChanged(nats.CLOSED), withTimeout(s.t)
	for acknowledged < len(all) {
		var acks []jetstream.PubAckFuture
		for _, e := range all[acknowledged:min(acknowledged+window, len(all))] {
			// A retry would come after later events.
			ack, err := p.JS.PublishAsync(Subject(e), []byte(e.Data),
				jetstream.WithMsgID(e.ID), jetstream.WithRetryAttempts(0))
			if err != nil {
				return acknowledged, err
			}
			acks = append(acks, ack)
		}
		for _, ack := range acks {
			select {
			case <-ack.Ok():
				acknowledged++
			case err := <-ack.Err():
				return acknowledged, err
			case <-closed:
				return acknowledged, nats.ErrConnectionClosed
			case <-ctx.Done():
				return acknowledged, fmt.Errorf("wait for ack: %w", ctx.Err())
			}
		}
	}
	return acknowledged, nil
}

// Subject returns where a game publishes an event.
func Subject(e events.Event) string {
	if e.Broadcast {
		return events.DefaultWorld.BroadcastSubject(e.Name)
	}
	return events.DefaultWorld.EventSubject(e.Owner, e.Name)
}

// Send publishes events in order, and requires that the stream takes them all.
func (s *Server) Send(all ...events.Event) {
	s.t.Helper()
	_, err := s.TrySend(all)
	require.NoError(s.t, err)
}

// Settle waits until every event is committed, and all commands but the given
// number are published.
func (s *Server) Settle(unsent uint64) {
	s.t.Helper()
	require.NoError(s.t, dial(s.t, s.NATS).Settle(withTimeout(s.t), unsent))
}

// Commands returns all that the command stream now holds, repeats included.
func (s *Server) Commands() []events.Command {
	s.t.Helper()
	commands, err := dial(s.t, s.NATS).Commands(withTimeout(s.t))
	require.NoError(s.t, err)
	return commands
}

func dial(t testing.TB, url string) *probe.Probe {
	t.Helper()
	p, err := probe.Dial(url)
	require.NoError(t, err)
	t.Cleanup(p.Close)
	return p
}

// SendAdmin sends an admin request, and returns once NATS has it, without its answer.
func (s *Server) SendAdmin(command, body string) {
	s.t.Helper()
	conn := dial(s.t, s.NATS).Conn
	require.NoError(s.t, conn.PublishRequest(events.DefaultWorld.AdminSubject(command), conn.NewInbox(), []byte(body)))
	require.NoError(s.t, conn.Flush())
}

// Run runs a command against the server, and returns its standard output.
func (s *Server) Run(args ...string) string {
	s.t.Helper()
	return Run(s.t, append(args, "--nats", s.NATS)...)
}
