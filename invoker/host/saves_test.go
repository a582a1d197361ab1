package host_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

func (r *rig) savePath(name string) string { return filepath.Join(r.cfg.Data, "saves", name+".save") }

// save returns the path of a save of all that has been sent.
func (r *rig) save(name string) string {
	r.settle()
	_, err := r.host.Save(r.Context(), name, nil)
	require.NoError(r, err)
	return r.savePath(name)
}

func (r *rig) load(name string) persist.Save {
	replaced, err := r.host.Load(r.Context(), name, nil)
	require.NoError(r, err)
	return replaced
}

func (r *rig) state(o events.Owner) string {
	r.settle()
	return r.ask(world.QuerySubject(o, "state"))
}

func (r *rig) order(verb, body string) string {
	reply, err := r.conn.Request(world.AdminSubject(verb), []byte(body), patience)
	require.NoError(r, err)
	return string(reply.Data)
}

// sent returns the commands of a name, once all are published.
func (r *rig) sent(name string) []events.Command {
	r.settle()
	return slices.DeleteFunc(r.commands(r.count(">")), func(c events.Command) bool { return c.Name != name })
}

const nobody = `{"vars":{},"finished":{},"trees":[]}`

func TestASaveUnderLoadIsConsistent(t *testing.T) {
	t.Parallel()
	given, taken := nodes.StateVar("given", 0), nodes.StateVar("taken", 0)
	add := func(v nodes.Var[int]) nodes.AwaitOption {
		return nodes.Handle(func(c nodes.Context, _ events.Event) error { v.Set(c, v.Get(c)+1); return nil })
	}
	r := newRig(t)
	r.cfg.Store.FoldBytes = 16 << 10
	r.cfg.Definitions = []nodes.Definition{
		nodes.Tree("giver", nodes.Forever("ever", nodes.Sequence(
			nodes.Await("give", "give", add(given)), nodes.Send("coin", nodes.To("bank.1"), "coin", nil)))),
		nodes.Tree("bank", nodes.Forever("ever", nodes.Await("take", "coin", add(taken)))),
	}
	const players, rounds = 500, 40
	r.start().send("bank.1", "tree.start", `{"tree":"bank"}`)
	r.flood(players, events.Event{Name: "tree.start", Data: `{"tree":"giver"}`})
	var flooding sync.WaitGroup
	defer flooding.Wait()
	flooding.Go(func() { r.flood(players, slices.Repeat([]events.Event{{Name: "give"}}, rounds)...) })

	for sums := map[string]int64{}; sums["taken"] < players*rounds; {
		clear(sums)
		_, err := r.host.Save(t.Context(), "busy", nil)
		require.NoError(t, err)
		require.NoError(t, persist.ReadArchiveKeys(r.savePath("busy"))(func(key string, value []byte) error {
			if !strings.HasPrefix(key, record.OwnerPrefix) {
				return nil
			}
			o, err := record.DecodeOwner(value)
			for _, v := range o.Vars {
				sums[v.Name] += v.Value.Int()
			}
			return err
		}))
		require.Equal(t, sums["given"], sums["taken"])
	}
}

func TestALoadRewindsProgressAndNothingElse(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.send("player.1", "tree.start", `{"tree":"wolf_hunt"}`)
	early := r.state("player.1")
	r.save("early")
	finish := func() {
		for _, e := range wolfHunt()[1:] {
			r.send("player.1", e.Name, string(e.Data))
		}
	}
	finish()
	late := r.state("player.1")

	// Play is paused while the automatic save is written, so these are never read.
	replaced, err := r.host.Load(t.Context(), "early", func(stage string, _ int) {
		if stage == "saving" {
			r.hunt("player.unread")
		}
	})
	require.NoError(t, err)
	assert.JSONEq(t, early, r.state("player.1"))
	assert.JSONEq(t, nobody, r.state("player.unread"))

	finish()
	rewards := r.sent("reward.grant")
	require.Len(t, rewards, 2)
	assert.Equal(t, rewards[0].Key, rewards[1].Key)

	r.load("early")
	r.load(replaced.Name)
	r.stop()
	assert.JSONEq(t, late, r.start().state("player.1"))
	loads := r.sent("world.loaded")
	require.Len(t, loads, 3)
	assert.JSONEq(t, `{"save":"early"}`, string(loads[0].Data))
	ids := map[string]bool{}
	for _, c := range r.commands(r.count(">")) {
		assert.False(t, ids[c.ID], "%s is used twice", c.ID)
		ids[c.ID] = true
	}
}

func TestALoadGivesATimerTheTimeItHadLeft(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.send("player.1", "tree.start", `{"tree":"fuse","params":{"seconds":2}}`)
	lit := r.commands(1)[0].At
	require.Eventually(t, func() bool { return time.Since(lit) > 300*time.Millisecond }, patience, 10*time.Millisecond)
	r.save("burning")
	least := 2*time.Second - time.Since(lit)
	r.commands(3)

	r.load("burning")
	commands := r.commands(5)[3:]
	require.Equal(t, []string{"world.loaded", "fuse.exploded"}, names(commands))
	assert.Greater(t, commands[1].At.Sub(commands[0].At), least-time.Millisecond)

	var saved record.World
	require.NoError(t, persist.ReadArchiveKeys(r.savePath("burning"))(func(key string, value []byte) (err error) {
		if key == record.WorldKey {
			saved, err = record.DecodeWorld(value)
		}
		return err
	}))
	assert.Greater(t, time.Unix(0, saved.Clock+saved.Offset).Sub(lit), 300*time.Millisecond, "time in a quiet world counts")
}

func TestALoadBringsZonesBack(t *testing.T) {
	t.Parallel()
	r := newZoneRig(t)
	r.save("haunted")
	require.NoError(t, r.host.Erase(t.Context(), glade))
	require.NotContains(t, r.ask(world.QuerySubject(glade, "npcs")), "s1")
	r.settle()
	require.Equal(t, 1, r.count("zone.resync"), "an erased zone asks for a picture too")
	r.load("haunted")
	require.Eventually(t, func() bool { return r.count("zone.resync") == 2 }, patience, 10*time.Millisecond)
	r.sense(`{"full":true}`)
	assert.Contains(t, r.next(), `"npc":"s1"`)
	r.lead(7)
}

func TestLoadsAmidEventsAndQueries(t *testing.T) {
	t.Parallel()
	r := newZoneRig(t)
	r.save("empty")
	ctx, stop := context.WithCancel(t.Context())
	var others sync.WaitGroup
	others.Go(func() {
		for ctx.Err() == nil {
			r.flood(20, wolfHunt()...)
			r.sense(`{"full":true}`)
		}
	})
	others.Go(func() {
		for ctx.Err() == nil {
			_, err := r.host.Query(t.Context(), "player.1", "state")
			assert.NoError(t, err)
			r.ask(world.QuerySubject(glade, "npcs"))
		}
	})
	for range 8 {
		_, err := r.host.Load(t.Context(), "empty", nil)
		assert.NoError(t, err)
	}
	stop()
	others.Wait()
	assert.Len(t, r.sent("world.loaded"), 8)
	saves, err := r.host.Saves(t.Context())
	require.NoError(t, err)
	assert.Len(t, saves, 1+5)
}

func TestAStopDuringALoadLeavesTheOldWorld(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.save("empty")
	r.hunt("player.1")
	want := r.state("player.1")
	var stopping sync.WaitGroup
	_, err := r.host.Load(t.Context(), "empty", func(stage string, _ int) {
		if stage == "saving" {
			stopping.Go(r.stop)
			_, err := r.host.Census(t.Context(), nil) // waits its turn until the host stops
			assert.Error(t, err)
		}
	})
	stopping.Wait()
	require.Error(t, err)
	require.Error(t, r.host.Erase(t.Context(), "player.1"))
	assert.JSONEq(t, want, r.start().state("player.1"))
	assert.Empty(t, r.sent("world.loaded"))
}

// Replace is the last write of a load that a kill interrupts, and closing adds none.
func TestAKillJustAfterReplace(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.send("player.1", "tree.start", `{"tree":"wolf_hunt"}`)
	want := r.state("player.1")
	path := r.save("early")
	r.hunt("player.2")
	r.settle()
	r.stop()
	r.hunt("player.unread")

	store, err := persist.Open(r.cfg.Data, persist.Options{})
	require.NoError(t, err)
	draft, err := store.Draft("early", persist.ReadArchiveKeys(path))
	require.NoError(t, err)
	require.NoError(t, store.Replace(draft))
	require.NoError(t, store.Close())

	r.start().stop()
	assert.JSONEq(t, want, r.start().state("player.1"))
	assert.JSONEq(t, nobody, r.state("player.2"))
	assert.JSONEq(t, nobody, r.state("player.unread"))
	assert.Len(t, r.sent("world.loaded"), 1)
	assert.Len(t, r.sent("reward.grant"), 1)
}

func TestABadSaveIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	good, err := os.ReadFile(r.save("good"))
	require.NoError(t, err)
	r.hunt("player.1")
	want := r.state("player.1")

	altered := func(at int) []byte {
		data := bytes.Clone(good)
		data[at]++
		return data
	}
	sealed := func(key string) []byte {
		var out bytes.Buffer
		archive := record.NewArchiveWriter(&out)
		require.NoError(t, archive.Add(key, []byte("nonsense")))
		require.NoError(t, archive.Close())
		return out.Bytes()
	}
	newer := fmt.Sprint("it has format ", record.FormatVersion+1)
	for cause, data := range map[string][]byte{
		"it is damaged":          altered(len(good) - 20),
		"it is truncated":        good[:len(good)-5],
		"not a Throughline save": []byte("PK\x03\x04 some other program's file"),
		newer:                    altered(len("throughline world\n") + 3),
		"it holds no world":      sealed("aplayer.1"),
		"decode world":           sealed(record.WorldKey),
		"no part of a world":     sealed(record.LoadedKey),
	} {
		require.NoError(t, os.WriteFile(r.savePath("bad"), data, 0o600))
		answer := r.order("load", `{"name":"bad"}`)
		assert.Contains(t, answer, `"code":"bad_save"`)
		assert.Contains(t, answer, cause)

		elsewhere := filepath.Join(t.TempDir(), "data")
		_, err := host.Restore(t.Context(), r.savePath("bad"), elsewhere, nil)
		require.ErrorContains(t, err, cause)
		assert.NoDirExists(t, elsewhere, cause)
	}
	r.stop()
	assert.JSONEq(t, want, r.start().state("player.1"))
	assert.Empty(t, r.sent("world.loaded"))
	saves, err := r.host.Saves(t.Context())
	require.NoError(t, err)
	assert.Len(t, saves, 2)
}

func TestANameIsNeverAPath(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	for _, verb := range []string{"save", "load", "save.read", "save.delete"} {
		for _, name := range []string{"../x", "a/b", `a\b`, ".", "", "x\n", strings.Repeat("x", 65)} {
			assert.Contains(t, r.order(verb, `{"name":`+strconv.Quote(name)+`}`), `"code":"bad_name"`, "%s %q", verb, name)
		}
	}
	assert.JSONEq(t, `{"saves":[]}`, r.order("saves", ""))
	r.save("x")
	assert.JSONEq(t, `{}`, r.order("save.delete", `{"name":"x"}`))
	assert.Contains(t, r.order("load", `{"name":"x"}`), `"code":"no_save"`)
}

func TestOnlyAutomaticSavesArePruned(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	for i := range 6 {
		r.save("before-load-mine" + strconv.Itoa(i))
	}
	assert.FileExists(t, r.savePath(r.load("before-load-mine0").Name))
	assert.FileExists(t, r.savePath("before-load-mine0"))
}

func TestRestore(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.hunt("player.1")
	want, backup := r.state("player.1"), r.save("nightly")
	r.hunt("player.2")
	r.settle()
	_, err := host.Restore(t.Context(), backup, r.cfg.Data, nil)
	require.ErrorIs(t, err, persist.ErrLocked)

	for i, data := range []string{r.cfg.Data, filepath.Join(t.TempDir(), "new disk")} {
		r.stop()
		r.cfg.Data = data
		replaced, err := host.Restore(t.Context(), backup, data, nil)
		require.NoError(t, err)
		assert.Equal(t, i == 0, replaced.Name != "")
		assert.JSONEq(t, want, r.start().state("player.1"))
		assert.JSONEq(t, nobody, r.state("player.2"))
		assert.Len(t, r.sent("world.loaded"), i+1)
		assert.Len(t, r.sent("reward.grant"), 2)
	}
	r.stop()
	r.start().hunt("player.3")
	assert.Len(t, r.sent("reward.grant"), 3)
}

func TestCensus(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.flood(5, wolfHunt()[0])
	r.flood(2, wolfHunt()[1])
	saved, err := host.CensusOf(t.Context(), r.save("now"), nil)
	require.NoError(t, err)
	var live host.Census
	require.NoError(t, json.Unmarshal([]byte(r.order("census", "")), &live))
	for _, census := range []host.Census{saved, live} {
		runs := map[string]int{}
		for _, c := range census.Crowds {
			runs[c.Node] = c.Runs
			assert.Positive(t, c.LongestSeconds)
		}
		assert.Equal(t, 5, census.Owners)
		assert.Equal(t, map[string]int{"": 5, "meet": 3, "hunt": 2}, runs)
	}
}

func TestExportAndImport(t *testing.T) {
	t.Parallel()
	from, to := newZoneRig(t), newRig(t)
	to.cfg.Definitions = from.cfg.Definitions
	to.start()
	from.send("player.1", "tree.start", `{"tree":"festival"}`)
	from.send("player.1", "tree.start", `{"tree":"fuse","params":{"seconds":3600}}`)
	want := from.state("player.1")
	exported := from.order("export", `{"owner":"player.1"}`)

	assert.Contains(t, from.order("import", `{"export":`+exported+`}`), `"code":"exists"`)
	assert.Contains(t, to.order("import", `{"export":{"format":1}}`), `"code":"bad_export"`)
	assert.JSONEq(t, `{"owner":"player.copy"}`, to.order("import", `{"owner":"player.copy","export":`+exported+`}`))
	zone, err := from.host.Export(t.Context(), glade)
	require.NoError(t, err)
	_, err = to.host.Import(t.Context(), zone, "")
	require.NoError(t, err)
	_, err = to.host.Import(t.Context(), zone, "")
	require.ErrorAs(t, err, new(*invoker.QueryError))

	to.stop()
	assert.JSONEq(t, want, to.start().state("player.copy"))
	assert.Contains(t, to.ask(world.QuerySubject(glade, "npcs")), "s1")
	to.publish(world.BroadcastSubject("festival.opened"), "")
	require.Eventually(t, func() bool { return to.count("reward.grant") == 1 }, patience, 10*time.Millisecond)
}

func TestEraseLeavesNothing(t *testing.T) {
	t.Parallel()
	const gone events.Owner = "player.forgetme"
	r := newRig(t).start()
	r.send("zone.town", npcai.Spawned, `{"npc":"mira","brain":"mira","pos":[0,0,0]}`)
	r.send("party.a", "party.join", `{"player":"forgetme"}`)
	r.send("party.a", "party.join", `{"player":"2"}`)
	r.send(gone, "tree.start", `{"tree":"festival"}`)
	r.send(gone, "tree.start", `{"tree":"fuse","params":{"seconds":3600}}`)
	r.send(gone, "tree.start", `{"tree":"keepsake"}`)
	r.send(gone, "store", `{"value":"a private matter"}`)
	r.send(gone, "dialog.start", `{"dialog":"merchant"}`)
	r.send(gone, "quest.accept", `{"quest":"escort_mira"}`)
	require.Len(t, r.sent("quest.accepted"), 1)

	assert.JSONEq(t, `{}`, r.order("erase", `{"owner":"player.forgetme"}`))
	assert.Contains(t, r.order("erase", `{"owner":"forgetme"}`), `"code":"bad_owner"`)
	assert.JSONEq(t, nobody, r.state(gone))
	assert.GreaterOrEqual(t, len(r.sent("tree.finished")), 3)
	assert.JSONEq(t, `{"members":["2"]}`, r.ask(world.QuerySubject("party.a", "party")))
	r.send("player.2", "quest.accept", `{"quest":"escort_mira"}`)
	assert.Len(t, r.sent("quest.accepted"), 2, "Mira is free again")
	assert.Empty(t, r.sent("event.rejected"))
	want := r.state("player.2")
	r.stop()

	before, after, err := persist.Compact(r.cfg.Data)
	require.NoError(t, err)
	assert.Less(t, after, before/10)
	holds := func(file, text string) bool {
		data, err := os.ReadFile(filepath.Join(r.cfg.Data, file))
		require.NoError(t, err)
		return bytes.Contains(data, []byte(text))
	}
	assert.True(t, holds("records.db", "player.2"))
	assert.False(t, holds("records.db", "forgetme"))
	assert.False(t, holds("records.db", "a private matter"))
	assert.False(t, holds("journal.db", "a private matter"))
	assert.JSONEq(t, want, r.start().state("player.2"))
	assert.Empty(t, r.sent("world.loaded"))
}

func TestRestoreReplacesADamagedStore(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.send("player.1", "tree.start", `{"tree":"wolf_hunt"}`)
	r.settle()
	want := r.state("player.1")
	r.save("good")
	r.stop()
	require.NoError(t, os.Truncate(filepath.Join(r.cfg.Data, "records.db"), 100))

	_, err := host.Restore(t.Context(), r.savePath("good"), r.cfg.Data, nil)
	require.NoError(t, err)
	assert.FileExists(t, filepath.Join(r.cfg.Data, "records.db.damaged"))
	assert.JSONEq(t, want, r.start().state("player.1"))
}
