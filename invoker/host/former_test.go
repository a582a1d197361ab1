package host_test

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/persist"
)

func TestARestoreOfAClusterCanBeUndone(t *testing.T) {
	t.Parallel()
	r := newHaltRig(t, 2)
	empty := r.backUp()
	r.send("player.1", "tree.start", `{"tree":"wolf_hunt"}`)
	want := r.state("player.1")
	r.stop()

	var kept []string
	restore := host.ClusterRestore{NATS: r.cfg.NATS, Partitions: 2, Backup: empty, Replace: true, Kept: func(s persist.Save) { kept = append(kept, s.Name) }}
	require.NoError(t, restore.Run(t.Context()))
	require.Len(t, kept, 1)
	again := host.ClusterRestore{NATS: r.cfg.NATS, Partitions: 2, Backup: empty, Replace: true, Warn: func(warning string) { t.Error(warning) }}
	require.NoError(t, again.Run(t.Context()), "a world that was never started has lost no command")

	// A world whose log is damaged is replaced only when the operator gives up its copy.
	info, err := r.stream("GAME_LOG").Info(t.Context(), jetstream.WithSubjectFilter(">"))
	require.NoError(t, err)
	for subject := range info.State.Subjects {
		if strings.Contains(subject, "snapshot.") {
			r.publish(subject, "damaged")
		}
	}
	restore.Backup, restore.Save = "", kept[0]
	require.ErrorContains(t, restore.Run(t.Context()), "give --no-copy")
	restore.NoCopy = true
	require.NoError(t, restore.Run(t.Context()))
	assert.Len(t, kept, 1)
	assert.JSONEq(t, want, r.start().state("player.1"))
}
