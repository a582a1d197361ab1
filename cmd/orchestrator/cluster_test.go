//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// smallFleet has one NATS server, for what does not depend on replicas.
func smallFleet(t *testing.T) (f *fleet, url string) {
	url = newNATS(t).Start().NATS
	return (&fleet{T: t}).at(func(string) string { return url }), url
}

func (f *fleet) census(args ...string) (census host.Census) {
	require.NoError(f, json.Unmarshal([]byte(f.ask(append([]string{"census", "--json"}, args...)...)), &census))
	return census
}

func (f *fleet) sendEach(all ...events.Event) {
	for _, e := range all {
		f.send(f.Context(), []events.Event{e})
	}
}

func page(t *testing.T, url string) string {
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
	return string(body)
}

func TestClusterAnswersForEveryOwnerFromAnyProcess(t *testing.T) {
	t.Parallel()
	f, _ := smallFleet(t)
	f.grow()
	owners := oneInEach()
	for _, owner := range owners {
		f.sendEach(begin(owner, "wolf_hunt"), begin(owner, "festival"), begin(owner, "tutorial"), kills(owner, 1)[0])
	}
	f.ask("broadcast", "festival.opened")
	f.settle()
	assert.Regexp(t, `^ready, at event \d+, with 0 to read and 0 to send\n\nPARTITION`, f.ask("status"))
	for _, owner := range owners {
		assert.Regexp(t, `festival +success`, f.ask("inspect", string(owner)))
		assert.Contains(t, f.ask("why", string(owner)), "wolf_hunt wants this kill at `hunt`, but only after `meet`")
		f.ask("repair", string(owner), "complete", "wolf_hunt", "meet")
		shown := page(t, f.processes[0].HTTP+"/owner?name="+string(owner))
		for _, part := range []string{"wolf_hunt", "but only after", "reward.grant"} {
			assert.Contains(t, shown, part)
		}
	}
	census := f.census()
	assert.Equal(t, partitions, census.Owners)
	assert.Equal(t, partitions, census.Crowds[len(census.Crowds)-1].Runs)
	assert.Regexp(t, `wolf_hunt +hunt +6 `, f.ask("migrate"))
	assert.Contains(t, page(t, f.processes[1].HTTP+"/metrics"), "\nthroughline_partitions_held 2\n")

	exported := filepath.Join(t.TempDir(), "owner.json")
	require.NoError(t, os.WriteFile(exported, []byte(f.ask("export", string(owners[1]))), 0o600))
	f.ask("erase", string(owners[1]))
	assert.Equal(t, partitions-1, f.census().Owners)
	f.ask("import", exported)
	f.ask("import", exported, "--as", "player.copy")
	assert.Regexp(t, `wolf_hunt +\d+ +hunt`, f.ask("inspect", "player.copy"))
	assert.Equal(t, partitions+1, f.census().Owners)

	f.sendEach(events.Event{Owner: "party.1", Name: "party.join", Data: `{"player":"gone"}`})
	_, err := f.operator.Request(events.DefaultWorld.AdminSubject("erase"), []byte(`{"owner":"player.gone"}`), waitLimit)
	require.NoError(t, err)
	f.settle()
	assert.NotContains(t, f.ask("export", "party.1"), "gone", "the party's message reached it before the erase")

	f.sendEach(events.Event{Owner: owners[2], Name: events.TreeStart, Data: `{"tree":"fuse","params":{"seconds":0.01}}`})
	require.Eventually(t, func() bool {
		var state invoker.State
		err := f.operator.Client.Query(t.Context(), owners[2], "state", &state)
		return err == nil && state.Finished["fuse"] != ""
	}, waitLimit, pollEvery, "a timer fires with no other events")
}

// A single process's world moves to a cluster, and from there to another count and back, each
// time by a backup that is taken with the raids half done.
func TestClusterRestoresIntoAnotherCount(t *testing.T) {
	t.Parallel()
	backup, rounds := filepath.Join(t.TempDir(), "backup"), wave(0)
	alone := newOrchestrator(t).Start()
	alone.Send(slices.Concat(rounds[:5]...)...)
	alone.Settle(0)
	alone.Run("backup", backup)
	commands := alone.Commands()
	alone.Stop(syscall.SIGTERM)

	f, url := smallFleet(t)
	fails := func(cause string, args ...string) {
		t.Helper()
		launch(t, nil, append(args, "--nats", url)...).Fails(cause)
	}
	serve := func(count int, rounds [][]events.Event) *testServer {
		s := f.add(url, count).Start()
		for _, round := range rounds {
			f.send(t.Context(), round)
		}
		f.settle()
		return s
	}
	assert.Contains(t, f.ask("restore", backup, "--partitions", "3"), "in 3 partitions")
	fails("has 3 partitions, not 4", "serve", "--partitions", "4", "--data", t.TempDir(), "--http", "off")
	fails("is a cluster's", "serve", "--data", t.TempDir(), "--http", "off")
	fails("store of a single process", "serve", "--partitions", "3", "--data", alone.Dir, "--http", "off")
	s := serve(3, rounds[5:9])
	fails("in use by another process", "serve", "--partitions", "3", "--data", s.Dir, "--http", "off")
	f.ask("save", "half")
	assert.Contains(t, f.ask("saves"), "half")
	fails("cannot load while it runs", "load", "half")
	fails("is being served", "restore", backup, "--partitions", "2", "--replace")
	s.Stop(syscall.SIGTERM)

	fails("--replace", "restore", "--save", "half", "--partitions", "2")
	f.ask("restore", "--save", "half", "--partitions", "2", "--replace")
	// Its folder holds copies of the world that was replaced.
	s.Start("--partitions", "2")
	for _, round := range rounds[9:12] {
		f.send(t.Context(), round)
	}
	f.settle()
	f.ask("backup", backup)
	assert.Equal(t, f.census().Owners, f.census(backup).Owners)
	assert.Contains(t, run(t, "plan", backup), "wolf_hunt")
	commands = append(commands, f.commands()...)

	alone = newOrchestrator(t)
	run(t, "restore", backup, "--data", alone.Dir)
	alone.Start().Send(slices.Concat(rounds[12:]...)...)
	alone.Settle(0)
	commands = append(commands, alone.Commands()...)
	requireWavesPaidOnce(t, 1, commands)
	assert.Len(t, slices.DeleteFunc(commands, func(c events.Command) bool { return c.Name != "world.loaded" }), 3)
}

// The game plays throughout, so the new partitions read events that were routed among the old ones.
func TestClusterHaltsAtOneEventAndMovesItsRouting(t *testing.T) {
	t.Parallel()
	f, url := smallFleet(t)
	s, backup := f.add(url, 3).Start(), filepath.Join(t.TempDir(), "backup")
	f.settle()
	for _, round := range wave(0)[:8] {
		f.send(t.Context(), round)
	}
	f.ask("backup", "--halt", backup)
	for _, round := range wave(0)[8:12] {
		f.send(t.Context(), round)
	}
	halted := f.await("the halt", func(s host.Status) bool { return s.Halted })
	for _, p := range halted.Partitions {
		require.Equal(t, halted.Cursor, p.Cursor)
	}
	s.Stop(syscall.SIGTERM)

	f.ask("restore", backup, "--partitions", "2", "--replace")
	for _, round := range wave(0)[12:] {
		f.send(t.Context(), round)
	}
	stream, err := f.operator.JS.Stream(t.Context(), "GAME_EVENTS")
	require.NoError(t, err)
	for _, routed := range []string{"3.0", "3.1", "3.2", "2.0", "2.1"} {
		last, err := stream.GetLastMsgForSubject(t.Context(), "game.routed."+routed+".>")
		require.NoError(t, err)
		require.Greater(t, last.Sequence, halted.Cursor)
	}
	s.Start("--partitions", "2")
	f.settle()
	requireWavesPaidOnce(t, 1, f.commands())
}

func TestClusterRefusesAWorldThatWasPlayedAlone(t *testing.T) {
	t.Parallel()
	f, url := smallFleet(t)
	alone := newOrchestratorOn(t, url).Start()
	alone.Send(hunt("player.1")...)
	alone.Settle(0)
	alone.Stop(syscall.SIGTERM)
	f.add(url, 2).Launch().Fails("restore a backup")
	alone.Start()
}

// Backups are taken under load until one has caught a message on its way. Played on from
// there, it must pay each raider that had not been paid by then, and no other.
func TestClusterBackupKeepsMessagesInFlight(t *testing.T) {
	slow(t)
	t.Parallel()
	f, _ := smallFleet(t)
	f.grow()
	finish, backup := f.play(), filepath.Join(t.TempDir(), "backup")
	for tries, letters := 0, 0; letters == 0; tries++ {
		require.Less(t, tries, 50, "no backup caught a message")
		f.ask("backup", backup)
		require.NoError(t, persist.ReadArchiveKeys(backup)(func(key string, _ []byte) error {
			if key[:1] == record.MessagePrefix {
				letters++
			}
			return nil
		}))
	}
	finish()
	f.audit()

	other, url := smallFleet(t)
	other.ask("restore", backup, "--partitions", "4")
	other.add(url, 4).Start()
	other.settle()
	// Each party that has killed its ogre must have all its members paid, before or since.
	owed := map[events.Owner]int{}
	for _, cmd := range other.commands() {
		if cmd.Name == reward {
			owed[cmd.Owner]++
		}
	}
	saved := savedOwners(t, backup)
	for w := range int(f.waves.Load()) {
		for p := range waveParties {
			party := saved[events.Owner(fmt.Sprintf("party.%d-%d", w, p))]
			for m := range partySize {
				player := events.Owner(fmt.Sprintf("player.%d-%d-%d", w, p, m))
				paid := owed[player]
				if slices.ContainsFunc(saved[player].Vars, func(v record.Var) bool { return v.Name == "$ogre_raid//share/pay" }) {
					paid++
				}
				require.Equal(t, len(party.Finished), paid, player)
			}
		}
	}
}

func savedOwners(t *testing.T, backup string) map[events.Owner]record.Owner {
	owners := map[events.Owner]record.Owner{}
	require.NoError(t, record.Owners(persist.ReadArchiveKeys(backup), func(name events.Owner, o *record.StoredOwner) (err error) {
		owners[name], err = o.Whole()
		return err
	})(func(string, []byte) error { return nil }))
	return owners
}

func TestClusterLeavesPartitionsToNewerDefinitions(t *testing.T) {
	t.Parallel()
	f, url := smallFleet(t)
	start := func(name string) *testServer {
		s := f.add(url, partitions)
		s.Env = edition(name)
		return s.Start()
	}
	// The newer comes first, so only its versions can tell that it is.
	newer := start("second")
	f.awaitShares(newer)
	older := start("first")
	newest := start("second")
	f.awaitShares(newer, newest)
	newer.Stop(syscall.SIGTERM)
	f.awaitShares(newest)
	assert.NotContains(t, older.Stderr(), "took a partition")

	newest.Stop(syscall.SIGTERM)
	older.Says("the variable fee has become the variable wage")
	assert.Positive(t, older.Exit(), "with none left it tries, and cannot undo a rename")
}

func TestClusterTellsReleasesWithTheSameShapesApart(t *testing.T) {
	t.Parallel()
	f, url := smallFleet(t)
	first := f.add(url, partitions).Start("--release", "monday")
	f.awaitShares(first)
	patched := f.add(url, partitions).Start("--release", "tuesday")
	f.awaitShares(first, patched)
	first.Stop(syscall.SIGTERM)
	first.Start("--release", "monday")
	third := f.add(url, partitions).Start("--release", "tuesday")
	f.awaitShares(patched, third)
	assert.NotContains(t, first.Stderr(), "took a partition")
}

func TestClusterShutsOutAProcessThatSleptThroughARestore(t *testing.T) {
	t.Parallel()
	f, url := smallFleet(t)
	holder, backup := f.add(url, 1).Start(), filepath.Join(t.TempDir(), "backup")
	f.sendEach(begin("player.kept", "wolf_hunt"))
	f.settle()
	f.ask("backup", backup)
	f.sendEach(begin("player.undone", "wolf_hunt"))
	f.settle()
	holder.Kill()
	// The successor has its copy, and waits for the dead holder's lease.
	announcements, err := f.operator.SubscribeSync("game.internal.member")
	require.NoError(t, err)
	sleeper := f.add(url, 1).Start()
	for warm := false; !warm; {
		msg, err := announcements.NextMsg(waitLimit)
		require.NoError(t, err)
		warm = strings.Contains(string(msg.Data), `"copies":{"0":true}`)
	}
	require.NoError(t, sleeper.Signal(syscall.SIGSTOP))
	f.ask("restore", backup, "--partitions", "1", "--replace")
	require.NoError(t, sleeper.Signal(syscall.SIGCONT))
	f.settle()
	assert.Contains(t, f.ask("inspect", "player.kept"), "wolf_hunt")
	assert.Contains(t, f.ask("inspect", "player.undone"), "has nothing yet")
}

func TestClusterProcessWithABadDiskLeavesItsPartitionToOthers(t *testing.T) {
	t.Parallel()
	f, url := smallFleet(t)
	holder := f.add(url, 1).Start()
	f.settle()
	f.ask("save", "first")
	holder.Stop(syscall.SIGTERM)
	f.ask("restore", "--save", "first", "--partitions", "1", "--replace")
	f.awaitShares(holder.Start())
	broken := f.add(url, 1).Start()
	require.NoError(t, os.RemoveAll(filepath.Join(broken.Dir, "partitions", "scratch")))
	holder.Stop(syscall.SIGTERM)
	assert.Positive(t, broken.Exit())
	assert.Regexp(t, `error: partition 0: .*no such file`, broken.Stderr())
}
