//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/gameserver"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host"
)

// saveFile writes a file as many editors do, by a rename.
func saveFile(t testing.TB, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path+".tmp", []byte(text), 0o600))
	require.NoError(t, os.Rename(path+".tmp", path))
}

// greet replaces the sample merchant's greeting in some text folders.
func greet(t testing.TB, text string, dirs ...string) {
	t.Helper()
	for _, dir := range dirs {
		saveFile(t, dir, "merchant.en.json", fmt.Sprintf(`{"merchant.greeting": %q}`, text))
	}
}

func converse(owner events.Owner, dialog string) events.Event {
	return events.Event{Owner: owner, Name: "dialog.start", Data: events.Body(`{"dialog":"` + dialog + `"}`)}
}

// promptsOf returns one field of each prompt that an owner was sent.
func promptsOf(commands []events.Command, owner events.Owner, field string) (values []string) {
	for _, cmd := range commands {
		if cmd.Name == "dialog.prompt" && cmd.Owner == owner {
			values = append(values, cmd.Data.Get(field).Text())
		}
	}
	return values
}

// awaitPrompts waits until an owner has been sent as many prompts as there are texts, and requires those.
func awaitPrompts(t testing.TB, game *gameserver.Connection, owner events.Owner, texts ...string) {
	t.Helper()
	var sent []string
	assert.Eventually(t, func() bool {
		commands, _ := game.Commands(t.Context())
		sent = promptsOf(commands, owner, "text")
		return len(sent) >= len(texts)
	}, waitLimit, pollEvery)
	require.Equal(t, texts, sent)
}

func TestWatchSendsOpenPromptsAgain(t *testing.T) {
	t.Parallel()
	texts := t.TempDir()
	greet(t, "Hello.", texts)
	// A player who reads slowly has left memory by the time of the edit.
	server := newOrchestrator(t, "--watch", "--texts", texts, "--idle-after", "10ms").Start()
	game := dial(t, server.NATS)
	server.Send(converse("player.1", "merchant"), converse("player.2", "merchant"), events.Event{Owner: "player.2", Name: "dialog.end"})
	server.Settle(0)

	greet(t, "Good day.", texts)
	awaitPrompts(t, game, "player.1", "Hello.", "Good day.")
	assert.Contains(t, server.Run("inspect", "player.1", "dialog"), "Good day.")

	saveFile(t, texts, "merchant.en.json", `{"merchant.greeting": "Go`)
	server.Says("cannot reload the content")
	assert.Regexp(t, `content [0-9a-f]{12}\nthe last reload failed:\n  merchant.en.json: `, server.Run("status"))
	greet(t, "Hello, {{.nobody}}.", texts)
	refused := launch(t, nil, "reload", "--nats", server.NATS)
	assert.Equal(t, 1, refused.Exit())
	assert.Regexp(t, `nobody.*\nerror: reload content: refused, so the running content stays\n$`, refused.Stderr())
	assert.Contains(t, server.Run("inspect", "player.1", "dialog"), "Good day.")

	require.NoError(t, os.Remove(filepath.Join(texts, "merchant.en.json")))
	greet(t, "Well met.", filepath.Join(texts, "new", "folder"))
	awaitPrompts(t, game, "player.1", "Hello.", "Good day.", "Well met.")
	assert.Regexp(t, `^content \w+ is in play already\n$`, server.Run("reload"))
	assert.NotContains(t, server.Run("status"), "failed")

	server.Stop(syscall.SIGTERM)
	greet(t, "Back again.", filepath.Join(texts, "new", "folder"))
	awaitPrompts(t, dial(t, server.Start().NATS), "player.1", "Hello.", "Good day.", "Well met.", "Back again.")
	server.Restart()
	server.Settle(0)
	commands := server.Commands()
	tokens := promptsOf(commands, "player.1", "prompt")
	assert.Len(t, tokens, 4, "a start with the same files sends nothing")
	assert.Len(t, slices.Compact(tokens), 1)
	assert.Len(t, promptsOf(commands, "player.2", "text"), 1, "that conversation had ended")
}

func TestReloadedRoleAppliesToLivingNPCs(t *testing.T) {
	t.Parallel()
	roles := t.TempDir()
	const sentry = `{"StartState": "Guard", "Instructions": [{
		"Sensor": {"Type": "Player", "Range": %d, "LockOnTarget": true}, "BodyMotion": {"Type": "Seek"}}]}`
	saveFile(t, roles, "sentry.json", fmt.Sprintf(sentry, 10))
	a := newArena(t, newOrchestrator(t, "--roles", roles).Start(), "gate",
		gameserver.Body{ID: "tank"},
		gameserver.Body{ID: "sentry", Brain: "sentry", Pos: xy(0, 500)},
		gameserver.Body{ID: "wolf", Brain: "wolf", Pos: xy(10, 0), MaxHP: 1e6})
	a.until("the wolf has a brain", func() bool { return a.minds()["wolf"].Brain != "" })
	a.Shoot("tank", "wolf", 5000)
	// The wolf attacks on sight, so its attack does not show that the shot has been counted.
	a.until("the shot is counted", func() bool {
		threats := a.minds()["wolf"].Threat
		return len(threats) == 1 && threats[0].Base >= 5000
	})
	a.untilDoing("wolf", "attack", "tank")
	require.Empty(t, a.minds()["sentry"].Target)
	wolf := a.minds()["wolf"]

	saveFile(t, roles, "sentry.json", fmt.Sprintf(sentry, 1000))
	assert.Regexp(t, `^reloaded: content \w+ is in play\n$`, a.server.Run("reload"))
	a.until("the sentry sees farther", func() bool { return a.minds()["sentry"].Target == "tank" })
	assert.Equal(t, wolf, a.minds()["wolf"], "the fight goes on")
	assert.NotContains(t, a.server.Stderr(), "level=ERROR")
}

func TestKilledWhileReloading(t *testing.T) {
	t.Parallel()
	players, rounds := 200, 6
	if *faults {
		players, rounds = 6000, 60
	}
	random, texts := rand.New(rand.NewPCG(*seed, 0)), t.TempDir()
	greet(t, "Take 0.", texts)
	server := newOrchestrator(t, "--texts", texts).Start()
	server.Send(converse("reader.1", "merchant"))
	last := ""
	for i, part := range cut(random, crowd(random, players), rounds) {
		last = fmt.Sprintf("Take %d.", i+1)
		greet(t, last, texts)
		server.Send(part[:len(part)/2]...)
		server.SendAdmin("reload", "")
		server.Send(part[len(part)/2:]...)
		if i%2 == 0 {
			<-time.After(time.Duration(random.IntN(8000)) * time.Microsecond) // the moment to kill
			server.Restart()
		} else {
			server.Run("reload")
		}
	}
	server.Send(events.Event{Owner: "reader.2", Name: "wave"})
	server.Settle(0)
	commands := server.Commands()
	shown := promptsOf(commands, "reader.1", "text")
	assert.Equal(t, last, shown[len(shown)-1])
	requireEachPaidOnce(t, players, slices.DeleteFunc(commands, func(c events.Command) bool { return c.Owner == "reader.1" }))
}

func TestClusterReloadsOnlyWhenAllHaveTheSameFiles(t *testing.T) {
	if !*faults {
		t.Skip("it starts a cluster; run with -faults")
	}
	t.Parallel()
	f, url := smallFleet(t)
	here, there, stale := t.TempDir(), t.TempDir(), t.TempDir()
	greet(t, "Hello.", here, there)
	greet(t, "Good day.", stale)
	first, second := f.add(url, partitions).Start("--texts", here), f.add(url, partitions).Start("--texts", there)
	f.awaitShares(first, second)
	for _, owner := range oneInEach() {
		f.sendEach(converse(owner, "merchant"))
	}
	f.settle()
	finish := f.play()
	allRead := func(texts ...string) {
		for _, owner := range oneInEach() {
			awaitPrompts(t, f.operator, owner, texts...)
		}
	}
	refusal := func() string {
		p := launch(t, nil, "reload", "--nats", url)
		require.Equal(t, 1, p.Exit())
		return p.Stderr()
	}
	before := f.await("a digest", func(s host.Status) bool { return s.Content != "" }).Content

	greet(t, "Good day.", here)
	assert.Regexp(t, fmt.Sprintf(`(?s)different files.*:%d:\w+ has %s`, second.PID(), before), refusal())
	saveFile(t, there, "merchant.en.json", "{")
	assert.Regexp(t, fmt.Sprintf(`:%d:\w+:\nmerchant.en.json`, second.PID()), refusal())
	assert.Equal(t, before, f.await("the fault", func(s host.Status) bool { return strings.Contains(s.ReloadError, "merchant.en.json") }).Content)

	greet(t, "Good day.", there)
	f.ask("reload")
	f.await("the new digest", func(s host.Status) bool { return s.Content != "" && s.Content != before && s.ReloadError == "" })
	greet(t, "Hello.", here, there)
	assert.Contains(t, f.ask("reload"), before)
	finish()
	allRead("Hello.", "Good day.", "Hello.")

	// The cluster first saw these files later, but has since gone back on them.
	late := f.add(url, partitions).Start("--texts", stale)
	second.Stop(syscall.SIGTERM)
	f.awaitShares(first)
	assert.NotContains(t, late.Stderr(), "took a partition")
	assert.Contains(t, refusal(), "different files", "a standby counts too")

	f.settle()
	requireWavesPaidOnce(t, int(f.waves.Load()), f.commands())
}

// killBetweenRounds runs a reload, and kills one of three processes when it is too late for the first
// round and too early for the second. The first stays open for as long as slow is paused.
func killBetweenRounds(t *testing.T, url string, victim, slow *testServer) (reload *process) {
	conn := dial(t, url).Conn
	answers, err := conn.SubscribeSync(nats.InboxPrefix + ">")
	require.NoError(t, err)
	require.NoError(t, conn.Flush())
	require.NoError(t, slow.Signal(syscall.SIGSTOP))
	reload = launch(t, nil, "reload", "--nats", url)
	for offered := false; !offered; {
		answer, err := answers.NextMsg(waitLimit)
		require.NoError(t, err)
		offered = strings.Contains(string(answer.Data), `"checked"`)
	}
	victim.Kill()
	require.NoError(t, slow.Signal(syscall.SIGCONT))
	require.NoError(t, answers.Unsubscribe())
	return reload
}

func TestClusterKilledBetweenTheRoundsOfAReload(t *testing.T) {
	if !*faults {
		t.Skip("a long fault test: run it with -faults")
	}
	for name, killsLeader := range map[string]bool{"the leader": true, "another process": false} {
		t.Run(name, func(t *testing.T) {
			f, url := smallFleet(t)
			scenes := t.TempDir()
			write := func(body string) { saveFile(t, scenes, "inn.yarn", "title: Inn\n---\n"+body+"===\n") }
			write("<<reward gift>>\n")
			for range 3 {
				f.add(url, partitions).Start("--yarn", scenes)
			}
			f.awaitShares(f.processes...)
			visits := 0
			// Each visit of each player would pay every reward that had been forgotten.
			visit := func() (paid map[events.Owner]int) {
				visits++
				for _, owner := range oneInEach() {
					start := converse(owner, "Inn")
					start.ID = fmt.Sprint(owner, ".", visits)
					f.sendEach(start)
				}
				f.settle()
				paid = map[events.Owner]int{}
				for _, cmd := range f.commands() {
					require.NotEqual(t, events.EventRejected, cmd.Name, cmd.Data)
					if cmd.Name == reward {
						paid[cmd.Owner]++
					}
				}
				return paid
			}
			requirePaid := func(paid map[events.Owner]int, status host.Status, before string) {
				for i, owner := range oneInEach() {
					want := 2
					if status.Partitions[i].Content == before {
						want = 1
					}
					require.Equal(t, want, paid[owner], "rewards in partition %d", i)
				}
			}
			ready := func(s host.Status) bool { return s.Ready }
			status := f.await("a status", ready)
			before := status.Content
			requirePaid(visit(), status, before)

			leads := func(s *testServer) bool { return slices.Contains(heldBy(status, s), 0) }
			leader := f.processes[slices.IndexFunc(f.processes, leads)]
			others := slices.DeleteFunc(slices.Clone(f.processes), leads)
			victim, survivor, slow := others[0], leader, others[1]
			if killsLeader {
				victim, survivor = survivor, victim
			}
			write("<<reward gift>>\n<<reward tip>>\n")
			reload := killBetweenRounds(t, url, victim, slow)
			require.Equal(t, 1, reload.Exit())
			f.awaitShares(survivor, slow)
			status = f.await("a status", ready)
			if killsLeader {
				assert.Contains(t, reload.Stderr(), "may or may not have finished")
				assert.Equal(t, before, status.Content)
			} else {
				assert.Regexp(t, fmt.Sprintf(`run reload again: process \S*:%d:\w+: it `, victim.PID()), reload.Stderr())
				assert.NotContains(t, []string{"", before}, status.Content)
				assert.Contains(t, status.ReloadError, "run reload again")
			}
			requirePaid(visit(), status, before)

			// It comes back with the new files, whatever the others play.
			victim.Start("--yarn", scenes)
			f.awaitShares(f.processes...)
			if killsLeader {
				assert.Contains(t, f.ask("status"), "the partitions play different content: run reload")
			}
			requirePaid(visit(), f.await("a status", ready), before)

			f.ask("reload")
			status = f.await("a status", ready)
			assert.NotContains(t, []string{"", before}, status.Content)
			assert.Empty(t, status.ReloadError)
			requirePaid(visit(), status, before)
		})
	}
}

func TestWatchFollowsAWritersEdits(t *testing.T) {
	t.Parallel()
	scenes := t.TempDir()
	write := func(body string) { saveFile(t, scenes, "inn.yarn", "title: Inn\n---\n"+body+"===\n") }
	write("Keeper: Evening. #line:hello\nKeeper: Bye.\n")
	server := newOrchestrator(t, "--watch", "--yarn", scenes).Start()
	game := dial(t, server.NATS)
	server.Send(converse("player.1", "Inn"))
	awaitPrompts(t, game, "player.1", "Evening.")

	write("Keeper: Good evening. #line:hello\nKeeper: Bye.\n")
	awaitPrompts(t, game, "player.1", "Evening.", "Good evening.")
	write("Keeper: Come in. #line:hello\nKeeper: Sit down.\nKeeper: Bye.\n")
	awaitPrompts(t, game, "player.1", "Evening.", "Good evening.", "Come in.")
	write("<<if>>\n")
	server.Says("inn.yarn:3:")
	write("<<reward gift>>\nKeeper: We are closed.\n")
	awaitPrompts(t, game, "player.1", "Evening.", "Good evening.", "Come in.", "We are closed.")
	write("<<reward present>>\nKeeper: We are closed.\n")
	server.Says("<<reward gift>> again")
}
