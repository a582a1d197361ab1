package compat_test

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
)

// eachRelease runs a test on a fresh copy of each release's fixtures.
func eachRelease(t *testing.T, test func(t *testing.T, dir string)) {
	t.Parallel()
	list, err := os.ReadFile("../../.ci/releases")
	require.NoError(t, err)
	releases := slices.DeleteFunc(strings.Split(string(list), "\n"), func(line string) bool { return line == "" || line[0] == '#' })
	require.NotEmpty(t, releases)
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			archive, err := zip.OpenReader(filepath.Join("testdata", release+".zip"))
			require.NoError(t, err)
			defer archive.Close()
			dir := t.TempDir()
			require.NoError(t, os.CopyFS(dir, archive))
			test(t, dir)
		})
	}
}

func readAnswers(t *testing.T, dir, name string) (a answers) {
	text, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &a))
	require.NotEmpty(t, a.Queries)
	return a
}

func TestStore(t *testing.T) {
	eachRelease(t, func(t *testing.T, dir string) {
		a := readAnswers(t, dir, "store.json")
		r := alone(t, filepath.Join(dir, "data")).start()
		r.compare(a)
		r.checkCommands(a)
		r.playOn(a, len(a.Published), "player.runner/errand/pay/3")
	})
}

func TestSave(t *testing.T) {
	eachRelease(t, func(t *testing.T, dir string) {
		a, data := readAnswers(t, dir, "store.json"), t.TempDir()
		require.NoError(t, os.Rename(filepath.Join(dir, "data", "saves"), filepath.Join(data, "saves")))
		r := alone(t, data).start()
		_, err := r.host.Load(t.Context(), "kept", nil)
		require.NoError(t, err)
		r.compare(a)
		r.playOn(a, 0)
	})
}

func TestBackup(t *testing.T) {
	eachRelease(t, func(t *testing.T, dir string) {
		a, data := readAnswers(t, dir, "store.json"), t.TempDir()
		_, err := host.Restore(t.Context(), filepath.Join(dir, "backup"), data, nil)
		require.NoError(t, err)
		r := alone(t, data).start()
		r.compare(a)
		r.playOn(a, 0)
	})
}

func TestExports(t *testing.T) {
	eachRelease(t, func(t *testing.T, dir string) {
		a := readAnswers(t, dir, "store.json")
		r := alone(t, t.TempDir()).start()
		for owner, exported := range a.Exports {
			_, err := r.host.Import(t.Context(), exported, "")
			require.NoError(t, err, owner)
		}
		// An import moves times to this world's clock, and counts this world's broadcasts.
		r.compare(a, "due", "since", "broadcast")
		r.playOn(a, 0)
	})
}

func TestCluster(t *testing.T) {
	eachRelease(t, func(t *testing.T, dir string) {
		a := readAnswers(t, dir, "cluster.json")
		r, _ := clustered(t, filepath.Join(dir, "cluster"))
		r.start().compare(a)
		r.checkCommands(a)
		r.playOn(a, len(a.Published), "player.runner/errand/pay/3",
			"player.c/raid/pay/0", "player.d/raid/pay/0", "player.e/raid/pay/0", "player.f/raid/pay/0")
	})
}

// The events that wait during the move are under the old subjects, and owners change partitions.
func TestAMoveGivesAClusterRouting(t *testing.T) {
	eachRelease(t, func(t *testing.T, dir string) {
		a := readAnswers(t, dir, "cluster.json")
		r, _ := clustered(t, filepath.Join(dir, "cluster"))
		routed := func() bool { return r.stream(world.EventStream()).CachedInfo().Config.SubjectTransform != nil }
		r.start()
		require.Equal(t, !strings.HasSuffix(t.Name(), "d10349c"), routed(), "only the first release had no routing")
		_, err := r.host.Halt(t.Context(), nil)
		require.NoError(t, err)
		_, err = r.host.Save(t.Context(), "move", nil)
		require.NoError(t, err)
		r.stop()
		waiting := []events.Owner{"guest.1", "guest.2", "guest.3", "guest.4", "guest.5", "guest.6"}
		for _, o := range waiting {
			r.send(o, "tree.start", `{"tree":"tip"}`)
		}

		require.NoError(t, host.ClusterRestore{NATS: r.cfg.NATS, Partitions: partitions, Save: "move", Replace: true}.Run(t.Context()))
		r.start(nodes.Tree("tip", nodes.Emit("thank", "thanks", nil))).compare(a)
		require.True(t, routed())
		for _, o := range waiting {
			info, err := r.stream(world.CommandStream()).Info(t.Context(), jetstream.WithSubjectFilter(world.CommandSubject(o, "thanks")))
			require.NoError(t, err)
			require.Equal(t, map[string]uint64{world.CommandSubject(o, "thanks"): 1}, info.State.Subjects)
		}
		r.playOn(a, len(a.Published), "player.runner/errand/pay/3",
			"player.c/raid/pay/0", "player.d/raid/pay/0", "player.e/raid/pay/0", "player.f/raid/pay/0")
	})
}

func TestClusterSave(t *testing.T) {
	eachRelease(t, func(t *testing.T, dir string) {
		a := readAnswers(t, dir, "cluster.json")
		r, _ := clustered(t, filepath.Join(dir, "cluster"))
		r.cfg.Partitions = 2
		require.NoError(t, host.ClusterRestore{NATS: r.cfg.NATS, Partitions: 2, Save: "kept", Replace: true}.Run(t.Context()))
		r.start().compare(a)
		r.playOn(a, len(a.Published))
	})
}

func TestManifest(t *testing.T) {
	eachRelease(t, func(t *testing.T, dir string) {
		manifest := filepath.Join(dir, "manifest.json")
		out, err := orchestrator(t, "whole", "check", "--manifest", manifest)
		require.NoError(t, err, out)
		out, err = orchestrator(t, "edited", "check", "--manifest", manifest)
		require.Error(t, err, out)
		assert.Regexp(t, `lost_tale.*"ending"`, out)
	})
}

// compare requires the recorded answers and exports, but for fields of the ignored names.
func (r *testHost) compare(a answers, ignored ...string) {
	for owner, queries := range a.Queries {
		for what, want := range queries {
			r.includes(fmt.Sprint(owner, " ", what), r.decode(want), r.decode([]byte(r.query(owner, what))), nil)
		}
		got, err := r.host.Export(r.Context(), owner)
		require.NoError(r, err)
		want := r.decode(a.Exports[owner]).(map[string]any)
		delete(want, "format")
		delete(want, "at")
		delete(want, "clock")
		r.includes(fmt.Sprint(owner, " export"), want, r.decode(got), ignored)
	}
}

// decode keeps every digit of a number.
func (r *testHost) decode(text []byte) (v any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	require.NoError(r, decoder.Decode(&v))
	return v
}

// includes requires got to equal want, except that its objects may have further fields.
func (r *testHost) includes(path string, want, got any, ignored []string) {
	switch want := want.(type) {
	case map[string]any:
		if assert.IsType(r, want, got, path) {
			// The engine's own tree has gained nodes. A run of it must still be where it was.
			if want["name"] == "quest.rewards" || want["tree"] == "quest.rewards" {
				delete(want, "fingerprint")
				if _, isShape := want["tree"]; isShape {
					delete(want, "nodes")
				}
			}
			for name, field := range want {
				// The quests that may be taken depend on the date, through the daily.
				if name != "available" && !slices.Contains(ignored, name) {
					r.includes(path+"."+name, field, got.(map[string]any)[name], ignored)
				}
			}
		}
	case []any:
		if assert.IsType(r, want, got, path) && assert.Len(r, got, len(want), path) {
			for i, item := range want {
				r.includes(fmt.Sprint(path, ".", i), item, got.([]any)[i], ignored)
			}
		}
	default:
		assert.Equal(r, want, got, path)
	}
}

// checkCommands requires the old commands in place, and the unpublished ones after the runner's position.
func (r *testHost) checkCommands(a answers) {
	commands := r.commands()
	require.GreaterOrEqual(r, len(commands), len(a.Published)+int(a.Unpublished))
	assert.Equal(r, a.Published, commands[:len(a.Published)])

	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	followed := make(chan string, len(commands))
	follower, err := r.client.StartFollower(ctx, func(_ context.Context, c events.Command, _ client.Position) error {
		followed <- c.Name
		return nil
	})
	require.NoError(r, err)
	require.NoError(r, follower.Follow(ctx, "player.runner", a.Position))
	for _, want := range []string{"quest.accepted", "quest.progress", "reward.grant", "quest.completed"} {
		select {
		case got := <-followed:
			assert.Equal(r, want, got)
		case <-ctx.Done():
			require.Fail(r, "the follower was not given "+want)
		}
	}
}
