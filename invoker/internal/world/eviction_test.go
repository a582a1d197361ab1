package world

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

const hoardBytes, ownerLimit = 64 << 10, 1 << 20

var hoard = nodes.StateVar("hoard", "")

// noise is text that a page cannot compress.
var noise = func() string {
	random := make([]byte, hoardBytes/2)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	return hex.EncodeToString(random)
}()

// A hoarder fills a variable, and reports its length after a broadcast and again after an hour.
var hoarder = func() nodes.Definition {
	report := func(id string) nodes.Node {
		return nodes.Exec(id, func(c nodes.Context) error {
			c.Emit(id, events.Data{"length": len(hoard.Get(c))})
			return nil
		})
	}
	return nodes.Tree("hoarder",
		nodes.Exec("fill", func(c nodes.Context) error { hoard.Set(c, noise); return nil }),
		nodes.Await("dawn", "dawn", nodes.Broadcast()), report("woken"), nodes.Wait("rest", time.Hour), report("rested"))
}()

// A watcher is a brain that does nothing.
type watcher struct{}

func (watcher) Define(r nodes.Registry) {
	npcai.Register(r, npcai.Brain{Name: "watcher", Style: "watcher", NewMind: func() npcai.Mind { return &watcher{} }})
}
func (watcher) Think(*npcai.NPC) time.Duration { return time.Hour }
func (watcher) Handle(*npcai.NPC, npcai.Event) {}
func (watcher) State() string                  { return "" }

// A limitedWorld keeps what its World has flushed and sent.
type limitedWorld struct {
	*World
	t     *testing.T
	saved keyspace.Keyspace
	sent  []events.Command
}

func newLimitedWorld(t *testing.T, hosted bool, limit int) *limitedWorld {
	w, cfg := &limitedWorld{t: t}, Config{MaxOwnerBytes: limit}
	if hosted {
		cfg.Source = &w.saved
	}
	var err error
	w.World, err = New([]nodes.Definition{hoarder, watcher{}}, cfg)
	require.NoError(t, err)
	return w
}

// commit flushes a world that has a Source, and checks its accounts.
func (w *limitedWorld) commit() {
	w.sent = append(w.sent, w.Commands()...)
	if w.Env.Keys.Source != nil {
		for _, c := range w.Flush().Changes {
			if c.Delete {
				w.saved.Delete(c.Key)
			} else {
				w.saved.Set(c.Key, c.Value)
			}
		}
		require.Zero(w.t, w.BatchBytes())
	}
	sum := 0
	for _, o := range w.owners.loaded {
		sum += o.Size
	}
	require.Equal(w.t, sum, w.LoadedBytes())
	require.LessOrEqual(w.t, sum, w.maxOwnerBytes+2*hoardBytes)
}

func (w *limitedWorld) send(o events.Owner, name string, data events.Body) {
	require.NoError(w.t, w.HandleEvent(events.Event{Owner: o, Name: name, Data: data, Broadcast: o == ""}))
	w.commit()
}

func player(i int) events.Owner { return events.Owner("player." + strconv.Itoa(i)) }

func (w *limitedWorld) startHoarder(i int) { w.send(player(i), events.TreeStart, `{"tree":"hoarder"}`) }

func (w *limitedWorld) count(name string, data events.Body) (n int) {
	for _, c := range w.sent {
		if c.Name == name && (data == "" || c.Data == data) {
			n++
		}
	}
	return n
}

func withAndWithoutASource(t *testing.T, limit int, test func(*testing.T, *limitedWorld)) {
	for name, hosted := range map[string]bool{"hosted": true, "embedded": false} {
		t.Run(name, func(t *testing.T) { test(t, newLimitedWorld(t, hosted, limit)) })
	}
}

func TestTheLeastRecentlyUsedOwnersAreEvicted(t *testing.T) {
	withAndWithoutASource(t, ownerLimit, func(t *testing.T, w *limitedWorld) {
		for i := range 100 {
			w.startHoarder(i)
			w.send(player(0), "wave", "")
		}
		assert.Greater(t, w.LoadedBytes(), ownerLimit*3/4)
		assert.Contains(t, w.owners.loaded, player(0))
		for i := 1; i < 100; i++ {
			assert.Equal(t, i > 100-w.Loaded(), w.owners.loaded[player(i)] != nil, "player %d", i)
		}

		for i := range 100 { // Queries cause no flush, and must not pile up either.
			answer, err := w.Query(player(i), "state")
			require.NoError(t, err)
			require.Greater(t, len(answer), hoardBytes)
			require.LessOrEqual(t, w.LoadedBytes(), ownerLimit+2*hoardBytes)
		}
		assert.Contains(t, w.owners.loaded, player(0))
		require.NoError(t, w.Erase(player(0)))
		w.commit()
	})
}

func TestSweepsOfLargeOwnersMakeSmallBatches(t *testing.T) {
	const owners, work = 100, 64
	withAndWithoutASource(t, ownerLimit, func(t *testing.T, w *limitedWorld) {
		for i := range owners {
			w.startHoarder(i)
		}
		sweep := func() {
			for more := true; more; w.commit() {
				var err error
				more, err = w.Work(work)
				require.NoError(t, err)
				if w.Env.Keys.Source != nil {
					require.LessOrEqual(t, w.BatchBytes(), work*workBytes+hoardBytes)
				}
			}
		}
		w.send("", "dawn", "")
		sweep()
		w.SetTime(w.Now().Add(time.Hour))
		sweep()
		whole := events.Body(fmt.Sprintf(`{"length":%d}`, hoardBytes))
		assert.Equal(t, owners, w.count("woken", whole))
		assert.Equal(t, owners, w.count("rested", whole))
	})
}

func TestMigratingLargeOwnersTakesManyBatches(t *testing.T) {
	w := newLimitedWorld(t, true, ownerLimit)
	for i := range 100 {
		w.startHoarder(i)
	}
	saves, batches := 0, 0
	for after := events.Owner(""); batches == 0 || after != ""; batches++ {
		var err error
		after, _, err = w.Migrate(after, 256, func(patch.Result) { saves++ })
		require.NoError(t, err)
		w.commit()
	}
	assert.Equal(t, 100, saves)
	assert.Equal(t, 3, batches, "each owner counts as seven")
}

func zone(i int) events.Owner { return events.Owner("zone." + strconv.Itoa(i)) }

func (w *limitedWorld) sense(o events.Owner, message string) {
	require.NoError(w.t, w.HandleLive(exec.LiveMessage{Owner: o, Data: []byte(message)}, time.Time{}))
}

func TestEmptyZonesMakeWayForOthers(t *testing.T) {
	const spawn = `{"npc":"n1","brain":"watcher","pos":[0,0,0]}`
	withAndWithoutASource(t, defaultOwnerBytes, func(t *testing.T, w *limitedWorld) {
		w.send("zone.glade", npcai.Spawned, spawn)
		for i := range 3 * maxEmptyResidents {
			w.sense(zone(i), `{"full":true,"seq":1}`)
			_, err := w.Query(zone(-i), "npcs")
			require.NoError(t, err)
		}
		for i := range 3 * maxEmptyResidents { // An evicted zone sees a gap, but has no use for a full update.
			w.sense(zone(i), `{"seq":2}`)
		}
		w.commit()
		assert.Empty(t, w.sent)
		assert.LessOrEqual(t, w.Loaded(), maxEmptyResidents+2)
		assert.Contains(t, w.Residents(npcai.ZoneKind), events.Owner("zone.glade"))

		// The one that has been evicted asks for what it has forgotten, and the other need not.
		w.sense(zone(1), `{"full":true}`)
		w.send(zone(0), npcai.Spawned, spawn)
		w.send(zone(1), npcai.Spawned, spawn)
		require.NoError(t, w.Update(time.Second))
		w.commit()
		require.Equal(t, 1, w.count("zone.resync", ""))
		assert.Equal(t, zone(0), w.sent[0].Owner)
	})
}

func TestWhatEmptyZonesHaveSensedIsCounted(t *testing.T) {
	w := newLimitedWorld(t, true, ownerLimit)
	facts, err := json.Marshal(map[string]any{"notes": strings.Repeat("x", hoardBytes), "marks": slices.Repeat([]int{1}, 100)})
	require.NoError(t, err)
	for i := range 100 {
		w.sense(zone(i), fmt.Sprintf(`{"full":true,"entities":[{"id":"p1","pos":[0,0,0],"facts":%s}]}`, facts))
		w.commit()
	}
	assert.InDelta(t, ownerLimit/hoardBytes, w.Loaded(), 4)
}
