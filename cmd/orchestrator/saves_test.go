//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	old, fresh := newOrchestrator(t).Start(), newOrchestrator(t)
	whole := hunt("player.1")
	begun, rest := whole[:7], whole[7:]
	old.Send(begun...)
	old.Settle(0)
	backup := filepath.Join(t.TempDir(), "monday.backup")
	old.Run("backup", backup)
	assert.Equal(t, "no saves yet\n", old.Run("saves"))
	assert.Regexp(t, `wolf_hunt +1 +hunt +1 `, run(t, "census", backup))
	old.Send(rest...)
	old.Settle(0)
	first := old.Commands()[0]
	launch(t, nil, "restore", backup, "--data", old.Dir).Fails(old.Dir)
	old.Stop(syscall.SIGTERM)

	good, err := os.ReadFile(backup)
	require.NoError(t, err)
	for cause, bad := range map[string]string{
		"truncated":              string(good[:len(good)-1]),
		"checksum":               strings.Replace(string(good), "wolf_hunt", "wolf_hint", 1),
		"not a Throughline save": "a shopping list, and quite a long one",
	} {
		launch(t, nil, "restore", writeFile(t, bad), "--data", old.Dir).Fails(cause)
		launch(t, nil, "plan", writeFile(t, bad)).Fails(cause)
	}

	assert.NotContains(t, run(t, "restore", backup, "--data", fresh.Dir), "replaced")
	assert.Contains(t, run(t, "restore", backup, "--data", old.Dir), "before-load-")
	assert.Contains(t, run(t, "compact", "--data", old.Dir), "compacted")
	for server, earlier := range map[*testServer]int{fresh: 0, old: 2} {
		server.Start().Send(rest[1:]...)
		server.Settle(0)
		require.Equal(t, []string{"world.loaded"}, names(server.Commands()[earlier:]), "one kill short, and no old event is replayed")
		server.Send(kills("player.1", 1)[0], talk("player.1"))
		server.Settle(0)
		after := server.Commands()[earlier:]
		require.Equal(t, []string{"world.loaded", reward, finished}, names(after))
		assert.JSONEq(t, `{"save":"monday.backup"}`, string(after[0].Data))
		assert.Equal(t, first.Key, after[1].Key)
		for _, cmd := range after {
			assert.NotEqual(t, first.ID, cmd.ID)
		}
	}
}

func TestSavesByName(t *testing.T) {
	t.Parallel()
	server := newOrchestrator(t).Start()
	at := "--nats=" + server.NATS
	server.Run("save", "one")
	assert.Regexp(t, `^NAME +SAVED +SIZE\none +20.* UTC +\d`, server.Run("saves"))
	assert.Contains(t, server.Run("saves", "--json"), `"name":"one"`)
	server.Run("saves", "delete", "one")
	launch(t, nil, "load", "one", at).Fails("no save has this name")
	launch(t, nil, "save", "../one", at).Fails("letters, digits")
	launch(t, nil, "backup", t.TempDir(), at).Fails("not a regular file")

	kept := filepath.Join(t.TempDir(), "last.backup")
	server.Run("backup", kept)
	last, err := os.ReadFile(kept)
	require.NoError(t, err)
	launch(t, nil, "backup", kept, "--world", "other", at).Fails(`nothing serves the world "other"`)
	text, err := os.ReadFile(kept)
	require.NoError(t, err)
	assert.Equal(t, last, text)
	left, err := os.ReadDir(filepath.Dir(kept))
	require.NoError(t, err)
	assert.Len(t, left, 1)
}

func TestExportImportErase(t *testing.T) {
	t.Parallel()
	const raw = "Zoë\u009b2J\u202e"
	server := newOrchestrator(t).Start()
	server.Send(begin("player.1", "keepsake"), events.Event{Owner: "player.1", Name: "store", Data: `{"value":"` + raw + `"}`})
	server.Settle(0)
	exported := server.Run("export", "player.1")
	assert.Contains(t, exported, `Zoë\u009b2J\u202e`)

	file := writeFile(t, "\uFEFF"+strings.ReplaceAll(exported, "\n", "\r\n"))
	launch(t, nil, "import", file, "--nats", server.NATS).Fails("player.1 exists")
	mistyped := writeFile(t, `{"format": 1, "owner": "player.2",
		"state": {"vars": [
			{"name": "rat_king_dead", "value": "yes"}]}}`)
	launch(t, nil, "import", mistyped, "--nats", server.NATS).
		Fails(`line 3: variable "rat_king_dead" of player.2 has the type bool, but holds a string: "yes"`)
	assert.Equal(t, "imported player.2\n", server.Run("import", file, "--as", "player.2"))
	server.Run("erase", "player.1")
	assert.Equal(t, "player.1 has nothing yet\n", server.Run("inspect", "player.1"))

	server.Restart()
	before := len(server.Commands())
	server.Send(events.Event{Owner: "player.1", Name: "recall"}, events.Event{Owner: "player.2", Name: "recall"})
	server.Settle(0)
	recalled := server.Commands()[before]
	assert.Equal(t, events.Owner("player.2"), recalled.Owner)
	assert.Contains(t, decode[map[string]any](t, string(recalled.Data))["value"], raw)
}
