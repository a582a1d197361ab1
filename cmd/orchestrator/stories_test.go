//go:build unix

package main

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

const hero events.Owner = "player.hero"

// A story is one shard of a game. It keeps its connection and its follower while
// the orchestrator is killed under it.
type story struct {
	*client.Client
	t      *testing.T
	ctx    context.Context
	conn   *nats.Conn
	server *testServer
	inbox  map[events.Owner]chan events.Command

	mu   sync.Mutex
	paid map[events.Owner][]events.Body
}

func newStory(t *testing.T, owners ...events.Owner) *story {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	t.Cleanup(cancel)
	s := &story{
		t: t, ctx: ctx, server: newOrchestrator(t).Start(),
		inbox: map[events.Owner]chan events.Command{}, paid: map[events.Owner][]events.Body{},
	}
	var err error
	s.conn, err = nats.Connect(s.server.NATS, nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond))
	require.NoError(t, err)
	t.Cleanup(s.conn.Close)
	s.Client, err = client.New(s.conn, client.Config{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)

	for _, owner := range owners {
		s.inbox[owner] = make(chan events.Command, 1000)
	}
	shard, err := s.StartFollower(ctx, func(_ context.Context, cmd events.Command, _ client.Position) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if cmd.Name == events.RewardGrant {
			s.paid[cmd.Owner] = append(s.paid[cmd.Owner], cmd.Data)
		}
		s.inbox[cmd.Owner] <- cmd
		return nil
	})
	require.NoError(t, err)
	start, err := s.Latest(ctx)
	require.NoError(t, err)
	for _, owner := range owners {
		require.NoError(t, shard.Follow(ctx, owner, start))
	}
	return s
}

// crash is SIGKILL, and a new process on the same port.
func (s *story) crash() {
	back := s.conn.StatusChanged(nats.CONNECTED)
	s.server.Kill()
	s.server.Start("--listen", strings.TrimPrefix(s.server.NATS, "nats://"))
	<-back
}

func (s *story) send(owner events.Owner, name string, data events.Data) {
	s.t.Helper()
	body, err := data.Body()
	require.NoError(s.t, err)
	require.NoError(s.t, s.Publish(s.ctx, events.Event{Owner: owner, Name: name, Data: body}))
}

// next skips to an owner's next command of a name.
func (s *story) next(owner events.Owner, name string) events.Command {
	s.t.Helper()
	for {
		select {
		case cmd := <-s.inbox[owner]:
			if cmd.Name == name {
				return cmd
			}
			s.t.Log("passed", cmd.Owner, cmd.Name, cmd.Data)
		case <-s.ctx.Done():
			require.FailNow(s.t, "no command", "%s never got %s", owner, name)
		}
	}
}

func (s *story) accept(owner events.Owner, quest string) {
	s.t.Helper()
	s.send(owner, "quest.accept", events.Data{"quest": quest})
	s.next(owner, "quest.accepted")
}

func (s *story) requireRefused(quest, reason string) {
	s.t.Helper()
	s.send(hero, "quest.accept", events.Data{"quest": quest})
	require.Equal(s.t, reason, s.next(hero, "quest.refused").Data.Get("reason").Text())
}

// requirePaid requires all of an owner's rewards. The fuse is a marker: once
// it is lit, every earlier command has been handled.
func (s *story) requirePaid(owner events.Owner, want ...events.Body) {
	s.t.Helper()
	s.server.Settle(0)
	s.send(owner, events.TreeStart, events.Data{"tree": "fuse", "params": events.Data{"seconds": 0}})
	s.next(owner, "fuse.lit")
	s.mu.Lock()
	defer s.mu.Unlock()
	require.Equal(s.t, want, s.paid[owner])
}

type journalObjective struct {
	ID            string
	Count, Target int
}

func (s *story) objectives(quest string) []journalObjective {
	s.t.Helper()
	var journal struct {
		Quests []struct {
			Quest      string
			Objectives []journalObjective
		}
	}
	require.NoError(s.t, s.Query(s.ctx, hero, "journal", &journal))
	for _, entry := range journal.Quests {
		if entry.Quest == quest {
			return entry.Objectives
		}
	}
	return nil
}

func TestStoryRatCellar(t *testing.T) {
	s := newStory(t, hero)
	s.accept(hero, "rat_cellar")
	s.send(hero, "kill", events.Data{"creature": "rat", "amount": 3})
	for _, crate := range []string{"left", "left", "middle"} {
		s.send(hero, "search", events.Data{"crate": crate})
	}
	s.crash()
	s.server.Settle(0)
	assert.Subset(t, s.objectives("rat_cellar"), []journalObjective{{"rats", 3, 5}, {"crates", 2, 3}})

	s.send(hero, "kill", events.Data{"creature": "rat", "amount": 2})
	s.send(hero, "search", events.Data{"crate": "right"})
	s.send(hero, "talk", events.Data{"npc": "innkeeper"})
	s.crash()
	s.requireRefused("rat_cellar", "completed")
	s.requirePaid(hero, `{"gold":30}`)
}

func TestStoryRatKing(t *testing.T) {
	s := newStory(t, hero)
	s.requireRefused("rat_king", "locked")
	s.send(hero, events.StateSet, events.Data{"rat_king_dead": true})
	s.accept(hero, "rat_cellar")
	s.send(hero, "kill", events.Data{"creature": "rat", "amount": 5})
	s.send(hero, "talk", events.Data{"npc": "innkeeper"})
	s.crash()
	s.accept(hero, "rat_king")
	s.requirePaid(hero, `{"gold":20}`, `{"gold":50}`)
}

func TestStoryOgreRaid(t *testing.T) {
	const friend, quitter, first, second = "player.friend", "player.quitter", "party.1", "party.2"
	s := newStory(t, hero, friend, quitter, first, second)
	for _, player := range []string{"hero", "quitter"} {
		s.send(first, "party.join", events.Data{"player": player})
	}
	s.accept(first, "ogre_raid")
	s.send(first, "party.leave", events.Data{"player": "quitter"})
	s.send(first, "kill", events.Data{"creature": "ogre"})
	s.crash()

	for _, player := range []string{"hero", "friend"} {
		s.send(second, "party.join", events.Data{"player": player})
	}
	s.accept(second, "ogre_raid")
	s.send(second, "kill", events.Data{"creature": "ogre"})
	s.requirePaid(hero, `{"gold":200}`)
	s.requirePaid(friend, `{"gold":200}`)
	s.requirePaid(quitter)
}

func TestStoryMerchant(t *testing.T) {
	s := newStory(t, hero)
	answer := func(line string, choice events.Data) {
		t.Helper()
		prompt := s.next(hero, "dialog.prompt").Data
		require.Equal(t, line, prompt.Get("line").Text())
		choice["prompt"] = prompt.Get("prompt")
		s.send(hero, "dialog.choose", choice)
	}
	s.send(hero, events.StateSet, events.Data{"gold": 150})
	s.send(hero, "dialog.start", events.Data{"dialog": "merchant"})
	answer("greeting", events.Data{"choice": "buy"})
	require.NoError(t, s.Reply(s.ctx, s.next(hero, "gold.take"), false, ""))
	answer("insufficient_funds", events.Data{})

	answer("greeting", events.Data{"choice": "buy"})
	payment := s.next(hero, "gold.take")
	assert.JSONEq(t, `{"amount":100}`, string(payment.Data))
	s.crash()
	for range 2 {
		require.NoError(t, s.Reply(s.ctx, payment, true, `{"receipt":7}`))
	}
	answer("purchase_complete", events.Data{})
	answer("greeting", events.Data{"choice": "leave"})
	s.next(hero, "dialog.ended")
	s.requirePaid(hero, `{"item":"sword"}`)
}

func TestStoryDailyBounty(t *testing.T) {
	s := newStory(t, hero)
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	if time.Now().In(berlin).Hour() == 4 && time.Now().Add(waitLimit).In(berlin).Hour() == 5 {
		t.Skip("the bounty is about to reset")
	}
	s.accept(hero, "daily_bounty")
	list := s.objectives("daily_bounty")
	require.NotEmpty(t, list)
	s.send(hero, "quest.abandon", events.Data{"quest": "daily_bounty"})
	s.crash()
	s.accept(hero, "daily_bounty")
	require.Equal(t, list, s.objectives("daily_bounty"), "neither abandoning nor a crash picks another list")

	for _, creature := range []string{"wolf", "boar", "spider", "bat", "bandit", "goblin"} {
		s.send(hero, "kill", events.Data{"creature": creature, "amount": 6})
	}
	s.crash()
	s.requireRefused("daily_bounty", "completed")
	s.requirePaid(hero, `{"gold":25}`)
}
