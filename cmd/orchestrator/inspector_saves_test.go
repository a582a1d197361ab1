//go:build unix

package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

// download clicks what starts a download, and returns the path of the finished file.
func (b browser) download(css, name string) string {
	b.t.Helper()
	dir := b.t.TempDir()
	allow := cdp.Command[map[string]string, cdp.Empty]{Method: "Page.setDownloadBehavior"}
	_, err := chromedp.Call(b.ctx, allow, map[string]string{"behavior": "allow", "downloadPath": dir})
	require.NoError(b.t, err)
	b.click(css)
	path := filepath.Join(dir, name)
	require.Eventually(b.t, func() bool {
		info, err := os.Stat(path)
		return err == nil && info.Size() > 0
	}, stepLimit, pollEvery, "no file %s came", name)
	return path
}

func saveAs(b browser, name string) {
	b.t.Helper()
	b.fill("#save-form input", name)
	b.click("#save-form button")
}

func TestInspectorSavesLoadsAndDeletes(t *testing.T) {
	b := newBrowser(t)
	server := newOrchestrator(t).Start()
	b.open(server.HTTP + "/saves")
	b.shoot("saves-empty")
	saveAs(b, "not a name")
	b.seesText("#refusal", "1 to 64 letters")
	saveAs(b, "before-festival")
	b.seesText("#job", "Saved before-festival")

	server.Send(begin("player.1", "wolf_hunt"))
	server.Settle(0)
	b.click(`[aria-label="Load before-festival"]`)
	b.seesText("#confirm", "Rewards that were paid are not taken back")
	b.shoot("saves-confirm")
	assert.Contains(t, server.Run("inspect", "player.1"), "wolf_hunt", "nothing happens before the answer")
	b.confirm()
	b.seesText("#job", "Loaded before-festival")
	assert.Equal(t, "player.1 has nothing yet\n", server.Run("inspect", "player.1"))

	b.click("#undo button")
	b.confirm()
	b.seesText("#job", "Loaded before-load-")
	assert.Contains(t, server.Run("inspect", "player.1"), "wolf_hunt")

	saveAs(b, "before-festival")
	assert.Contains(t, b.confirm(), "the earlier save is lost")
	b.seesText("#job", "Saved before-festival")
	b.click(`[aria-label="Delete before-festival"]`)
	assert.Contains(t, b.confirm(), "cannot be undone")
	b.seesNo(`[data-key="before-festival"]`)
	assert.NotContains(t, server.Run("saves"), "before-festival")
}

func TestInspectorMarksJunkAmongTheSavesAsDamaged(t *testing.T) {
	b := newBrowser(t)
	server := newOrchestrator(t).Start()
	server.Run("save", "before-the-patch")
	dir := filepath.Join(server.Dir, "saves")
	whole, err := os.ReadFile(filepath.Join(dir, "before-the-patch.save"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "notes.save"), []byte("buy milk"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "half-copied.save"), whole[:len(whole)/2], 0o600))

	b.open(server.HTTP + "/saves")
	assert.Regexp(t, `(?s)damaged.*it is not a Throughline save`, b.text(`[data-key="notes"]`))
	assert.Regexp(t, `(?s)damaged.*it is truncated`, b.text(`[data-key="half-copied"]`))
	assert.NotContains(t, b.text(`[data-key="before-the-patch"]`), "damaged")
	assert.Equal(t, []string{"Delete…"}, b.texts(`[data-key="notes"] :is(a, button)`))
	assert.Regexp(t, `before-the-patch .* B\nhalf-copied .* damaged: it is truncated\nnotes .* damaged: it is not a Throughline save\n`, server.Run("saves"))

	b.click(`[aria-label="Check before-the-patch"]`)
	b.seesText("#job", "every checksum is right")
	saveAs(b, "before-festival")
	b.seesText("#job", "Saved before-festival")
	b.shoot("inspector-saves")
}

func TestInspectorFollowsASaveThatOutlastsItsPage(t *testing.T) {
	b := newBrowser(t)
	server := newOrchestrator(t).Start()
	// A named pipe in place of the save's draft stalls it until the test opens the other end, and then fails it.
	draft := filepath.Join(server.Dir, "saves", "slow.save.new")
	require.NoError(t, os.MkdirAll(filepath.Dir(draft), 0o700))
	require.NoError(t, syscall.Mkfifo(draft, 0o600))
	b.open(server.HTTP + "/saves")
	saveAs(b, "slow")
	b.sees("#job progress")

	b.open(server.HTTP + "/saves")
	b.seesText("#job", "Saving slow")
	b.sees("#save-form button:disabled")
	b.shoot("saves-running")
	_, err := os.ReadFile(draft)
	require.NoError(t, err)
	b.seesText("#job", "Saving slow failed")
	b.sees("#save-form button:enabled")
}

// downloadsFrom has a page save and download a world in which player.1 hunts wolves, and export that player.
func downloadsFrom(b browser, site string) {
	b.open(site + "/saves")
	saveAs(b, "monday")
	backup := b.download("#backup", "monday.backup")
	assert.Contains(b.t, run(b.t, "restore", backup, "--data", b.t.TempDir()), "restored")
	assert.Contains(b.t, savedOwners(b.t, backup), events.Owner("player.1"))

	b.fill("#export-form input", "player.1")
	exported, err := os.ReadFile(b.download("#export-form button", "player.1.json"))
	require.NoError(b.t, err)
	assert.Regexp(b.t, `(?s)"owner": "player.1".*wolf_hunt`, string(exported))
}

func TestInspectorDownloadsABackupAndAnExport(t *testing.T) {
	b := newBrowser(t)
	server := newOrchestrator(t).Start()
	server.Send(begin("player.1", "wolf_hunt"))
	server.Settle(0)
	downloadsFrom(b, server.HTTP)
}

func TestInspectorSavesDownloadsAndDeletesOnACluster(t *testing.T) {
	b := newBrowser(t)
	f, _ := smallFleet(t)
	f.grow()
	f.sendEach(begin("player.1", "wolf_hunt"))
	f.settle()
	downloadsFrom(b, f.processes[0].HTTP)

	b.open(f.processes[1].HTTP + "/saves")
	assert.Equal(t, []string{"Download", "Check", "Delete…"}, b.texts(`[data-key="monday"] :is(a, button)`))
	assert.Contains(t, b.text("#saves"), "A cluster cannot load")
	b.download(`[aria-label="Download monday"]`, "monday.backup")
	b.click(`[aria-label="Delete monday"]`)
	b.confirm()
	b.sees("#saves .empty")
}

func TestInspectorGivesNoDownloadRoundTheNATSLogin(t *testing.T) {
	b := newBrowser(t)
	server := newOrchestrator(t).Start()
	server.Run("save", "monday")
	server.Kill()
	server.Env = []string{"THROUGHLINE_ADMIN_PASSWORD=for-operators", "THROUGHLINE_GAME_PASSWORD=for-games"}
	server.Start()

	b.open(server.HTTP + "/saves")
	b.seesText("#job", "read-only")
	b.sees(`[data-key="monday"]`)
	assert.Empty(t, b.texts("#saves :is(a, button), main button:enabled"))
	for _, target := range []string{"/saves/download?name=monday", "/export?name=player.1"} {
		assert.Equal(t, 403, evaluate[int](b, script(`fetch(%s).then((r) => r.status)`, target)), target)
	}
	b.shoot("saves-read-only")
}
