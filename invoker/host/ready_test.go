package host_test

import (
	"io"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// probe returns the status and the body of a route, as one text.
func (r *rig) probe(route string) string {
	response, err := http.Get("http://" + r.host.HTTPAddr() + route)
	require.NoError(r, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(r, err)
	return strconv.Itoa(response.StatusCode) + " " + string(body)
}

// awaitNotReady requires that /readyz, the status and the metric come to agree on a cause.
func (r *rig) awaitNotReady(cause string) {
	require.EventuallyWithT(r, func(t *assert.CollectT) { assert.Regexp(t, "^503 "+cause, r.probe("/readyz")) }, patience, 20*time.Millisecond)
	status := r.host.Status(r.Context())
	assert.False(r, status.Ready)
	assert.Regexp(r, cause, status.Cause)
	assert.Contains(r, r.probe("/metrics"), "\nthroughline_ready 0\n")
}

func TestAFullCommandStreamIsNotReady(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.HTTP, r.cfg.Streams.MaxCommandBytes = "127.0.0.1:0", 1
	r.start().hunt("player.1")
	r.awaitNotReady("no command could be published for .*maximum bytes exceeded")

	roomy := r.stream(world.CommandStream()).CachedInfo().Config
	roomy.MaxBytes = -1
	_, err := r.js.UpdateStream(t.Context(), roomy)
	require.NoError(t, err)
	r.settle()
	assert.Equal(t, "200 ready\n", r.probe("/readyz"))
	assert.Equal(t, 1, r.count("reward.grant"))
}

func TestProbesAnswerWhileANodeBlocksPlay(t *testing.T) {
	t.Parallel()
	r, release := newRig(t), make(chan struct{})
	r.cfg.HTTP = "127.0.0.1:0"
	r.cfg.Definitions = []nodes.Definition{nodes.Tree("t", nodes.Condition("hangs", func(nodes.Context) bool { <-release; return true }))}
	r.start()
	func() {
		defer close(release)
		r.send("player.1", events.TreeStart, `{"tree":"t"}`)
		r.awaitNotReady("play has been blocked")
		require.True(t, r.host.Stuck())
	}()
	r.settle()
	assert.Equal(t, "200 ready\n", r.probe("/readyz"))
}
