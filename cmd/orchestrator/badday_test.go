//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// harvest is a studio's content, in which a patch misspells the event of a delivery.
func harvest(delivery string) []nodes.Definition {
	return []nodes.Definition{
		quest.New("harvest", nodes.Await("reap", "reaped"), nodes.Await("deliver", delivery), quest.Reward("pay", events.Data{"gold": 100})),
		quest.Party{Kind: "party", MaxSize: 8},
		quest.New("feast", nodes.Await("eat", "ate"), quest.Reward("cake", events.Data{"cake": 1}).ToMembers()).For("party"),
	}
}

// A badDay is a world in which every tenth player is stranded at the delivery.
type badDay struct {
	*testing.T
	// bus is the process that has NATS, and servers are the orchestrators.
	bus     *testServer
	servers []*testServer
	players int
}

func (d *badDay) deploy(name string) {
	for _, s := range d.servers {
		if s.Env = edition(name); s.process != nil {
			s.Kill()
		}
	}
	for _, s := range d.servers {
		s.Start()
	}
}

// play sends an event for every nth player, from the first given.
func (d *badDay) play(first, nth int, name string, data events.Body) {
	var all []events.Event
	for i := first; i < d.players; i += nth {
		all = append(all, events.Event{Owner: events.Owner(fmt.Sprint("player.", i)), Name: name, Data: data})
	}
	d.bus.Send(all...)
	d.bus.Settle(0)
}

func (d *badDay) waitingAt(node string) (n int) {
	for _, c := range decode[admin.CountOwnersAnswer](d.T, d.bus.Run("owners", "--tree", "harvest", "--count", "--json")).Counts {
		if c.Node == node {
			n += c.Owners
		}
	}
	return n
}

// interrupt runs a bulk repair, and returns its process once the game has heard of some repairs.
func (d *badDay) interrupt(args []string, after int) *process {
	var heard atomic.Int64
	reached, conn := make(chan struct{}), dial(d, d.bus.NATS).Conn
	_, err := conn.Subscribe(events.DefaultWorld.CommandSubject("player.*", invoker.RepairApplied), func(*nats.Msg) {
		if heard.Add(1) == int64(after) {
			close(reached)
		}
	})
	require.NoError(d, err)
	require.NoError(d, conn.Flush())
	operator := launch(d, nil, append(args, "--nats", d.bus.NATS)...)
	select {
	case <-reached:
	case <-time.After(waitLimit):
		require.FailNow(d, "too few repairs were made", operator.Stderr())
	}
	return operator
}

func (d *badDay) run() {
	stranded := d.players / 10
	d.deploy("harvest")
	d.play(0, 1, "quest.accept", `{"quest":"harvest"}`)
	d.deploy("harvest-broken")
	d.play(0, 10, "reaped", "")
	d.play(0, 10, "delivered", "")

	require.Equal(d, stranded, d.waitingAt("deliver"))
	require.Contains(d, d.bus.Run("owners", "--tree", "harvest", "--node", "deliver", "--limit", "1"), "player.0 ")
	d.bus.Run("pause", "harvest", "--reason", "incident 17")

	// A restart leaves its owners at the node, so only their memory of it keeps it from being repeated.
	restart := []string{"repair-all", "restart", "harvest", "deliver", "--reason", "incident 17", "--json"}
	d.interrupt(restart, stranded/10).Kill()
	rest := decode[admin.RepairTally](d.T, d.bus.Run(restart...))
	assert.Equal(d, stranded, rest.Owners())
	assert.GreaterOrEqual(d, rest.Earlier, stranded/10)

	complete := []string{"repair-all", "complete", "harvest", "deliver", "--reason", "incident 17", "--by", "ana", "--json"}
	assert.Equal(d, admin.RepairTally{Repaired: stranded, Rewards: []admin.RewardCount{{Data: `{"gold":100}`, Count: stranded}}},
		decode[admin.RepairTally](d.T, d.bus.Run(append(complete, "--dry-run")...)))
	operator := d.interrupt(complete, stranded/10)
	d.servers[0].Kill()
	operator.Kill()
	d.servers[0].Start()
	d.bus.Settle(0)
	left := d.waitingAt("deliver")
	require.Positive(d, left, "the kill came too late to test anything")
	took := timed(func() { rest = decode[admin.RepairTally](d.T, d.bus.Run(complete...)) })
	d.Logf("repaired the %d that were left of %d in %v", rest.Repaired, stranded, took)
	assert.Equal(d, left, rest.Repaired+rest.MovedOn+rest.Earlier)
	assert.Zero(d, d.waitingAt("deliver"))

	d.deploy("harvest")
	d.bus.Settle(0)
	d.bus.Run("resume", "harvest", "--reason", "incident 17 is over")
	d.play(0, 10, "delivered", "") // The stranded players try once more.
	d.play(1, d.players, "reaped", "")
	d.play(1, d.players, "delivered", "")
	d.requireEachPaidOnce()
}

func (d *badDay) requireEachPaidOnce() {
	got := map[events.Owner][]string{}
	for _, c := range d.bus.Commands() {
		got[c.Owner] = append(got[c.Owner], c.Name)
	}
	for i := range d.players {
		want := []string{"quest.accepted"}
		if i%10 == 0 {
			want = append(want, invoker.RepairApplied, invoker.RepairApplied)
		}
		if i%10 == 0 || i == 1 {
			want = append(want, reward, "quest.completed")
		}
		if owner := events.Owner(fmt.Sprint("player.", i)); !slices.Equal(want, got[owner]) {
			require.Equal(d, want, got[owner], owner)
		}
	}
}

func TestTheBadDay(t *testing.T) {
	slow(t)
	t.Parallel()
	server := newOrchestrator(t)
	day := badDay{T: t, bus: server, servers: []*testServer{server}, players: 15_000}
	if *faults {
		day.players = 100_000
	}
	day.run()
}

func TestTheBadDayOnACluster(t *testing.T) {
	slow(t)
	t.Parallel()
	day := badDay{T: t, bus: newNATS(t).Start(), players: 15_000}
	for range 2 {
		day.servers = append(day.servers, newOrchestratorOn(t, day.bus.NATS, "--partitions", "4"))
	}
	day.run()

	// A party's members are in other partitions, and each knows for itself what it has been paid.
	join := func(party events.Owner, players int) {
		for i := range players {
			day.bus.Send(events.Event{Owner: party, Name: "party.join", Data: events.Body(fmt.Sprintf(`{"player":%d}`, i))})
		}
		day.bus.Settle(0)
	}
	join("party.small", 3)
	assert.Equal(t, 3, strings.Count(day.bus.Run("repair", "party.small", "complete", "feast", "--pay", "--reason", "test"), "will pay player."))
	join("party.large", 8)
	assert.Equal(t, 5, strings.Count(day.bus.Run("repair", "party.large", "complete", "feast", "--pay", "--dry-run"), "would pay player."))
}

func TestRepairSaysWhatItWillPay(t *testing.T) {
	t.Parallel()
	server := newOrchestrator(t)
	server.Env = edition("harvest")
	server.Start()
	repair := func(args ...string) string { return server.Run(append([]string{"repair", "player.1"}, args...)...) }
	launch(t, nil, "repair", "player.1", "grant", "harvest", "--nats", server.NATS).Fails("--reason")
	assert.Contains(t, repair("complete", "harvest", "--pay", "--dry-run"), `would pay player.1 {"gold":100} as player.1/harvest/pay/1`)
	assert.Empty(t, server.Commands())
	assert.Regexp(t, `^will pay player.1 {"gold":100} as player.1/harvest/pay/1\nrepaired player.1 as event \d+\n$`,
		repair("complete", "harvest", "--pay", "--reason", "ticket 1"))
	assert.Contains(t, repair("reset", "harvest", "--reason", "ticket 2"), "cannot be earned again")
	assert.Contains(t, repair("complete", "harvest", "--pay", "--dry-run"), "would pay nothing")
}
