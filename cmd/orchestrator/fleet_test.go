//go:build unix

package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/gameserver"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	// clusterConfig is the one that the manual shows.
	clusterConfig = "../../docs/examples/cluster/nats.conf"
	partitions    = 6
	// A wave is so many parties, whose members each hunt and then raid together.
	waveParties, partySize = 10, 3
	pollEvery              = 20 * time.Millisecond
)

// A fleet is orchestrators that share a world, and a game that plays through any fault.
type fleet struct {
	*testing.T
	*natsCluster
	// url is how a user logs in.
	url       func(user string) string
	processes []*testServer
	game      jetstream.JetStream
	operator  *gameserver.Connection
	// waves counts those whose events are all in the stream.
	waves atomic.Int64
}

func (f *fleet) at(url func(user string) string) *fleet {
	f.url = url
	f.game, f.operator = f.login("game").JS, f.login("operator")
	return f
}

func (f *fleet) login(user string) *gameserver.Connection {
	conn, err := nats.Connect(f.url(user), nats.MaxReconnects(-1), nats.ReconnectWait(pollEvery), nats.PingInterval(time.Second))
	require.NoError(f, err)
	f.Cleanup(conn.Close)
	js, err := jetstream.New(conn, jetstream.WithPublishAsyncTimeout(time.Second))
	require.NoError(f, err)
	game, err := client.New(conn, client.Config{})
	require.NoError(f, err)
	return &gameserver.Connection{Conn: conn, JS: js, Client: game}
}

// add prepares a process. Its logs are short, so that snapshots are made and used.
func (f *fleet) add(url string, count int) *testServer {
	s := newOrchestratorOn(f, url, "--partitions", strconv.Itoa(count), "--snapshot-bytes", "64KiB")
	f.processes = append(f.processes, s)
	return s
}

// grow starts processes until there are three, and waits until they share the world evenly.
func (f *fleet) grow() {
	for len(f.processes) < 3 {
		f.add(f.url("orchestrator"), partitions)
	}
	for _, s := range f.processes {
		s.Start()
	}
	f.awaitShares(f.processes...)
}

func (f *fleet) ask(args ...string) string {
	f.Helper()
	return run(f, append(args, "--nats", f.url("operator"))...)
}

// await returns the first status that passes a test.
func (f *fleet) await(what string, passes func(host.Status) bool) host.Status {
	f.Helper()
	for began, poll := time.Now(), time.Tick(pollEvery); ; <-poll {
		status, err := f.operator.Status(f.Context())
		if err == nil && passes(status) {
			return status
		}
		require.Less(f, time.Since(began), 2*waitLimit, "waiting for %s: %+v %v", what, status, err)
	}
}

func heldBy(status host.Status, s *testServer) (held []int) {
	for i, p := range status.Partitions {
		if strings.Contains(p.Process, fmt.Sprintf(":%d:", s.PID())) {
			held = append(held, i)
		}
	}
	return held
}

// awaitShares waits until the given processes hold all the partitions, in equal shares.
func (f *fleet) awaitShares(holders ...*testServer) {
	f.Helper()
	f.await("even shares", func(status host.Status) bool {
		return status.Ready && !slices.ContainsFunc(holders, func(s *testServer) bool {
			return len(heldBy(status, s)) != len(status.Partitions)/len(holders)
		})
	})
}

func (f *fleet) settle() {
	f.Helper()
	f.await("the end", func(s host.Status) bool { return s.Ready && s.Lag == 0 && s.Outbox == 0 })
}

// wave returns the events of one, in rounds that have at most one for each owner.
func wave(number int) [][]events.Event {
	rounds := make([][]events.Event, len(exactHunt("")))
	for p := range waveParties {
		party := events.Owner(fmt.Sprintf("party.%d-%d", number, p))
		var raid []events.Event
		// One fan comes just before the broadcast. The other comes just after, and leaves at
		// the end, so it is paid only if the broadcast is late or repeated.
		early, late := events.Owner(fmt.Sprintf("player.early-%d-%d", number, p)), events.Owner(fmt.Sprintf("player.late-%d-%d", number, p))
		rounds[5], rounds[7] = append(rounds[5], begin(early, "festival")), append(rounds[7], begin(late, "festival"))
		rounds[15] = append(rounds[15], events.Event{Owner: late, Name: events.TreeStop, Data: `{"tree":"festival"}`})
		for m := range partySize {
			id := fmt.Sprintf("%d-%d-%d", number, p, m)
			raid = append(raid, events.Event{Owner: party, Name: "party.join", Data: events.Body(`{"player":"` + id + `"}`)})
			for i, e := range exactHunt(events.Owner("player." + id)) {
				rounds[i] = append(rounds[i], e)
			}
		}
		raid = append(raid,
			events.Event{Owner: party, Name: "quest.accept", Data: `{"quest":"ogre_raid"}`},
			events.Event{Owner: party, Name: "kill", Data: `{"creature":"ogre"}`})
		for i, e := range raid {
			// Parties finish at different moments, so that messages are always on their way.
			rounds[p+i] = append(rounds[p+i], e)
		}
	}
	rounds[6] = append(rounds[6], events.Event{Name: "festival.opened", Broadcast: true})
	for i, round := range rounds {
		for j := range round {
			round[j].ID = fmt.Sprintf("%d.%d.%d", number, i, j)
		}
	}
	return rounds
}

// send returns once the stream has every event of a round, or ctx has ended.
func (f *fleet) send(ctx context.Context, round []events.Event) {
	for retry := time.Tick(pollEvery); ctx.Err() == nil; <-retry {
		acks := make([]jetstream.PubAckFuture, len(round))
		for i, e := range round {
			acks[i], _ = f.game.PublishAsync(subjectOf(e), []byte(e.Data), jetstream.WithMsgID(e.ID))
		}
		var failed []events.Event
		for i, ack := range acks {
			if ack != nil {
				select {
				case <-ack.Ok():
					continue
				case <-ack.Err(): //nolint:errcheck // whatever the cause, it is sent again
				}
			}
			failed = append(failed, round[i])
		}
		if round = failed; len(round) == 0 {
			return
		}
	}
}

// play sends wave after wave, until finish has let the last one end.
func (f *fleet) play() (finish func()) {
	var last atomic.Bool
	done := make(chan struct{})
	go func() {
		defer close(done)
		for pace := time.Tick(pollEvery); !last.Load() && f.Context().Err() == nil; f.waves.Add(1) {
			for _, round := range wave(int(f.waves.Load())) {
				<-pace
				f.send(f.Context(), round)
			}
		}
	}()
	f.awaitWaves(4)
	return func() {
		f.awaitWaves(2)
		last.Store(true)
		<-done
	}
}

func (f *fleet) awaitWaves(more int64) {
	f.Helper()
	want := f.waves.Load() + more
	require.Eventually(f, func() bool { return f.waves.Load() >= want }, 2*waitLimit, pollEvery)
}

func (f *fleet) commands() (commands []events.Command) {
	f.Helper()
	reader := f.login("game")
	require.Eventually(f, func() bool {
		ctx, cancel := context.WithTimeout(f.Context(), waitLimit/3)
		defer cancel()
		var err error
		commands, err = reader.Commands(ctx)
		return err == nil
	}, 2*waitLimit, pollEvery)
	return commands
}

func (f *fleet) audit() {
	f.Helper()
	f.settle()
	requireWavesPaidOnce(f.T, int(f.waves.Load()), f.commands())
	f.auditFunnels()
	for _, s := range f.processes {
		require.NotRegexp(f, "level=ERROR|Permissions Violation", s.Stderr())
	}
}

// requireWavesPaidOnce requires that each player was paid once for the hunt, at the right
// moment, and once for the raid.
func requireWavesPaidOnce(t *testing.T, waves int, commands []events.Command) {
	t.Helper()
	var hunts []events.Command
	raids, fans, ids := map[events.Owner]int{}, 0, map[string]bool{}
	for _, cmd := range commands {
		require.False(t, ids[cmd.ID], "the id %s is in the stream twice", cmd.ID)
		require.NotEqual(t, events.EventRejected, cmd.Name, cmd.Data)
		switch ids[cmd.ID] = true; {
		case cmd.Tree == "wolf_hunt" || cmd.Tree == "tutorial":
			hunts = append(hunts, cmd)
		case cmd.Name == reward && cmd.Tree == "festival":
			require.Contains(t, cmd.Owner, "early")
			fans++
		case cmd.Name == reward:
			require.JSONEq(t, `{"gold":200}`, string(cmd.Data))
			raids[cmd.Owner]++
			require.Equal(t, 1, raids[cmd.Owner], "raid rewards for %s", cmd.Owner)
		}
	}
	players := waves * waveParties * partySize
	requireEachPaidOnce(t, players, hunts)
	require.Equal(t, players, len(raids), "players paid for the raid")
	require.Equal(t, waves*waveParties, fans, "fans that heard their broadcast")
	t.Logf("%d players were each paid once for the hunt and once for the raid", players)
}

// awaitCommitted waits until every partition has committed all that is now in the stream.
func (f *fleet) awaitCommitted() {
	f.Helper()
	now := f.await("a status", func(s host.Status) bool { return s.Ready })
	f.await("commits", func(s host.Status) bool { return s.Ready && s.Cursor >= now.Cursor+now.Lag })
}

// awaitReplicas waits until every stream has three that are up to date, and so can lose one.
func (f *fleet) awaitReplicas() {
	f.Helper()
	for _, name := range []string{"GAME_EVENTS", "GAME_COMMANDS", "GAME_LOG", "KV_GAME_LEASES", "OBJ_GAME_OBJECTS"} {
		require.Eventually(f, func() bool {
			stream, err := f.operator.JS.Stream(f.Context(), name)
			if err != nil {
				return false
			}
			followers := stream.CachedInfo().Cluster.Replicas
			return len(followers) == 2 && followers[0].Current && followers[1].Current
		}, waitLimit, pollEvery, name)
	}
}

// oneInEach returns an owner for each partition.
func oneInEach() []events.Owner {
	owners := make([]events.Owner, partitions)
	for i := 0; slices.Contains(owners, ""); i++ {
		owner := events.Owner(fmt.Sprint("player.", i))
		owners[record.Partition{Count: partitions, Routed: true}.Home(owner)] = owner
	}
	return owners
}
