package client_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

// The conformance scenario has the main test of a Game. These are its limits and its rarer failures.

// A loop is a Game with the names of the commands that it has handled, and the errors that it was given.
type loop struct {
	*client.Game
	t       *testing.T
	handled []string
	err     error
}

func openLoop(t *testing.T, c *client.Client, cfg client.GameConfig) *loop {
	l := &loop{Game: must(c.OpenGame(cfg)), t: t}
	t.Cleanup(l.Close)
	return l
}

func (l *loop) until(done func() bool) {
	l.t.Helper()
	require.Eventually(l.t, func() bool {
		l.err = errors.Join(l.err, l.Update(func(cmd events.Command) error {
			l.handled = append(l.handled, cmd.Name)
			return nil
		}))
		return done()
	}, patience, poll)
}

func command(t *testing.T, js jetstream.JetStream, names ...string) {
	for _, name := range names {
		must(js.Publish(t.Context(), "game.command.player.ann."+name, fmt.Appendf(nil, `{"owner":"player.ann","name":%q}`, name)))
	}
}

func TestAGameChoosesToGoOnAfterATrim(t *testing.T) {
	t.Parallel()
	c, js, _, _ := eventStream(t, jetstream.StreamConfig{})
	command(t, js, "before")
	first := openLoop(t, c, client.GameConfig{From: must(c.Latest(t.Context()))})
	command(t, js, "seen")
	first.until(func() bool { return len(first.handled) > 0 })
	require.Equal(t, []string{"seen"}, first.handled)
	first.Close()

	command(t, js, "trimmed", "kept")
	check(must(js.Stream(t.Context(), "GAME_COMMANDS")).Purge(t.Context(), jetstream.WithPurgeKeep(1)))
	second := openLoop(t, c, client.GameConfig{State: first.State()})
	second.until(func() bool { return second.err != nil })
	require.ErrorIs(t, second.err, client.ErrTrimmed)
	require.Empty(t, second.handled)
	second.SkipToOldest()
	second.until(func() bool { return len(second.handled) > 0 })
	require.Equal(t, []string{"kept"}, second.handled)
}

func TestAStateCountsACommandOnlyIfItsHandlerSucceeds(t *testing.T) {
	t.Parallel()
	c, js, _, _ := eventStream(t, jetstream.StreamConfig{})
	l := openLoop(t, c, client.GameConfig{From: must(c.Latest(t.Context()))})
	command(t, js, "first", "second")
	before, inside := l.State(), ""
	require.Eventually(t, func() (panicked bool) {
		defer func() { panicked = recover() != nil }()
		return l.Update(func(events.Command) error { inside = l.State(); panic("a bug in the game") }) != nil
	}, patience, poll)
	require.Equal(t, before, l.State())
	l.until(func() bool { return len(l.handled) == 2 })
	require.Equal(t, []string{"first", "second"}, l.handled)

	restored := openLoop(t, c, client.GameConfig{State: inside})
	restored.until(func() bool { return len(restored.handled) > 0 })
	require.Equal(t, []string{"second"}, restored.handled)
}

func TestAnOutboxDropsWhatIsTooLargeAndReportsWhatIsLate(t *testing.T) {
	t.Parallel()
	c, _, stream, _ := eventStream(t, jetstream.StreamConfig{MaxMsgSize: 500})
	held := openLoop(t, c, client.GameConfig{Hold: true})
	check(held.SendEvent(events.Event{ID: "a", Owner: ann, Name: "kill"}))
	check(held.SendEvent(events.Event{ID: "large", Owner: bob, Name: "kill", Data: padded(500)}))
	check(held.SendEvent(events.Event{ID: "b", Broadcast: true, Name: "fair"}))

	l := openLoop(t, c, client.GameConfig{State: held.State(), DedupeWindow: time.Nanosecond})
	require.NoError(t, l.Flush(t.Context()))
	require.Equal(t, []string{"a", "b"}, storedIDs(t, stream))
	l.until(func() bool { return l.err != nil })
	require.ErrorContains(t, l.err, `dropped the event kill of "player.Bób:2"`)
	require.ErrorIs(t, l.err, client.ErrLate)
	require.NotContains(t, l.err.Error(), "with id a", "the stream still knew that id")
}

func TestAFullOutboxRefuses(t *testing.T) {
	t.Parallel()
	c, _, _, _ := eventStream(t, jetstream.StreamConfig{})
	l := openLoop(t, c, client.GameConfig{Hold: true})
	for range 1 << 16 {
		check(l.Send(ann, "kill", nil))
	}
	require.ErrorIs(t, l.Send(ann, "kill", nil), client.ErrOutboxFull)
	require.NoError(t, l.Reply(events.Command{ID: "c1", Owner: ann, Request: true}, true, ""))
}

func TestWhatAFailedHandlerSentIsTakenBack(t *testing.T) {
	t.Parallel()
	c, js, stream, _ := eventStream(t, jetstream.StreamConfig{})
	l := openLoop(t, c, client.GameConfig{})
	command(t, js, "first")
	calls := 0
	require.Eventually(t, func() bool {
		_ = l.Update(func(events.Command) error {
			calls++
			check(l.SendEvent(events.Event{ID: fmt.Sprint("try", calls), Owner: ann, Name: "paid"}))
			if calls == 1 {
				return errors.New("the database is down")
			}
			return nil
		})
		return calls == 2
	}, patience, poll)
	require.NoError(t, l.Flush(t.Context()))
	require.Equal(t, []string{"try2"}, storedIDs(t, stream))
}

func TestADamagedStateIsRefused(t *testing.T) {
	t.Parallel()
	c, _, _, _ := eventStream(t, jetstream.StreamConfig{})
	for state, cause := range map[string]string{
		`{"version":1,"posi`:           "unexpected end",
		`{}`:                           "did not come from Game.State",
		`{"version":2}`:                "version 2",
		`{"version":1,"position":"7"}`: `"7" is not one`,
		`{"version":1,"outbox":[{"owner":"player.ann","name":"kill"}]}`: "event 0: it has no id",
	} {
		_, err := c.OpenGame(client.GameConfig{State: state})
		require.ErrorContains(t, err, cause)
	}
}
