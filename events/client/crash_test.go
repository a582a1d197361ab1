package client_test

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

const (
	readerVariable  = "CLIENT_TEST_READER"
	addressVariable = "CLIENT_TEST_ADDRESS"
)

// TestMain runs the tests, or else the game that one of them kills.
func TestMain(m *testing.M) {
	reader := os.Getenv(readerVariable)
	if reader == "" {
		// Most of these tests wait for NATS or a timer, so more can run than there are cores.
		if err := flag.Set("test.parallel", strconv.Itoa(max(6, runtime.GOMAXPROCS(0)))); err != nil {
			log.Fatal(err)
		}
		m.Run()
		return
	}
	conn := must(nats.Connect(os.Getenv(addressVariable), nats.UserInfo("game", "game-pass")))
	check(readers[reader](context.Background(), conn, func(_ context.Context, cmd events.Command) error {
		if cmd.Name == events.RewardGrant {
			n := cmd.Data.Get("n").Int()
			if fmt.Println(n); n == 3 {
				select {}
			}
		}
		return nil
	}))
}

// manualSettings returns the consumer that the manual prints, named "bank".
func manualSettings() (cfg jetstream.ConsumerConfig) {
	page := must(os.ReadFile("../../docs/protocol.md"))
	check(json.Unmarshal(regexp.MustCompile(`\{"durable_name"[^}]*\}`).Find(page), &cfg))
	cfg.Durable = "bank"
	return cfg
}

type handler = func(context.Context, events.Command) error

// readers are the two ways for a game to read through the consumer "bank".
var readers = map[string]func(context.Context, *nats.Conn, handler) error{
	"Consume": func(ctx context.Context, conn *nats.Conn, handle handler) error {
		return must(client.New(conn, client.Config{})).Consume(ctx, "bank", handle)
	},
	"the manual": func(ctx context.Context, conn *nats.Conn, handle handler) error {
		consumer := must(must(jetstream.New(conn)).CreateOrUpdateConsumer(ctx, "GAME_COMMANDS", manualSettings()))
		messages := must(consumer.Messages())
		defer messages.Stop()
		for last := ""; ; {
			msg, err := messages.Next(jetstream.NextContext(ctx))
			if err != nil {
				return err
			}
			var cmd events.Command
			if check(json.Unmarshal(msg.Data(), &cmd)); cmd.ID != last {
				check(handle(ctx, cmd))
			}
			last = cmd.ID
			check(msg.Ack())
		}
	},
}

func (w *world) bank() jetstream.Consumer { return must(w.stream().Consumer(w.ctx, "bank")) }

func (w *world) requireManualSettings() {
	want, got := manualSettings(), w.bank().CachedInfo().Config
	assert.Less(w.t, want.AckWait, 1500*time.Millisecond)
	assert.Equal(w.t, want, jetstream.ConsumerConfig{
		Durable: got.Durable, FilterSubject: got.FilterSubject, AckPolicy: got.AckPolicy, AckWait: got.AckWait, MaxAckPending: got.MaxAckPending,
	})
}

func TestAKilledGameResumesInOrder(t *testing.T) {
	t.Parallel()
	for name, read := range readers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, db := newWorld(t), newGameDB()
			w.earn(ann, 1, 6)
			game := exec.CommandContext(w.ctx, must(os.Executable()))
			game.Env, game.Stderr = append(os.Environ(), readerVariable+"="+name, addressVariable+"="+w.listen), os.Stderr
			lines := bufio.NewScanner(must(game.StdoutPipe()))
			require.NoError(t, game.Start())
			for _, want := range []string{"1", "2", "3"} {
				require.True(t, lines.Scan())
				require.Equal(t, want, lines.Text())
			}
			require.NoError(t, game.Process.Kill())
			require.Error(t, game.Wait())
			killed := time.Now()
			w.requireManualSettings()

			// The game had stored two rewards. The third was in hand, so it must come first.
			db.paid[ann] = []int64{1, 2}
			ctx, cancel := context.WithCancel(w.ctx)
			done := make(chan error, 1)
			go func() { done <- read(ctx, w.conn, db.take) }()
			db.requirePaid(t, ann, 6)
			t.Log("all were paid", time.Since(killed), "after the kill")
			cancel()
			require.ErrorIs(t, <-done, context.Canceled)
		})
	}
}

func TestConsumeTakesOverTheConsumerOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	w, db := newWorld(t), newGameDB()
	old := must(w.stream().CreateConsumer(w.ctx, jetstream.ConsumerConfig{
		Durable: "bank", FilterSubject: "game.command.>", AckWait: 5 * time.Second, MaxAckPending: 1,
	}))
	w.earn(ann, 1, 3)
	require.NoError(t, must(old.Next()).DoubleAck(w.ctx))
	db.paid[ann] = []int64{1}
	defer w.consume(db.take)()
	db.requirePaid(t, ann, 3)
	w.requireManualSettings()
}

func TestASlowHandlerKeepsItsCommand(t *testing.T) {
	t.Parallel()
	w, db := newWorld(t), newGameDB()
	// The handler holds the first command for eight reports of progress, which outlast the wait.
	var reports atomic.Int64
	release, admin := make(chan struct{}), w.admin.Conn()
	must(admin.Subscribe("$JS.ACK.>", func(msg *nats.Msg) {
		if string(msg.Data) == "+WPI" && reports.Add(1) == 8 {
			close(release)
		}
	}))
	require.NoError(t, admin.Flush())
	slow := func(ctx context.Context, cmd events.Command) error {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return db.take(ctx, cmd)
	}
	// The second would be given the command if the first lost it.
	defer w.consume(slow)()
	defer w.consume(slow)()
	w.earn(ann, 1, 3)
	db.requirePaid(t, ann, 3)
}

// A report of progress may come too late, as when the network stalls.
func TestACommandRedeliveredToItsHandlerIsHandledOnce(t *testing.T) {
	t.Parallel()
	w, db := newWorld(t), newGameDB()
	release := make(chan struct{})
	defer w.consume(func(ctx context.Context, cmd events.Command) error {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return db.take(ctx, cmd)
	})()
	w.earn(ann, 1, 3)
	require.Eventually(t, func() bool {
		bank, err := w.stream().Consumer(w.ctx, "bank")
		return err == nil && bank.CachedInfo().NumAckPending == 1
	}, patience, poll)
	hasty := w.bank().CachedInfo().Config
	hasty.AckWait = 10 * time.Millisecond
	must(w.stream().UpdateConsumer(w.ctx, hasty))
	require.Eventually(t, func() bool { return w.bank().CachedInfo().Delivered.Consumer > 2 }, patience, poll)
	close(release)
	db.requirePaid(t, ann, 3)
}
