package main

import (
	"encoding/json"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker/host/admin"
)

// auditFunnels requires that every hunt and raid was counted once at each stage, whatever was killed.
func (f *fleet) auditFunnels() {
	f.Helper()
	parties := uint64(f.waves.Load()) * waveParties
	for tree, want := range map[string]uint64{"wolf_hunt": parties * partySize, "ogre_raid": parties} {
		var answer admin.FunnelAnswer
		require.NoError(f, json.Unmarshal([]byte(f.ask("funnel", tree, "--json")), &answer))
		funnel := answer.Funnels[0]
		require.Equal(f, want, funnel.Started, "starts of %s", tree)
		require.Equal(f, want, funnel.Completed.Count, "completions of %s", tree)
		for _, step := range funnel.Steps {
			require.Equal(f, want, step.Count, "arrivals at %s/%s", tree, step.Node)
		}
	}
}
