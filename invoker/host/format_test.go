package host_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

var writeFixture = flag.Bool("write-fixture", false, "keep a store and a backup of today's format in testdata")

var fixtureFiles = []string{"journal.db", "records.db", "backup"}

// lostTale is missing when the fixture is finished, so its save is set aside.
var lostTale = nodes.Tree("lost_tale", nodes.Await("ending", "listen"), nodes.Emit("tell", "tale.told", nil))

const songs = 300

var songbook = nodes.Tree("songbook", nodes.Exec("learn", func(c nodes.Context) error {
	for i := range songs {
		c.Store(nodes.OwnerState, fmt.Sprint("song", i), events.Int(int64(i)))
	}
	return nil
}))

func fixtureDir(format int) string { return filepath.Join("testdata", fmt.Sprint("format", format)) }

// A recording plays on a store with no streams, so that every command stays unpublished.
type recording struct {
	testing.TB
	store *persist.Store
	inv   *invoker.Invoker
}

func startRecording(t testing.TB, dir string, content []nodes.Definition) recording {
	store, err := persist.Open(dir, persist.Options{})
	require.NoError(t, err)
	inv, err := invoker.New(content, invoker.Config{
		Now: time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC), Epoch: store.Head().Epoch + 1, Source: store,
	})
	require.NoError(t, err)
	return recording{t, store, inv}
}

func (r recording) play(o events.Owner, name string, data events.Body) {
	require.NoError(r, r.inv.HandleEvent(events.Event{Owner: o, Name: name, Data: data, Broadcast: o == ""}))
}

func (r recording) commit(epoch uint64) {
	batch := r.inv.Flush()
	entry := record.Entry{Changes: batch.Changes, Outbox: batch.Commands, Head: record.Head{
		World: world, Writer: "fixture", Epoch: epoch, Issued: r.store.Head().Issued + uint64(len(batch.Commands)),
	}}
	r.store.Stage(&entry)
	require.NoError(r, r.store.Commit(&entry))
}

func TestWriteFixture(t *testing.T) {
	if !*writeFixture {
		t.Skip("run with -write-fixture, once for each format version")
	}
	dir := t.TempDir()
	r := startRecording(t, dir, append(definitions.All(), lostTale, songbook))
	for _, e := range wolfHunt()[:6] {
		r.play("player.hunter", e.Name, e.Data)
	}
	r.play("player.ratter", "quest.accept", `{"quest":"rat_cellar"}`)
	r.play("player.ratter", "kill", `{"creature":"rat","amount":3}`)
	r.play("player.bard", "tree.start", `{"tree":"lost_tale"}`)
	r.play("player.sapper", "tree.start", `{"tree":"fuse","params":{"seconds":3600}}`)
	r.play("zone.town", npcai.Spawned, `{"npc":"mira","brain":"mira","pos":[1,2,0]}`)
	for i := range 5 {
		r.play(events.Owner(fmt.Sprint("player.guest", i)), "tree.start", `{"tree":"festival"}`)
	}
	// The bard is too large for one key, and so is split from format 2 on.
	r.play("player.bard", "tree.start", `{"tree":"songbook"}`)
	r.play("player.bard", "quest.accept", `{"quest":"rat_cellar"}`)
	r.commit(1)
	require.NoError(t, r.store.Close())
	_, _, err := persist.Compact(dir) // folds all so far
	require.NoError(t, err)

	r = startRecording(t, dir, definitions.All())
	r.play("player.bard", "listen", "")
	r.play("player.hunter", "kill", `{"creature":"wolf"}`)
	r.play("player.buyer", "dialog.start", `{"dialog":"merchant"}`)
	r.commit(2)
	_, err = r.inv.Work(100)
	require.NoError(t, err)
	r.play("", "festival.opened", "")
	_, err = r.inv.Work(2)
	require.NoError(t, err)
	r.commit(2)
	require.NoError(t, persist.WriteArchive(filepath.Join(dir, "backup"), r.store.Walk))
	require.NoError(t, r.store.Close())

	kept := fixtureDir(record.FormatVersion)
	require.NoError(t, os.MkdirAll("testdata", 0o750))
	require.NoError(t, os.Mkdir(kept, 0o750), "a fixture is never rewritten")
	for _, name := range fixtureFiles {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err = w.Write(data)
		require.NoError(t, err)
		require.NoError(t, w.Close())
		require.NoError(t, os.WriteFile(filepath.Join(kept, name+".gz"), packed.Bytes(), 0o600))
	}
}

func unpackFixture(t *testing.T, format int) (dir string) {
	dir = t.TempDir()
	for _, name := range fixtureFiles {
		packed, err := os.ReadFile(filepath.Join(fixtureDir(format), name+".gz"))
		require.NoError(t, err)
		in, err := gzip.NewReader(bytes.NewReader(packed))
		require.NoError(t, err)
		data, err := io.ReadAll(in)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	return dir
}

func TestEveryFormatOpensWholeAndPlaysOn(t *testing.T) {
	t.Parallel()
	for format := 1; format <= record.FormatVersion; format++ {
		t.Run(fmt.Sprint("keys ", format), func(t *testing.T) {
			dir := unpackFixture(t, format)
			store, err := persist.Open(dir, persist.Options{})
			require.NoError(t, err)
			defer store.Close()
			kinds := map[string]int{}
			require.NoError(t, persist.ReadArchiveKeys(filepath.Join(dir, "backup"))(func(key string, value []byte) error {
				kinds[key[:1]]++
				stored, err := store.Get(key)
				assert.Equal(t, string(value), string(stored), "%q", key)
				return err
			}))
			want := map[string]int{"a": 1, "b": 1, "l": 3, "o": 11, "p": 1, "r": 1, "s": 6, "t": 1, "w": 1}
			if format >= 2 {
				want["o"], want["s"], want["e"] = 20, 7, kinds["e"]
				stored, err := record.ReadOwner(store, "player.bard")
				require.NoError(t, err)
				bard, err := stored.Whole()
				require.NoError(t, err)
				assert.True(t, stored.Split)
				assert.Contains(t, bard.Vars, record.Var{Name: "song299", Value: events.Int(songs - 1)})
				assert.Len(t, bard.Vars, songs+1)
				assert.Equal(t, []record.Finished{{Tree: "songbook", Run: 1, Result: "success"}}, bard.Finished)
			}
			if format >= 3 {
				want["f"], want["l"] = 38, 4
			}
			assert.Equal(t, want, kinds)
		})
		t.Run(fmt.Sprint("store ", format), func(t *testing.T) {
			r := newRig(t)
			r.cfg.Data = unpackFixture(t, format)
			r.playOn(5)
			assert.Len(t, r.sent("fuse.lit"), 1, "what was unpublished goes out")
			assert.Len(t, r.sent("fuse.exploded"), 1, "its hour is long past")
		})
		t.Run(fmt.Sprint("backup ", format), func(t *testing.T) {
			r := newRig(t)
			_, err := host.Restore(t.Context(), filepath.Join(unpackFixture(t, format), "backup"), r.cfg.Data, nil)
			require.NoError(t, err)
			r.playOn(3)
			r.send("player.sapper", "cut", "")
			assert.Len(t, r.sent("fuse.cut"), 1, "it has its hour still")
		})
	}
}

// playOn finishes all that a fixture has under way.
func (r *rig) playOn(lanterns int) {
	r.cfg.Definitions = append(r.cfg.Definitions, lostTale)
	r.start()
	require.Eventually(r, func() bool { return r.count("reward.grant") == lanterns }, patience, 10*time.Millisecond)
	assert.Contains(r, r.ask(world.QuerySubject("zone.town", "npcs")), "mira")

	prompt := events.Body(r.ask(world.QuerySubject("player.buyer", "dialog"))).Get("open").Get("prompt")
	r.send("player.buyer", "dialog.choose", `{"choice":"leave","prompt":`+prompt.String()+`}`)
	r.send("player.bard", "listen", "")
	r.send("player.ratter", "kill", `{"creature":"rat","amount":2}`)
	r.send("player.ratter", "talk", `{"npc":"innkeeper"}`)
	for _, e := range wolfHunt()[7:] {
		r.send("player.hunter", e.Name, string(e.Data))
	}
	assert.Len(r, r.sent("reward.grant"), lanterns+2)
	assert.Len(r, r.sent("dialog.ended"), 1)
	assert.Len(r, r.sent("tale.told"), 1)
	assert.Empty(r, r.sent("event.rejected"))
}
