package npcai_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/instruction"
	"github.com/throughline-engine/throughline/npcai/threat"
	"github.com/throughline-engine/throughline/npcai/tree"
)

// spawned has the NPC n, of the brain "b", with a player near enough to keep it awake.
func spawned(t *testing.T, brain nodes.Definition) *wire {
	w := newWire(t, brain)
	w.send(npcai.Spawned, `{"npc":"n","brain":"b","pos":[0,0,0]}`)
	w.live()
	return w
}

// live passes a few seconds, and returns the commands but for zone.resync.
func (w *wire) live() string {
	w.sense(`{"full":true,"entities":[{"id":"n","pos":[0,0,0]},{"id":"p","kind":"player","attitude":"friendly","pos":[5,0,0]}]}`)
	for range 12 {
		w.pass(250 * time.Millisecond)
	}
	return strings.Join(slices.DeleteFunc(w.commands(), func(name string) bool { return name == "zone.resync" }), " ")
}

// plan returns the outcome that a patch would have for each save.
func (w *wire) plan(patch []nodes.Definition) (outcomes []host.Outcome) {
	saved, err := w.inv.Snapshot()
	require.NoError(w, err)
	backup := filepath.Join(w.TempDir(), "backup")
	require.NoError(w, os.WriteFile(backup, saved, 0o600))
	report, err := host.Plan(w.Context(), patch, backup, nil)
	require.NoError(w, err)
	for _, p := range report.Places {
		outcomes = append(outcomes, slices.Repeat([]host.Outcome{p.Outcome}, p.Saves)...)
	}
	return outcomes
}

func TestBrainsOfEveryStyleArePatched(t *testing.T) {
	type defs = []nodes.Definition
	for style, s := range map[string]struct {
		brain func(name string, version uint64) nodes.Definition
		// The event leaves the mind in the state kept, which is saved under field.
		event, data, field, kept, blank string
	}{
		"threat": {
			func(name string, version uint64) nodes.Definition {
				b := threat.Standard(name)
				b.Version = version
				return b
			}, npcai.Passive, `{"npc":"n","on":true}`, "pacified", threat.Passive, threat.Idle,
		},
		"instruction": {
			func(name string, version uint64) nodes.Definition {
				return instruction.Role{Name: name, Version: version, Instructions: []instruction.Instruction{
					{Sensor: instruction.State{State: "Alert", IgnoreMissingSetState: true}},
				}}
			}, "npc.event", `{"npc":"n","name":"state","data":{"state":"Alert"}}`, "main", "Alert", "Start",
		},
	} {
		var seen []uint64
		from := func(version uint64) npcai.Migration {
			return npcai.Migration{Brain: "b", From: version, Mind: func(saved events.Value) events.Value {
				if !saved.Get(s.field).IsNil() {
					seen = append(seen, version)
				}
				return saved
			}}
		}
		blank := npcai.Migration{Brain: "b", From: 2, Mind: func(events.Value) events.Value { return events.Value{} }}
		broken := npcai.Migration{Brain: "b", From: 2, Mind: func(events.Value) events.Value { panic("no") }}
		for name, p := range map[string]struct {
			now         defs
			outcome     host.Outcome
			state, sent string
			seen        []uint64
		}{
			"a version alone": {defs{s.brain("b", 3)}, host.Unchanged, s.kept, "", nil},
			"a chain":         {defs{s.brain("b", 5), from(4), from(1), from(2)}, host.Migrated, s.kept, "", []uint64{2, 4}},
			"a blank mind":    {defs{s.brain("b", 3), blank}, host.Migrated, s.blank, "", nil},
			"a rename":        {defs{s.brain("c", 2), npcai.RenameBrain("b", "c")}, host.Migrated, s.kept, "", nil},
			"retired":         {defs{npcai.RetireBrain("b")}, host.Migrated, "", "npc.remove", nil},
			"removed":         {defs{s.brain("c", 2)}, host.Stuck, "", "", nil},
			"an older binary": {defs{s.brain("b", 1)}, host.Stuck, "", "", nil},
			"a panic":         {defs{s.brain("b", 3), broken}, host.Stuck, "", "", nil},
		} {
			t.Run(style+"/"+name, func(t *testing.T) {
				w := spawned(t, s.brain("b", 2))
				w.send(s.event, s.data)
				require.Empty(t, w.live())
				assert.Equal(t, []host.Outcome{p.outcome}, w.plan(p.now))
				seen = nil
				w.restart(p.now...)
				assert.Equal(t, p.sent, w.live())

				if p.outcome == host.Stuck {
					assert.ErrorContains(t, w.faults[0], "set aside")
					p.now, p.state = defs{s.brain("b", 2)}, s.kept
				}
				w.restart(p.now...)
				assert.Empty(t, w.live())
				assert.Equal(t, p.seen, seen, "migrations apply once, in order")
				if p.state == "" {
					assert.Empty(t, w.npcs())
				} else {
					assert.Contains(t, w.npcs()[0].State, p.state)
				}
			})
		}
	}
}

func TestTreeBrainsArePatchedAsTrees(t *testing.T) {
	type defs = []nodes.Definition
	hello, bye, rest := nodes.Emit("hello", "hello", nil), nodes.Emit("bye", "bye", nil), tree.Idle("rest")
	brain := func(name string, steps ...nodes.Node) tree.Def { return tree.New(name, tree.Always("main", steps...)) }
	moved := nodes.Migrate("b.main", 1, nodes.MoveTo("nap", "bye"))
	nap := nodes.Wait("nap", time.Hour)
	for name, p := range map[string]struct {
		now    defs
		sent   string
		faults int
	}{
		"a wrapper": {defs{brain("b", hello, nodes.Selector(nodes.Timeout("x", time.Second, nap), bye), rest)}, "bye", 0},
		"a move":    {defs{brain("b", hello, bye, rest).Version(2), moved}, "bye", 0},
		"a rename":  {defs{brain("c", hello, nap), npcai.RenameBrain("b", "c")}, "", 0},
		"no rule":   {defs{brain("b", hello, rest)}, "hello", 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := spawned(t, brain("b", hello, nap))
			w.restart(p.now...)
			assert.Equal(t, p.sent, w.live())
			assert.Len(t, w.faults, p.faults)
		})
	}

	t.Run("paused before its first step", func(t *testing.T) {
		alarmed := true
		alarm := tree.When("alarm", func(*npcai.NPC) bool { return alarmed }, tree.Idle("freeze"))
		now := defs{tree.New("b", alarm, tree.Always("main", hello, bye, rest)).Version(2), moved}
		w := spawned(t, brain("b", hello, nap))
		w.restart(now...)
		assert.Empty(t, w.live())
		w.restart(now...)
		alarmed = false
		assert.Equal(t, "bye", w.live())
		assert.Empty(t, w.faults)
	})
}
