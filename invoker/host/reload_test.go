package host_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// A reloadingRig starts with some definitions, and is given others as if their files had changed.
type reloadingRig struct {
	*rig
	next    atomic.Pointer[host.Content]
	shipped int
}

func newReloadingRig(t *testing.T, definitions ...nodes.Definition) *reloadingRig {
	r := &reloadingRig{rig: newRig(t)}
	r.cfg.Definitions, r.cfg.HTTP = nil, "127.0.0.1:0"
	r.cfg.Load = func() (host.Content, error) {
		next := r.next.Load()
		if next == nil {
			panic("no such sheet")
		}
		return *next, nil
	}
	r.write(definitions)
	r.start()
	return r
}

func (r *reloadingRig) write(definitions []nodes.Definition) {
	r.shipped++
	r.next.Store(&host.Content{Definitions: definitions, Digest: fmt.Sprint("files", r.shipped)})
}

func (r *reloadingRig) reload(definitions ...nodes.Definition) (host.Reloaded, error) {
	r.write(definitions)
	return r.host.Reload(r.Context(), nil)
}

func codeOf(t *testing.T, err error) string {
	coded, ok := errors.AsType[*invoker.QueryError](err)
	require.True(t, ok, "%v", err)
	return coded.Code
}

func errand(reward, step string, times int) nodes.Definition {
	return quest.New("errand", quest.Reward(reward, nil), quest.Count(step, "went", times), quest.Reward("pay", nil))
}

func TestAReloadIsAPatch(t *testing.T) {
	t.Parallel()
	r := newReloadingRig(t, errand("advance", "go", 10))
	r.send("player.1", "quest.accept", `{"quest":"errand"}`)
	r.send("player.1", "went", "")
	r.settle()

	answer, err := r.reload(errand("advance", "walk", 10))
	require.NoError(t, err)
	require.Len(t, answer.Warnings, 1)
	assert.Contains(t, answer.Warnings[0], `errand: any save at "go" is set aside`)
	census, err := r.host.Census(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, 1, census.SetAside)
	r.send("player.1", "went", "")
	r.settle()
	assert.Equal(t, 1, r.count(events.RewardGrant))

	answer, err = r.reload(errand("advance", "go", 2), nodes.Tree("newcomer", nodes.Await("arrive", "arrived")))
	require.NoError(t, err)
	assert.Equal(t, "files3", answer.Content)
	require.Eventually(t, func() bool { return r.count(events.RewardGrant) == 2 }, patience, patience/1000, "both events have counted")

	response, err := http.Get("http://" + r.host.HTTPAddr() + "/tree?name=newcomer")
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(page), "arrived")
}

func TestARefusedReloadLeavesTheRunningContent(t *testing.T) {
	t.Parallel()
	r := newReloadingRig(t, errand("deposit", "go", 2))
	_, err := r.reload(errand("advance", "go", 2))
	require.NoError(t, err, "nobody has been paid yet")
	r.send("player.1", "quest.accept", `{"quest":"errand"}`)
	r.send("player.1", "went", "")
	r.settle()

	requireRefused := func(err error, cause string) {
		assert.Equal(t, "refused", codeOf(t, err))
		assert.ErrorContains(t, err, cause)
		status := r.host.Status(t.Context())
		assert.Contains(t, status.ReloadError, cause)
		assert.Equal(t, "files2", status.Content)
	}
	_, err = r.reload(errand("deposit", "go", 1))
	requireRefused(err, `"advance" is gone and "deposit" is new`)
	_, err = r.reload(errand("advance", "go", 1), errand("advance", "go", 1))
	requireRefused(err, "errand")
	r.next.Store(nil)
	_, err = r.host.Reload(t.Context(), nil)
	requireRefused(err, "no such sheet")

	assert.Equal(t, 1, r.count(events.RewardGrant))
	r.send("player.1", "went", "")
	r.settle()
	assert.Equal(t, 2, r.count(events.RewardGrant))

	_, err = r.host.Halt(t.Context(), nil)
	require.NoError(t, err)
	_, err = r.reload(errand("advance", "go", 3))
	assert.Equal(t, "halted", codeOf(t, err))
	require.NoError(t, r.host.Unhalt(t.Context()))
	_, err = r.host.Reload(t.Context(), nil)
	require.NoError(t, err)
	assert.Empty(t, r.host.Status(t.Context()).ReloadError)
}

type flaw string

func (f flaw) Define(r nodes.Registry) { r.Warn(errors.New(string(f))) }

func TestAReloadLogsEachWarningOnce(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	r, loads := newRig(t), 0
	r.cfg.Definitions, r.cfg.Logger = nil, slog.New(slog.NewTextHandler(&log, nil))
	r.cfg.Load = func() (host.Content, error) {
		loads++
		return host.Content{Definitions: []nodes.Definition{flaw("a gap")}, Digest: fmt.Sprint(loads), Warnings: []string{"a slip"}}, nil
	}
	r.start()
	answer, err := r.host.Reload(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"a slip", "a gap"}, answer.Warnings)
	r.stop()
	for _, warning := range answer.Warnings {
		assert.Equal(t, 2, strings.Count(log.String(), warning), "one for the start and one for the reload:\n%s", &log)
	}
}

func TestFixedDefinitionsCannotBeReloaded(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	assert.Contains(t, r.ask(world.AdminSubject("reload")), `{"error":{"code":"unsupported"`)
	assert.Empty(t, r.host.Status(t.Context()).ReloadError)
}

func TestAReloadReachesEveryPartition(t *testing.T) {
	t.Parallel()
	const players = 8
	r := &reloadingRig{rig: newRig(t)}
	r.cfg.Definitions, r.cfg.Partitions = nil, 2
	r.cfg.Load = func() (host.Content, error) { return *r.next.Load(), nil }
	r.write([]nodes.Definition{errand("advance", "go", 10)})
	r.start()
	sendAll := func(name, data string) {
		for i := range players {
			r.send(events.Owner(fmt.Sprint("player.", i)), name, data)
		}
		r.settle()
	}
	sendAll("quest.accept", `{"quest":"errand"}`)

	_, err := r.reload(errand("advance", "go", 1))
	require.NoError(t, err)
	sendAll("went", "")
	assert.Equal(t, "files2", r.host.Status(t.Context()).Content)
	assert.Equal(t, 2*players, r.count(events.RewardGrant))
}
