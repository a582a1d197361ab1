//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/gameserver"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

const (
	commandStream = "GAME_COMMANDS"
	// rewarded has had a reward by the time that consumers are tried.
	rewarded events.Owner = "player.rewarded"
)

func TestLoginsOfTheEmbeddedServer(t *testing.T) {
	t.Parallel()
	server := newOrchestrator(t, "--game-password", clusterPassword, "--admin-password", "other").Start()
	game, admin := withLogin(server.NATS, "game"), strings.Replace(server.NATS, "://", "://admin:other@", 1)
	playAsGame(t, game)
	useConsumers(t, "game", game)
	useConsumers(t, "admin", admin)
	operate(t, admin)
	requireRefused(t, game, slices.Concat(notForGames, toGames, []string{"$JS.API.INFO"}), []string{"game.admin.>", "game.internal.>", "game.event.>", "game.query.>"})
}

func TestLoginsOfTheCluster(t *testing.T) {
	if !*faults {
		t.Skip("it starts a cluster; run with -faults")
	}
	cluster := startCluster(t, clusterConfig)
	game, operator, orchestrator := cluster.URL("game"), cluster.URL("operator"), cluster.URL("orchestrator")
	serve := func() (both []*testServer) {
		for range 2 {
			both = append(both, newOrchestratorOn(t, orchestrator, "--partitions", "2").Start())
		}
		(&fleet{T: t}).at(cluster.URL).awaitShares(both...)
		return both
	}
	stop := func(servers []*testServer) {
		for _, s := range servers {
			s.Stop(syscall.SIGTERM)
			require.NotContains(t, s.Stderr(), "Permissions Violation")
		}
	}

	servers := serve()
	playAsGame(t, game)
	useConsumers(t, "game", game)
	useConsumers(t, "operator", operator)
	backup := operate(t, operator)

	// What the game's account does not import reaches nobody.
	conn := dial(t, game)
	for _, subject := range notForGames {
		_, err := conn.Request(subject, nil, waitLimit)
		assert.ErrorIs(t, err, nats.ErrNoResponders, subject)
	}
	requireRefused(t, game, toGames, nil)
	requireRefused(t, operator, slices.Concat(notForOperators, toGames), []string{"game.admin.>", "game.internal.>", "game.query.>"})
	requireRefused(t, orchestrator, []string{"$JS.API.STREAM.DELETE.GAME_LOG", "$JS.API.STREAM.MSG.DELETE.GAME_COMMANDS", "game.admin.erase"}, nil)

	stop(servers)
	for _, source := range []string{backup, "--save=kept"} {
		run(t, "restore", source, "--nats", orchestrator, "--partitions", "2", "--replace")
	}
	servers = serve()
	assert.Regexp(t, `festival +success`, run(t, "inspect", string(rewarded), "--nats", operator))
	stop(servers)
}

func TestOneProcessServesWithTheClustersLogin(t *testing.T) {
	if !*faults {
		t.Skip("it starts a cluster; run with -faults")
	}
	cluster := startCluster(t, clusterConfig)
	server := newOrchestratorOn(t, cluster.URL("orchestrator")).Start()
	playAsGame(t, cluster.URL("game"))
	operate(t, cluster.URL("operator"))
	server.Stop(syscall.SIGTERM)
	require.NotContains(t, server.Stderr(), "Permissions Violation")
}

var (
	toGames         = []string{"game.command.player.1.reward.grant", "game.intent.forest"}
	notForOperators = []string{
		"game.internal.event.tick", "game.internal.mark.0",
		"$JS.API.STREAM.CREATE.OTHER", "$JS.API.STREAM.UPDATE.GAME_COMMANDS", "$JS.API.STREAM.PURGE.GAME_COMMANDS",
		"$JS.API.STREAM.DELETE.GAME_COMMANDS", "$JS.API.STREAM.MSG.DELETE.GAME_COMMANDS", "$JS.API.STREAM.MSG.GET.GAME_EVENTS",
		"$JS.API.CONSUMER.CREATE.GAME_EVENTS", "$JS.API.CONSUMER.CREATE.GAME_LOG.c", "$JS.API.CONSUMER.DURABLE.CREATE.GAME_EVENTS.c",
		"$JS.API.CONSUMER.DELETE.GAME_EVENTS.c", "$JS.API.CONSUMER.MSG.NEXT.GAME_EVENTS.c", "$JS.ACK.GAME_EVENTS.c.1.1.1.1.0",
		"$KV.GAME_LEASES.0", "$O.GAME_OBJECTS.M.x",
	}
	notForGames = append([]string{"game.admin.status", "$JS.API.STREAM.INFO.GAME_EVENTS"}, notForOperators...)
)

func requireRefused(t *testing.T, url string, publish, subscribe []string) {
	conn := dial(t, url)
	conn.SetErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	refused := func(subject string, err error) {
		require.NoError(t, err)
		require.NoError(t, conn.Flush())
		assert.ErrorIs(t, conn.LastError(), nats.ErrPermissionViolation, subject)
		assert.ErrorContains(t, conn.LastError(), fmt.Sprintf("%q", subject))
	}
	for _, subject := range publish {
		refused(subject, conn.Publish(subject, nil))
	}
	for _, subject := range subscribe {
		_, err := conn.SubscribeSync(subject)
		refused(subject, err)
	}
}

// playAsGame does all that the manual says a game server may, but for making consumers of its own.
func playAsGame(t *testing.T, url string) {
	conn, ctx := dial(t, url), withTimeout(t)
	game := conn.Client
	live, err := conn.SubscribeSync("game.command.>")
	require.NoError(t, err)
	created, err := game.Latest(ctx)
	require.NoError(t, err)
	require.NoError(t, game.Publish(ctx, begin(rewarded, "festival")))

	// A cluster refuses an id while it is storing the first event that has it.
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(func() { assert.NoError(t, game.Broadcast(ctx, events.Event{Name: "festival.opened", ID: "opening"})) })
	}
	senders.Wait()

	consuming, quit := context.WithCancel(ctx)
	defer quit()
	var consumed []string
	require.ErrorIs(t, game.Consume(consuming, "rewards", func(_ context.Context, cmd events.Command) error {
		if consumed = append(consumed, cmd.Name); cmd.Name == finished {
			quit()
		}
		return nil
	}), context.Canceled)
	assert.Equal(t, []string{reward, finished}, consumed)
	_, err = live.NextMsgWithContext(ctx)
	require.NoError(t, err)

	following, quit := context.WithCancel(ctx)
	defer quit()
	followed := make(chan string, 2)
	shard, err := game.StartFollower(following, func(_ context.Context, cmd events.Command, _ client.Position) error {
		followed <- cmd.Name
		return nil
	})
	require.NoError(t, err)
	require.NoError(t, shard.Follow(ctx, rewarded, created))
	require.Len(t, followed, 2)
	quit()
	require.ErrorIs(t, shard.Wait(), context.Canceled)

	var state struct{ Finished map[string]string }
	require.NoError(t, game.Query(ctx, rewarded, "state", &state))
	assert.Equal(t, "success", state.Finished["festival"])

	// A sense message that cannot be read is answered among the intents.
	intents, err := conn.SubscribeSync("game.intent.forest")
	require.NoError(t, err)
	require.NoError(t, game.Publish(ctx, events.Event{Owner: "zone.forest", Name: "npc.spawn", Data: `{"npc":"b","brain":"bandit","pos":[0,0,0]}`}))
	require.Eventually(t, func() bool {
		assert.NoError(t, conn.Publish("game.sense.forest", []byte(`{"seq":"one"}`)))
		msg, err := intents.NextMsg(100 * time.Millisecond)
		return err == nil && strings.Contains(string(msg.Data), "rejected")
	}, waitLimit, pollEvery)
	assert.NoError(t, conn.LastError())
}

// useConsumers makes each kind of pull consumer on each subject that NATS clients use for that.
func useConsumers(t *testing.T, user, url string) {
	const create = "$JS.API.CONSUMER.CREATE." + commandStream
	own, rewards := "game.command."+string(rewarded)+".>", "game.command.*.*."+reward
	two := []string{rewards, "game.command.*.*." + finished}
	for kind, c := range map[string]struct {
		subject string
		config  jetstream.ConsumerConfig
	}{
		"unnamed":              {create, jetstream.ConsumerConfig{}},
		"unnamed and filtered": {create, jetstream.ConsumerConfig{FilterSubject: own}},
		"named":                {create + ".a", jetstream.ConsumerConfig{Name: "a"}},
		"filtered by owner":    {create + ".b." + own, jetstream.ConsumerConfig{Durable: "b", FilterSubject: own}},
		"filtered by name":     {create + ".c." + rewards, jetstream.ConsumerConfig{Durable: "c", FilterSubject: rewards}},
		"with two filters":     {create + ".d", jetstream.ConsumerConfig{Durable: "d", FilterSubjects: two}},
		"durable, the old way": {"$JS.API.CONSUMER.DURABLE.CREATE." + commandStream + ".e", jetstream.ConsumerConfig{Durable: "e", FilterSubjects: two}},
	} {
		t.Run(user+" uses a consumer "+kind, func(t *testing.T) {
			conn, ctx := dialUntilRefused(t, url)
			c.config.InactiveThreshold = waitLimit
			request, err := json.Marshal(map[string]any{"stream_name": commandStream, "config": c.config})
			require.NoError(t, err)
			answer, err := conn.RequestWithContext(ctx, c.subject, request)
			require.NoError(t, err)
			var made jetstream.ConsumerInfo
			require.NoError(t, json.Unmarshal(answer.Data, &made))
			require.NotEmpty(t, made.Name, "%s", answer.Data)

			consumer, err := conn.JS.Consumer(ctx, commandStream, made.Name)
			require.NoError(t, err)
			msg := pullOne(ctx, t, consumer)
			require.NoError(t, msg.InProgress())
			require.NoError(t, msg.DoubleAck(ctx))

			stream, err := conn.JS.Stream(ctx, commandStream)
			require.NoError(t, err)
			var listed []string
			for name := range stream.ConsumerNames(ctx).Name() {
				listed = append(listed, name)
			}
			assert.Contains(t, listed, made.Name)
			assert.NotNil(t, <-stream.ListConsumers(ctx).Info())
			require.NoError(t, stream.DeleteConsumer(ctx, made.Name))
		})
	}
	for _, filters := range [][]string{nil, {own}, two} {
		t.Run(fmt.Sprint(user, " uses an ordered consumer with ", len(filters), " filters"), func(t *testing.T) {
			conn, ctx := dialUntilRefused(t, url)
			consumer, err := conn.JS.OrderedConsumer(ctx, commandStream, jetstream.OrderedConsumerConfig{FilterSubjects: filters})
			require.NoError(t, err)
			for range 2 { // the second fetch resets it
				pullOne(ctx, t, consumer)
			}
		})
	}
}

// pullOne asks again while a new consumer is unknown to the server that the client has reached.
func pullOne(ctx context.Context, t *testing.T, consumer jetstream.Consumer) jetstream.Msg {
	for poll := time.Tick(pollEvery); ; <-poll {
		msg, err := consumer.Next(jetstream.FetchContext(ctx))
		if !errors.Is(err, nats.ErrNoResponders) || ctx.Err() != nil {
			require.NoError(t, err)
			return msg
		}
	}
}

// dialUntilRefused ends its context at a forbidden subject, which would get no answer.
func dialUntilRefused(t *testing.T, url string) (*gameserver.Connection, context.Context) {
	conn := dial(t, url)
	ctx, cancel := context.WithCancel(withTimeout(t))
	conn.SetErrorHandler(func(*nats.Conn, *nats.Subscription, error) { cancel() })
	t.Cleanup(func() { assert.NoError(t, conn.LastError()) })
	return conn, ctx
}

// operate runs each command that talks to a running world. It leaves the save "kept", and returns a backup.
func operate(t *testing.T, url string) (backup string) {
	ask := func(args ...string) string {
		return run(t, append(args, "--nats", url, "--timeout", waitLimit.String())...)
	}
	watch := launch(t, nil, "watch", "--owner", "player.1", "--nats", url, "--timeout", waitLimit.String())
	watch.Says("watching")
	ask("send", "player.1", "tree.start", `{"tree":"wolf_hunt"}`)
	ask("send", "player.1", "tree.start", `{"tree":"festival"}`)
	ask("broadcast", "festival.opened")
	watch.Says(finished)
	watch.Stop(syscall.SIGINT)
	assert.Contains(t, ask("status"), "ready")
	assert.Contains(t, ask("inspect", "player.1"), "wolf_hunt")
	assert.Contains(t, ask("why", "player.1"), "tree.start")
	ask("repair", "player.1", "complete", "wolf_hunt", "meet")
	assert.Contains(t, ask("census"), "wolf_hunt")
	ask("migrate")

	exported := filepath.Join(t.TempDir(), "player.json")
	require.NoError(t, os.WriteFile(exported, []byte(ask("export", "player.1")), 0o600))
	ask("import", exported, "--as", "player.copy")
	ask("erase", "player.copy")

	backup = filepath.Join(t.TempDir(), "backup")
	ask("backup", backup)
	ask("backup", "--halt", backup+".halted")
	ask("unhalt")
	ask("save", "kept")
	ask("save", "spare")
	assert.Contains(t, ask("saves"), "spare")
	ask("saves", "delete", "spare")
	if !strings.Contains(ask("status"), "PARTITION") { // a cluster loads a save by a restore
		ask("load", "kept")
	}
	return backup
}
