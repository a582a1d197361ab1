package events_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

func TestOwnersAndNamesSurviveASubject(t *testing.T) {
	for _, o := range []events.Owner{"player.42", "player.steam:7656", "player.Zoë", events.Owner("p." + strings.Repeat("x", 128))} {
		require.NoError(t, o.Validate())
		require.Equal(t, string(o), o.Kind()+"."+o.ID())
		owner, name := events.ParseSubject(events.DefaultWorld.EventSubject(o, "quest.accept"))
		require.Equal(t, []any{o, "quest.accept"}, []any{owner, name})
	}
}

func TestBadOwnersNamesAndWorlds(t *testing.T) {
	for _, o := range []events.Owner{"", "p", "p.", ".1", "p.1.2", "p.*", ">.1", "p.a b", "p.\x00", "p.\xff", events.Owner("p." + strings.Repeat("x", 129))} {
		require.Error(t, o.Validate(), "%q", o)
	}
	for _, name := range []string{"", "a..b", "a.>", "a\r\n", strings.Repeat("x", events.MaxNameBytes+1)} {
		require.Error(t, events.ValidateName(name), "%q", name)
	}
	for _, w := range []events.World{"", "Game", "a.b", "game\n"} {
		require.Error(t, w.Validate(), "%q", w)
	}
	for _, short := range []string{"game", "game.event.player", "game.event.player.1"} {
		owner, name := events.ParseSubject(short)
		require.Error(t, errors.Join(owner.Validate(), events.ValidateName(name)), short)
	}
}

func TestSubjectsAreThoseOfTheProtocol(t *testing.T) {
	w := events.DefaultWorld
	require.NoError(t, w.Validate())
	require.Equal(t,
		[]string{"GAME_EVENTS", "GAME_COMMANDS", "game.event.p.1.a", "game.broadcast.a", "game.command.p.1.a", "game.query.p.1.a", "game.admin.a"},
		[]string{
			w.EventStream(), w.CommandStream(), w.EventSubject("p.1", "a"), w.BroadcastSubject("a"),
			w.CommandSubject("p.1", "a"), w.QuerySubject("p.1", "a"), w.AdminSubject("a"),
		})
}
