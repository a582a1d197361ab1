package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func TestARenamedRewardIsNamedByCheckPlanAndServe(t *testing.T) {
	errand := func(reward string, version uint64) []nodes.Definition {
		return []nodes.Definition{quest.New("errand", quest.Reward(reward, nil), quest.Count("go", "went", 1)).Version(version)}
	}
	dir := t.TempDir()
	manifest, backup, data := filepath.Join(dir, "manifest.json"), filepath.Join(dir, "backup"), filepath.Join(dir, "data")
	which := events.Data{"quest": "errand"}
	played := invokertest.New(t, errand("advance", 1)).Send("quest.accept", which).Send("quest.abandon", which)
	require.NoError(t, os.WriteFile(backup, played.Snapshot(), 0o600))
	require.Zero(t, invoke(t, errand("advance", 1), []string{"check", "--write-manifest", manifest}).status)
	require.Zero(t, invoke(t, errand("advance", 1), []string{"restore", backup, "--data", data}).status)

	check, plan := []string{"check", "--manifest", manifest}, []string{"plan", backup}
	for _, args := range [][]string{check, plan, {"serve", "--data", data, "--listen", "127.0.0.1:0", "--http", "off"}} {
		got := invoke(t, errand("deposit", 2), args)
		assert.Equal(t, exitFailure, got.status, args[0])
		assert.Contains(t, got.stdout+got.stderr, `RenameNode("advance", "deposit")`, args[0])
	}
	migrated := append(errand("deposit", 2), nodes.Migrate("errand", 1, nodes.RenameNode("advance", "deposit")))
	assert.Zero(t, invoke(t, migrated, check).status)
	assert.Regexp(t, `errand +\(all\) +0 +1 +0 +0`, invoke(t, migrated, plan).stdout)
}
