//go:build unix

package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/cmd/orchestrator/cli"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

const editionVariable = "CARAVAN_EDITION"

func edition(name string) []string { return []string{editionVariable + "=" + name} }

// mainOrEdition lets the one test binary stand for a studio's releases.
func mainOrEdition() {
	switch os.Getenv(editionVariable) {
	case "first":
		cli.Main(firstCaravan())
	case "unmapped":
		cli.Main(secondCaravan())
	case "second":
		cli.Main(append(secondCaravan(), nodes.Migrate("caravan", 1, nodes.RenameNode("meet", "greet"), nodes.MoveTo("ferry", "report"))))
	case "harvest":
		cli.Main(harvest("delivered"))
	case "harvest-broken":
		cli.Main(harvest("deliverd"))
	default:
		main()
	}
}

func agree(fee nodes.Var[int]) nodes.Node {
	return nodes.Exec("agree", func(c nodes.Context) error { fee.Set(c, 70); return nil })
}

func firstCaravan() []nodes.Definition {
	fee := nodes.StateVar("fee", 0)
	return []nodes.Definition{fee, quest.New("caravan",
		agree(fee),
		nodes.Await("meet", "met"),
		quest.Count("wolves", "kill", 10).By("amount"),
		quest.Reward("bounty", events.Data{"gold": 5}),
		nodes.Await("ferry", "crossed"),
		nodes.Await("report", "reported"),
		quest.Reward("pay", events.Data{"gold": fee}),
	).Version(1)}
}

func secondCaravan() []nodes.Definition {
	wage := nodes.StateVar("wage", 0).Formerly("fee")
	return []nodes.Definition{wage, quest.New("caravan",
		agree(wage),
		nodes.Await("greet", "met"),
		nodes.Await("map", "read"),
		quest.Count("wolves", "kill", 8).By("amount"),
		quest.Reward("bounty", events.Data{"gold": 5}),
		nodes.Await("report", "reported"),
		quest.Reward("pay", events.Data{"gold": wage}),
	).Version(2)}
}

// The parties of the caravan: what each did before the patch, and the least that
// finishes the quest after it. A number is so many kills.
var parties = []struct {
	players       int
	before, after string
}{
	{14000, "quest.accept", "met read 8 reported"},
	{500, "quest.accept met 3", "5 reported"},
	{2000, "quest.accept met 9", "reported"},
	{3000, "quest.accept met 10", "reported"},
	{500, "quest.accept met 10 crossed", "reported"},
}

const travellers = 20_000

// travel returns the events of every nth player.
func travel(patched bool, nth int) (all []events.Event) {
	player := 0
	for _, party := range parties {
		script := party.before
		if patched {
			script = party.after
		}
		for range party.players {
			if player++; player%nth != 0 {
				continue
			}
			for step := range strings.FieldsSeq(script) {
				e := events.Event{Owner: events.Owner(fmt.Sprint("player.", player)), Name: step}
				if step == "quest.accept" {
					e.Data = `{"quest":"caravan"}`
				} else if step[0] <= '9' {
					e.Name, e.Data = "kill", events.Body(`{"amount":`+step+`}`)
				}
				all = append(all, e)
			}
		}
	}
	return all
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &v), text)
	return v
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// digest verifies a save, and sums up every owner in it.
func digest(t *testing.T, server *testServer, save string) string {
	t.Helper()
	sum, owners := sha256.New(), 0
	require.NoError(t, persist.ReadArchive(filepath.Join(server.Dir, "saves", save+".save"))(func(key string, value []byte) error {
		if strings.HasPrefix(key, record.OwnerPrefix) {
			owners++
			sum.Write(append([]byte(key), value...))
		}
		return nil
	}))
	require.Equal(t, travellers, owners)
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func TestPatchUnderTwentyThousandSaves(t *testing.T) {
	slow(t)
	t.Parallel()
	// Every nth player plays on to the end.
	random, kills, nth := rand.New(rand.NewPCG(*seed, 0)), 2, 20
	if *faults {
		kills, nth = 20, 1
	}
	server := newOrchestrator(t)
	killDuring := func(verb, body string, within time.Duration) {
		server.SendAdmin(verb, body)
		<-time.After(upTo(random, within))
		server.Restart()
	}
	live := func() string {
		server.Run("save", "live")
		return digest(t, server, "live")
	}

	server.Env = edition("first")
	server.Start().Send(travel(false, 1)...)
	server.Settle(0)
	backup := filepath.Join(t.TempDir(), "world.backup")
	server.Run("backup", backup)
	server.Kill()

	planned := launch(t, edition("second"), "plan", backup, "--json")
	require.Zero(t, planned.Exit(), planned.Stderr())
	plan := decode[host.Report](t, planned.Stdout())
	place := func(node string, outcome host.Outcome, saves int) host.Place {
		return host.Place{Tree: "caravan", Node: node, Outcome: outcome, Saves: saves}
	}
	require.Equal(t, []host.Place{
		place("ferry", host.Migrated, 3000), place("meet", host.Migrated, 14000), place("report", host.Unchanged, 500),
		place("wolves", host.Completing, 2000), place("wolves", host.Unchanged, 500),
	}, plan.Places)
	require.Equal(t, 2000, plan.Commands[reward])

	// One sweep runs whole, to be compared. The same sweep then runs again under kills.
	unpatch := snapshotDir(t, server.Dir)
	server.Env = edition("second")
	server.Start()
	sweep := timed(func() { require.Equal(t, plan, decode[host.Report](t, server.Run("migrate", "--json"))) })
	server.Kill()
	unpatch()
	server.Start()
	for range kills {
		killDuring("migrate", "", sweep/2)
	}
	require.Zero(t, decode[host.Report](t, server.Run("migrate", "--json")).Stuck)
	at := map[string]int{}
	for _, crowd := range decode[host.Census](t, server.Run("census", "--json")).Crowds {
		at[fmt.Sprint(crowd.Node, "@", crowd.Version)] = crowd.Runs
	}
	require.Subset(t, at, map[string]int{"@2": travellers, "greet@2": 14000, "wolves@2": 500, "report@2": 5500})

	server.Run("save", "midway")
	server.Run("save", "slot")
	server.Send(travel(true, nth)...)
	server.Settle(0)
	saving := timed(func() { server.Run("save", "end") })
	worlds := map[string]string{"midway": digest(t, server, "midway"), "end": digest(t, server, "end")}
	require.NotEqual(t, worlds["midway"], worlds["end"])

	for range kills {
		killDuring("save", `{"name":"slot"}`, saving)
		require.Contains(t, []string{worlds["midway"], worlds["end"]}, digest(t, server, "slot"), "the old save, or the new")
	}
	require.Equal(t, worlds["end"], live())

	loading := timed(func() { server.Run("load", "midway") })
	now, other, loaded := "midway", "end", []string{`{"save":"midway"}`}
	for range kills {
		killDuring("load", `{"name":"`+other+`"}`, loading)
		got := live()
		if got == worlds[other] {
			now, other, loaded = other, now, append(loaded, `{"save":"`+other+`"}`)
		}
		require.Equal(t, worlds[now], got, "a load is wholly there, or not at all")
	}
	t.Logf("%d of %d loads outlived their kill", len(loaded)-1, kills)

	server.Settle(0)
	commands := server.Commands()
	require.Equal(t, loaded, bodies(commands, "world.loaded"))
	paid, ids := map[events.Owner][]string{}, map[string]bool{}
	for _, cmd := range commands {
		if ids[cmd.ID] = true; cmd.Name == reward {
			paid[cmd.Owner] = append(paid[cmd.Owner], string(cmd.Data))
		}
	}
	require.Equal(t, len(commands), len(ids), "distinct ids")
	for player := 1; player <= travellers; player++ {
		var want []string
		if player%nth == 0 {
			want = []string{`{"gold":5}`, `{"gold":70}`}
		} else if player > parties[0].players+parties[1].players {
			want = []string{`{"gold":5}`}
		}
		require.Equal(t, want, paid[events.Owner(fmt.Sprint("player.", player))], "player %d", player)
	}
}

func TestStuckSavesAreReported(t *testing.T) {
	t.Parallel()
	server := newOrchestrator(t)
	server.Env = edition("first")
	server.Start().Send(travel(false, 500)...)
	server.Settle(0)
	backup := filepath.Join(t.TempDir(), "world.backup")
	server.Run("backup", backup)

	plan := launch(t, edition("unmapped"), "plan", backup)
	require.Equal(t, 1, plan.Exit())
	require.Contains(t, plan.Stderr(), "34 saves would be set aside")
	require.Regexp(t, `caravan +ferry +0 +0 +0 +6\n`, plan.Stdout())

	server.Env = edition("unmapped")
	server.Restart()
	require.Equal(t, plan.Stdout(), server.Run("migrate"))
	require.Regexp(t, `(?s)^40 owners, 34 saves set aside\n.*\nplayer.500 +caravan +\S`, server.Run("census"))
}

func bodies(commands []events.Command, name string) (all []string) {
	for _, cmd := range commands {
		if cmd.Name == name {
			all = append(all, string(cmd.Data))
		}
	}
	return all
}
