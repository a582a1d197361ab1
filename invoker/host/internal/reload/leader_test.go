package reload

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// A testCluster is three standbys on a real NATS server. They play "old", and their folders hold "new".
type testCluster struct {
	*testing.T
	a, b, c *testProcess
	ranks   atomic.Uint64
	// betweenRounds is called once all have passed the first.
	betweenRounds func()
}

// A testProcess implements Cluster for its Leader.
type testProcess struct {
	*Leader
	cluster *testCluster
	rank    atomic.Uint64
	files   atomic.Pointer[testFiles]
}

type testFiles struct {
	digest, reward string
	fault          error
}

func (f *testFiles) load() (*Content, error) {
	if f.fault != nil {
		return nil, f.fault
	}
	return NewContent([]nodes.Definition{quest.New("errand", quest.Reward(f.reward, nil))}, f.digest, nil)
}

func (p *testProcess) Members() []string                { return []string{"a", "b", "c"} }
func (p *testProcess) Rank() uint64                     { return p.rank.Load() }
func (p *testProcess) Announce(_ *Content, rank uint64) { p.rank.Store(rank) }

func (p *testProcess) Promote(context.Context, *Content) (uint64, error) {
	p.cluster.betweenRounds()
	return p.cluster.ranks.Add(1), nil
}

func (p *testProcess) reload() (admin.ReloadAnswer, error) {
	return p.lead(p.cluster.Context(), nil, struct{}{}, nil)
}

// stop returns once NATS knows that the process no longer listens.
func (p *testProcess) stop() {
	closed := p.Router.Conn.StatusChanged(nats.CLOSED)
	require.NoError(p.cluster, p.Router.Conn.Drain())
	<-closed
}

func newTestCluster(t *testing.T) *testCluster {
	t.Parallel()
	server, err := natsbus.StartServer(natsbus.ServerConfig{World: events.DefaultWorld, Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	cluster := &testCluster{T: t, betweenRounds: func() {}}
	start := func(name string) *testProcess {
		conn, err := server.Connect()
		require.NoError(t, err)
		t.Cleanup(conn.Close)
		js, err := jetstream.New(conn)
		require.NoError(t, err)
		first, err := (&testFiles{digest: "old", reward: "pay"}).load()
		require.NoError(t, err)
		p := &testProcess{cluster: cluster}
		p.files.Store(&testFiles{digest: "new", reward: "pay"})
		p.Leader = NewLeader(&Member{
			Library: NewLibrary(first, func() (*Content, error) { return p.files.Load().load() }),
			Router:  route.NewRouter(js, events.DefaultWorld, 0, name), Logger: slog.New(slog.DiscardHandler), Cluster: p,
		})
		serve, err := p.Listen(t.Context().Done())
		require.NoError(t, err)
		require.NoError(t, conn.Flush())
		go serve(t.Context())
		return p
	}
	cluster.a, cluster.b, cluster.c = start("a"), start("b"), start("c")
	return cluster
}

func (c *testCluster) playing() []string {
	return []string{c.a.Library.Current().Digest, c.b.Library.Current().Digest, c.c.Library.Current().Digest}
}

func TestAFailedFirstRoundNamesItsCauseAndChangesNothing(t *testing.T) {
	t.Parallel()
	broken := &testFiles{fault: errors.New("inn.yarn:3: no such node")}
	for name, test := range map[string]struct {
		spoil       func(*testCluster)
		code, cause string
	}{
		"a stopped process": {func(c *testCluster) { c.b.stop() }, "unavailable", "^process b:\nit does not answer"},
		"a silent process": {func(c *testCluster) {
			c.b.stop()
			_, err := c.a.Router.Conn.SubscribeSync(c.b.subject("b", "*"))
			require.NoError(c, err)
			c.a.silenceLimit = 50 * time.Millisecond
		}, "unavailable", "^process(es)? b(, c)?:\nit has been silent for 50ms"},
		"another release": {func(c *testCluster) { c.a.Release = "v2" }, "refused", "a and b are of different releases"},
		"an unheld partition": {func(c *testCluster) {
			c.a.Router = route.NewRouter(c.a.Router.JetStream, events.DefaultWorld, 1, "a")
		}, "unavailable", "no process holds partition 0"},
		"different files": {
			func(c *testCluster) { c.c.files.Store(&testFiles{digest: "old", reward: "pay"}) },
			"refused", "different files.*\nprocess a has new\nprocess b has new\nprocess c has old$",
		},
		"a renamed reward that nobody has had": {
			func(c *testCluster) { c.c.files.Store(&testFiles{digest: "new", reward: "wage"}) },
			"refused", `^process c:\n.*"pay" is gone and "wage" is new`,
		},
		"one fault on two machines": {
			func(c *testCluster) { c.a.files.Store(broken); c.c.files.Store(broken) },
			"refused", "^processes a, c:\ninn.yarn:3: no such node$",
		},
		"a fault behind a stopped process": {
			func(c *testCluster) { c.b.stop(); c.c.files.Store(broken) },
			"refused", "^process b:\nit does not answer.*\nprocess c:\ninn.yarn:3",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newTestCluster(t)
			test.spoil(c)
			_, err := c.a.reload()
			require.Error(t, err)
			assert.Equal(t, test.code, rpc.Coded(err).Code)
			assert.Regexp(t, test.cause, c.a.Failure())
			assert.Equal(t, []string{"old", "old", "old"}, c.playing())
			assert.Zero(t, c.ranks.Load())
		})
	}
}

func TestAProcessLostBetweenTheRoundsIsReportedAndOutranked(t *testing.T) {
	c := newTestCluster(t)
	c.betweenRounds = c.b.stop
	_, err := c.a.reload()
	require.Error(t, err)
	assert.Equal(t, "unavailable", rpc.Coded(err).Code)
	assert.Contains(t, c.a.Failure(), "run reload again: process b:\nit does not answer")
	assert.Equal(t, []string{"new", "old", "new"}, c.playing())
	assert.Less(t, c.b.Rank(), c.c.Rank())
}

func TestAReloadOfTheSameFilesEvensOutTheRanks(t *testing.T) {
	c := newTestCluster(t)
	for _, want := range []bool{true, false} {
		answer, err := c.a.reload()
		require.NoError(t, err)
		assert.Equal(t, want, answer.Changed)
		assert.EqualValues(t, 1, c.b.Rank())
	}
	// So it is when a leader dies after it has promoted the content, and starts again.
	c.a.rank.Store(c.ranks.Add(1))
	answer, err := c.a.reload()
	require.NoError(t, err)
	assert.False(t, answer.Changed)
	assert.Equal(t, []uint64{3, 3, 3}, []uint64{c.a.Rank(), c.b.Rank(), c.c.Rank()})
}

func TestAFormerLeaderForgetsItsFailure(t *testing.T) {
	c := newTestCluster(t)
	old := &testFiles{digest: "old", reward: "pay"}
	c.a.files.Store(old)
	c.b.files.Store(old)
	_, err := c.a.reload()
	require.Error(t, err)
	c.c.files.Store(old)
	_, err = c.b.reload()
	require.NoError(t, err)
	assert.Empty(t, c.a.Failure())
}

func TestAClusterWithNoFoldersKeepsNoFailure(t *testing.T) {
	c := newTestCluster(t)
	c.a.Library.load = nil
	_, err := c.a.reload()
	require.Error(t, err)
	assert.Equal(t, "unsupported", rpc.Coded(err).Code)
	assert.Empty(t, c.a.Failure())
}

func TestOnlyTheFirstDifferentFailuresAreListed(t *testing.T) {
	t.Parallel()
	processes := []string{"a", "b", "c", "d", "e", "f"}
	var errs []error
	for _, name := range processes {
		errs = append(errs, errors.New("fault of "+name))
	}
	assert.Regexp(t, "fault of d\nand 2 other failures$", joinFailures(processes, errs).Error())
}
