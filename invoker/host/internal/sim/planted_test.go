package sim

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var plantedFlag = flag.Bool("planted", false, "plant bugs in the real source, and require the simulation to catch each")

var plantedBugs = []struct {
	name string
	// file is a path from the folder invoker, and edits are pairs of an old text and a new one.
	file  string
	edits []string
}{
	{
		"publishing before the commit", "host/internal/partition/commit.go",
		[]string{"p.outbox.push(entry.Outbox)", "", "cfg := p.cfg\n", "cfg := p.cfg; p.outbox.push(entry.Outbox)\n"},
	},
	{
		"no fence on the log", "host/internal/eventlog/log.go",
		[]string{"!= w.last:\n\t\t\treturn backend.ErrFenced", "!= w.last: w.last = last.Sequence"},
	},
	{
		"no fence in resumeCommands", "host/internal/partition/resume.go",
		[]string{"c.cfg.Log.Check(ctx)", "ctx.Err()"},
	},
	{
		"a cursor saved ahead of its state", "host/internal/partition/read.go",
		[]string{"stepped = true", "stepped = true; p.commits.setCursor(r.batch[len(r.batch)-1].Mark())"},
	},
	{
		"a repeated message between partitions", "internal/world/world.go",
		[]string{"if number <= *read {", "if number < *read {"},
	},
	{
		"a restore that places owners by another hash than NATS's", "host/internal/eventlog/restore.go",
		[]string{"placed := c.NewGeneration(partitions)", "placed := Generation{Partitions: partitions}"},
	},
	{
		"an epoch reused after a load", "host/internal/partition/partition.go",
		[]string{"w, err := world.", "if p.world != nil { epoch = p.cfg.Store.Head().Epoch }; w, err := world."},
	},
}

// The bug goes into a copy of the file, which the compiler is told to read instead.
func TestTheSimulationCatchesPlantedBugs(t *testing.T) {
	skipWhenReplaying(t)
	for _, bug := range plantedBugs {
		t.Run(bug.name, func(t *testing.T) {
			path, err := filepath.Abs(filepath.Join("..", "..", "..", bug.file))
			require.NoError(t, err)
			source, err := os.ReadFile(path)
			require.NoError(t, err)
			for edit := range slices.Chunk(bug.edits, 2) {
				require.Equal(t, 1, strings.Count(string(source), edit[0]), "%s must hold %q once, or the bug needs another edit", bug.file, edit[0])
			}
			if !*plantedFlag {
				t.Skip("give -planted to run the simulation with this bug")
			}

			dir := t.TempDir()
			changed, overlay := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json")
			replacements, err := json.Marshal(map[string]map[string]string{"Replace": {path: changed}})
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(changed, []byte(strings.NewReplacer(bug.edits...).Replace(string(source))), 0o600))
			require.NoError(t, os.WriteFile(overlay, replacements, 0o600))
			args := []string{"test", "-vet=off", "-overlay", overlay, "-run", "^TestSimulation$", ".", "-seeds", "2000"}
			output, _ := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
			// A failure to compile, or a panic, would not show that the model has noticed anything.
			caught := regexp.MustCompile(`seed \d+: at .*`).Find(output)
			require.NotEmpty(t, caught, "no seed failed:\n%s", output)
			require.NotContains(t, string(caught), "panic")
			t.Logf("%s", caught)
		})
	}
}
