package host_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker/host/admin"
)

func TestFunnelsOutlastARestartAndGoBackWithALoad(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.HTTP = "127.0.0.1:0"
	r.start().hunt("player.1")
	r.send("player.2", "tree.start", `{"tree":"wolf_hunt"}`)
	r.settle()
	_, err := r.host.Save(r.Context(), "early", nil)
	require.NoError(t, err)
	r.hunt("player.3")
	r.settle()
	r.stop()

	_, scrape := r.start().fetch(http.MethodGet, "/metrics", "")
	for _, line := range []string{
		`started_total{tree="wolf_hunt"} 3`, `reached_total{step="meet",tree="wolf_hunt"} 3`, `reached_total{step="pay",tree="wolf_hunt"} 2`,
		`ended_seconds_count{result="completed",tree="wolf_hunt"} 2`, `ended_seconds_count{result="failed",tree="wolf_hunt"} 0`,
	} {
		assert.Contains(t, scrape, "\nthroughline_funnel_"+line+"\n")
	}

	_, err = r.host.Load(r.Context(), "early", nil)
	require.NoError(t, err)
	totals, err := r.host.Funnels(r.Context(), admin.FunnelRequest{})
	require.NoError(t, err)
	require.Len(t, totals, 1)
	assert.Equal(t, []uint64{2, 1, 1}, []uint64{totals[0].Started, totals[0].Completed.Count, totals[0].Active})
	assert.Empty(t, totals[0].Steps)
}
