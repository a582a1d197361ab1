package host_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
)

func TestARollbackShowsInTheCensusBeforeAnyOwnerIsLoaded(t *testing.T) {
	t.Parallel()
	ferry := nodes.Tree("ferry", nodes.Await("board", "board"), nodes.Emit("sail", "sail", nil))
	r := newRig(t)
	r.cfg.HTTP, r.cfg.Definitions = "127.0.0.1:0", []nodes.Definition{ferry.Version(2)}
	r.start()
	r.send("player.1", "tree.start", `{"tree":"ferry"}`)
	r.send("player.2", "tree.start", `{"tree":"ferry"}`)
	r.settle()
	r.stop()

	r.cfg.Definitions = []nodes.Definition{ferry}
	_, scrape := r.start().fetch(http.MethodGet, "/metrics", "")
	assert.Contains(t, scrape, "\nthroughline_saves_set_aside 2\n")
	census, err := r.host.Census(t.Context(), nil)
	require.NoError(t, err)
	const reason = "saved by version 2, and this is version 1"
	assert.Equal(t, []host.Aside{{Owner: "player.1", Tree: "ferry", Reason: reason}, {Owner: "player.2", Tree: "ferry", Reason: reason}}, census.Aside)

	r.send("player.1", "board", "")
	r.settle()
	why, err := r.host.Why(t.Context(), "player.1", 1, "")
	require.NoError(t, err)
	assert.Equal(t, "kept", why[0].Reasons[0].Gist)
	r.stop()

	r.cfg.Definitions = []nodes.Definition{ferry.Version(2)}
	census, err = r.start().host.Census(t.Context(), nil)
	require.NoError(t, err)
	assert.Zero(t, census.SetAside)
	assert.Equal(t, []string{"sail", "tree.finished"}, names(r.commands(2)))
}

func TestTheCensusGivesEachBranchItsOwnWait(t *testing.T) {
	t.Parallel()
	chores := nodes.Tree("chores", nodes.All("both", nodes.Await("sweep", "sweep"), nodes.Sequence(nodes.Await("wash", "wash"), nodes.Await("dry", "dry"))))
	inv, err := invoker.New([]nodes.Definition{chores}, invoker.Config{Now: time.Now()})
	require.NoError(t, err)
	require.NoError(t, inv.HandleEvent(events.Event{Owner: "player.1", Name: "tree.start", Data: `{"tree":"chores"}`}))
	require.NoError(t, inv.Update(100*time.Second))
	require.NoError(t, inv.HandleEvent(events.Event{Owner: "player.1", Name: "wash"}))
	require.NoError(t, inv.Update(30*time.Second))
	snapshot, err := inv.Snapshot()
	require.NoError(t, err)
	backup := filepath.Join(t.TempDir(), "backup")
	require.NoError(t, os.WriteFile(backup, snapshot, 0o600))

	census, err := host.CensusOf(t.Context(), backup, nil)
	require.NoError(t, err)
	waits := map[string][2]float64{}
	for _, c := range census.Crowds {
		waits[c.Node] = [2]float64{c.MeanSeconds, c.LongestSeconds}
	}
	assert.Equal(t, map[string][2]float64{"": {130, 130}, "both": {130, 130}, "sweep": {130, 130}, "dry": {30, 30}}, waits)
}
