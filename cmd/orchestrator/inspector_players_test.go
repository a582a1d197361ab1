//go:build unix

package main

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
)

// A pastWorld is played in memory, where hours can pass, and then served.
type pastWorld struct {
	t *testing.T
	*invoker.Invoker
}

func newPastWorld(t *testing.T) pastWorld {
	inv, err := invoker.New(definitions.All(), invoker.Config{Now: time.Now().Add(-3 * time.Hour)})
	require.NoError(t, err)
	return pastWorld{t, inv}
}

// play sends an event to the players with the numbers from first to last.
func (w pastWorld) play(first, last int, name string, data events.Body) {
	for i := first; i <= last; i++ {
		require.NoError(w.t, w.HandleEvent(events.Event{Owner: events.Owner(fmt.Sprint("player.", i)), Name: name, Data: data}))
	}
	w.Commands()
}

func (w pastWorld) serve() *testServer {
	snapshot, err := w.Snapshot()
	require.NoError(w.t, err)
	server, backup := newOrchestrator(w.t), filepath.Join(w.t.TempDir(), "backup")
	require.NoError(w.t, os.WriteFile(backup, snapshot, 0o600))
	run(w.t, "restore", backup, "--data", server.Dir)
	return server.Start()
}

// cellarWorld has 400 who took rat_cellar 150 minutes ago. Half an hour ago 300 killed the rats,
// of whom 40 went on to report, and 20 others gave up.
func cellarWorld(t *testing.T) *testServer {
	w := newPastWorld(t)
	w.play(1, 400, "quest.accept", `{"quest":"rat_cellar"}`)
	require.NoError(t, w.Update(2*time.Hour))
	w.play(1, 300, "kill", `{"creature":"rat","amount":5}`)
	w.play(381, 400, "quest.abandon", `{"quest":"rat_cellar"}`)
	require.NoError(t, w.Update(10*time.Minute))
	w.play(261, 300, "talk", `{"npc":"innkeeper"}`)
	require.NoError(t, w.Update(20*time.Minute))
	server := w.serve()
	require.Eventually(t, func() bool {
		return !strings.Contains(page(t, server.HTTP+"/"), "still being built")
	}, waitLimit, pollEvery)
	return server
}

// rows returns the text of each match, with single spaces between its cells.
func (b browser) rows(css string) (rows []string) {
	b.t.Helper()
	b.sees(css)
	for _, row := range b.texts(css) {
		rows = append(rows, strings.Join(strings.Fields(row), " "))
	}
	return rows
}

func TestInspectorGivesEachStepItsOwnWaitAndListsStepsFirst(t *testing.T) {
	b := newBrowser(t)
	server := cellarWorld(t)
	for _, path := range []string{"/funnel?name=rat_cellar", "/tree?name=rat_cellar"} {
		b.open(server.HTTP + path)
		assert.Regexp(t, `^crates .* 340 2h 3\dm\nreport .* 260 3\dm.*\nrats .* 80 2h 3\dm\nGroups of steps\nquest 340 2h 3\dm\ncellar 340 2h 3\dm$`,
			strings.Join(b.rows("#waits tbody tr"), "\n"), path)
	}
}

func TestInspectorLeadsFromTotalsToTheOwnersAtAStep(t *testing.T) {
	b := newBrowser(t)
	server := cellarWorld(t)
	b.open(server.HTTP)
	assert.Regexp(t, `^rat_cellar 1 340 400 40 10% – 20 2h \d+m Funnel$`, b.rows(`#quests [data-key=rat_cellar]`)[0])
	b.shoot("overview")

	b.click(`#quests [data-key=rat_cellar] a[href^="/funnel"]`)
	assert.Regexp(t, `^crates .* 400 100% .*\nrats Kill the rats 400 100% .*\nreport .* 300 75% .*\npay .* 40 10% .*\nEnded\nCompleted 40 10% .*\nAbandoned 20 5% `,
		strings.Join(b.rows("#funnel tbody tr"), "\n"))
	b.shoot("inspector-players")

	b.click(`#funnel a[href*="node=rats"]`)
	first := b.rows("#owner-rows td:first-child")
	b.shoot("owners")
	b.click("#owners a[rel=next]")
	b.sees("#owners a[rel=first]")
	all := slices.Concat(first, b.rows("#owner-rows td:first-child"))
	require.Len(t, slices.Compact(all), 80)
	assert.Equal(t, []string{"player.301", "player.380"}, []string{all[0], all[79]})
	b.seesNo("#owners a[rel=next]")

	b.fill("#filter [name=node]", "report")
	b.fill("#filter [name=waited]", "1h")
	b.press(kb.Enter)
	b.seesText("#owners .none", "There are no owners at report in rat_cellar, for 1h or more.")
	b.shoot("owners-empty")
	b.click(`.statuses a[href*="completed"]`)
	b.seesText(".statuses [aria-current]", "Completed 40")
	assert.Len(t, b.rows("#owner-rows tr"), 40)

	b.open(server.HTTP + "/funnel?name=rat_cellar")
	b.fill("#filter [name=version]", "2")
	b.press(kb.Enter)
	b.seesText("#funnel .empty", "No attempt has started that passes the filter.")
}

func TestInspectorFindsOwnersByPartOfAnID(t *testing.T) {
	b := newBrowser(t)
	w := newPastWorld(t)
	w.play(100_000, 118_000, "tree.start", `{"tree":"festival"}`) // One request reads fewer.
	long := events.Owner("player.zoe" + strings.Repeat("x", 125))
	for _, owner := range []events.Owner{"guild.zoe", "guild.AZOE", "player.zoe<b>", long, "player.chloe&zoe"} {
		require.NoError(t, w.HandleEvent(begin(owner, "festival")))
	}
	server := w.serve()
	assert.NotContains(t, page(t, server.HTTP+"/players?q=zoe"), "chloe", "it is past the first stretch of the scan")

	b.open(server.HTTP)
	b.fill("#search input", "zoe")
	b.press(kb.Enter)
	assert.Equal(t, []string{"guild.zoe", "player.zoe<b>", string(long)}, b.rows("#starting li"))
	b.seesText("#elsewhere li", "chloe")
	assert.Equal(t, []string{"guild.AZOE", "player.chloe&zoe"}, b.rows("#elsewhere li"))
	b.seesNo("#elsewhere .sequel")
	b.shoot("search")
	b.click("#elsewhere li:last-child a")
	b.seesText("h1", "player.chloe&zoe")

	b.open(server.HTTP + "/players?q=player.1001")
	b.seesText("#exact", "Nothing is saved under this very name")
	b.click("#starting a[rel=next]")
	b.sees("#starting a[rel=first]")
	assert.Equal(t, "player.100150", b.text("#starting li"))
	b.seesNo("#starting a[rel=next]")

	b.open(server.HTTP + "/players?q=nobody")
	b.sees("#starting .none")
	b.sees("#elsewhere .none")
	b.shoot("search-empty")
}

func (b browser) startDryRun(action, reason string) {
	b.t.Helper()
	b.fill("#bulk [name=action]", action)
	b.fill("#bulk [name=reason]", reason)
	b.click("#bulk button")
}

func countRewards(commands []events.Command) int {
	return len(slices.DeleteFunc(commands, func(c events.Command) bool { return c.Name != events.RewardGrant }))
}

func TestInspectorRepairsInBulkOnlyThoseOfTheDryRun(t *testing.T) {
	b := newBrowser(t)
	server := cellarWorld(t)
	b.open(server.HTTP + "/owners?tree=rat_cellar&node=report")
	b.startDryRun("complete-step", "incident 17")
	b.seesText("#stage", "awaiting confirmation")
	assert.Equal(t, []string{`260 × {"gold":20}`}, b.rows("#tried li"))
	b.shoot("bulk-dry-run")
	assert.Zero(t, countRewards(server.Commands()))

	// One leaves the step after the dry run, and another comes to it.
	server.Send(events.Event{Owner: "player.1", Name: "quest.abandon", Data: `{"quest":"rat_cellar"}`},
		events.Event{Owner: "player.301", Name: "kill", Data: `{"creature":"rat","amount":5}`})
	server.Settle(0)
	b.click("#confirm-job button")
	assert.Regexp(t, `(?s)Repair 260 owners\?.*Pays 260 × \{"gold":20\}`, b.confirm())
	b.seesText("#stage", "done")
	assert.Equal(t, []string{"Repaired 259", "Skipped, since they have moved on 1"}, b.rows("#made dl div"))
	assert.Equal(t, 259, countRewards(server.Commands()))
	b.shoot("bulk-done")
	job := evaluate[string](b, "location.pathname + location.search")
	b.open(server.HTTP + "/bulk")
	b.seesText("#jobs tr", "259 of 260")
	b.shoot("bulk-list")

	server.Restart()
	b.open(server.HTTP + job)
	b.seesText("#stage", "unknown")
	b.click("#rerun-job button")
	b.seesText("#stage", "awaiting confirmation")
	assert.Equal(t, []string{"Would be repaired 1"}, b.rows("#tried dl div"))
	b.click("#stop-job button")
	b.seesText("#stage", "stopped")
	assert.Equal(t, 259, countRewards(server.Commands()))
}

func TestInspectorSkipsThoseWhoHadABulkRepairWhenItIsRunAgain(t *testing.T) {
	b := newBrowser(t)
	b.open(cellarWorld(t).HTTP + "/owners?tree=rat_cellar&node=rats")
	b.startDryRun("restart-step", "kills were counted twice")
	b.click("#confirm-job button")
	assert.Contains(t, b.confirm(), "Pays nothing")
	b.seesText("#stage", "done")
	b.click("#rerun-job button")
	b.seesText("#stage", "nothing to repair")
	assert.Equal(t, []string{"Would be repaired 0", "Skipped, since they had this repair for this reason before 80"}, b.rows("#tried dl div"))
}

func TestInspectorPausesResumesAndWithdrawsAQuest(t *testing.T) {
	b := newBrowser(t)
	server := cellarWorld(t)
	change := func(action, reason string) {
		b.fill("#pause [name=reason]", reason)
		b.click("#pause [value=" + action + "]")
		b.sees("#confirm[open]")
	}
	funnel := server.HTTP + "/funnel?name=rat_cellar"
	b.open(funnel)
	change("pause", "the <innkeeper> is missing")
	assert.Contains(t, server.Run("world"), "no quest is paused", "it has only been asked")
	assert.Contains(t, b.confirm(), "It has 340 attempts under way.")
	b.seesText("#paused", "the <innkeeper> is missing")
	b.shoot("funnel-paused")
	b.open(server.HTTP)
	b.seesText("#attention", "rat_cellar was paused")

	b.open(funnel)
	change("resume", "mended")
	b.confirm()
	b.seesNo("#paused")
	change("withdraw", "pays too much")
	assert.Contains(t, b.confirm(), "This cannot be undone.")
	b.seesText("#pause", "Attempts that have yet to end: 340.")
	assert.Regexp(t, `rat_cellar +withdrawn .* pays too much`, server.Run("world"))
	server.Send(kills("player.1", 1)...)
	b.seesText("#pause", "Attempts that have yet to end: 339.")
}

func TestInspectorFindsAndRepairsOnACluster(t *testing.T) {
	b := newBrowser(t)
	f, _ := smallFleet(t)
	f.grow()
	var names []string
	for _, owner := range oneInEach() {
		f.sendEach(begin(owner, "wolf_hunt"))
		names = append(names, string(owner))
	}
	slices.Sort(names)
	f.settle()
	site := f.processes[1].HTTP
	b.open(site + "/players?q=player.")
	assert.Equal(t, names, b.rows("#starting li"))
	b.open(site + "/players?q=" + url.QueryEscape("LAYER."))
	assert.Equal(t, names, b.rows("#elsewhere li"))

	b.open(site + "/funnel?name=wolf_hunt")
	b.seesText("#waits [data-key=meet]", fmt.Sprint(partitions))
	b.click("#waits a")
	assert.ElementsMatch(t, names, b.rows("#owner-rows td:first-child"))
	b.startDryRun("complete-paid", "the elder is missing")
	b.click("#confirm-job button")
	b.confirm()
	b.seesText("#stage", "done")
	assert.Equal(t, []string{fmt.Sprint("Repaired ", partitions)}, b.rows("#made dl div"))
	b.open(site)
	b.seesText("#trees [data-key=wolf_hunt]", fmt.Sprint(partitions, " 100%"))
}

func TestInspectorSaysSoWhenThereAreNoPlayers(t *testing.T) {
	b := newBrowser(t)
	server := newOrchestrator(t).Start()
	for _, p := range []struct{ name, path, says string }{
		{"overview", "/", "play as player.guest"},
		{"players", "/players", "Find by id"},
		{"funnel", "/funnel?name=rat_cellar", "No attempt has started."},
		{"dialog-funnel", "/funnel?name=merchant", "Only quests and plain trees have a funnel."},
		{"bulk", "/bulk", "There are none."},
	} {
		b.open(server.HTTP + p.path)
		b.seesText("main", p.says)
		b.shoot(p.name + "-empty")
	}
}
