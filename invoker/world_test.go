package invoker_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/btree"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	ann events.Owner = "player.ann"
	bob events.Owner = "player.bob"
)

var dawn = time.Date(2030, 1, 1, 6, 0, 0, 0, time.UTC)

// A store is the least that a Source can be.
type store struct {
	keys btree.Map[string, []byte]
	of   record.Partition
}

func (s *store) Get(key string) ([]byte, error) {
	value, _ := s.keys.Get(key)
	return value, nil
}

func (s *store) Scan(from, to string, limit int) (found []record.Change, _ error) {
	s.keys.Ascend(from, func(key string, value []byte) bool {
		if key >= to || len(found) == limit {
			return false
		}
		found = append(found, record.Change{Key: key, Value: value})
		return true
	})
	return found, nil
}

func (s *store) apply(changes []record.Change) {
	for _, c := range changes {
		if c.Delete {
			s.keys.Delete(c.Key)
		} else {
			s.keys.Set(c.Key, c.Value)
		}
	}
}

// count returns how many keys have the prefix.
func (s *store) count(prefix string) int {
	found, _ := s.Scan(prefix, record.End(prefix), math.MaxInt)
	return len(found)
}

// A driver drives an Invoker as a host would or, with no store, as a game would.
type driver struct {
	*invoker.Invoker
	core  *world.World
	t     require.TestingT
	defs  []nodes.Definition
	cfg   invoker.Config
	store *store
	// sent are all the commands so far, of which told have been returned by news.
	sent []events.Command
	told int
	// outbox holds the requests that have not reached the game.
	outbox []events.Command
}

func newWorld(t require.TestingT, cfg invoker.Config, s *store, defs []nodes.Definition) *driver {
	cfg.Now, cfg.Epoch = dawn, 1
	if s != nil {
		cfg.Source = s
	}
	w := &driver{t: t, defs: defs, cfg: cfg, store: s}
	w.open()
	return w
}

func hosted(t require.TestingT, defs ...nodes.Definition) *driver {
	return newWorld(t, invoker.Config{}, &store{}, defs)
}

func embedded(t require.TestingT, defs ...nodes.Definition) *driver {
	return newWorld(t, invoker.Config{}, nil, defs)
}

func (w *driver) open() {
	var err error
	var partition record.Partition
	if w.store != nil {
		partition = w.store.of
	}
	w.core, err = world.NewPartition(w.defs, partition, w.cfg)
	require.NoError(w.t, err)
	w.Invoker = invoker.Around(w.core)
}

// restart carries on in a new Invoker from nothing but saved bytes, with other
// definitions if any are given.
func (w *driver) restart(patch ...nodes.Definition) {
	if len(patch) > 0 {
		w.defs = patch
	}
	if w.store != nil {
		w.open()
		for _, request := range w.outbox {
			w.Unsent(request)
		}
		return
	}
	saved := w.snapshot()
	w.cfg.Now = w.Now()
	w.open()
	require.NoError(w.t, w.Restore(saved))
}

func (w *driver) snapshot() []byte {
	saved, err := w.Snapshot()
	require.NoError(w.t, err)
	return saved
}

func (w *driver) commit() {
	if w.store == nil {
		w.sent = append(w.sent, w.Commands()...)
		return
	}
	batch := w.Flush()
	w.store.apply(batch.Changes)
	w.sent = append(w.sent, batch.Commands...)
	for _, c := range batch.Commands {
		if c.Request {
			w.outbox = append(w.outbox, c)
		}
	}
}

// publish lets the waiting requests reach the game now.
func (w *driver) publish() {
	for _, request := range w.outbox {
		require.NoError(w.t, w.Sent(request, w.Now()))
	}
	w.outbox = nil
	w.commit()
}

// news commits, and returns the commands since its last call as "name data".
func (w *driver) news() (lines []string) {
	w.commit()
	for _, c := range w.sent[w.told:] {
		lines = append(lines, strings.TrimSpace(c.Name+" "+string(c.Data)))
	}
	w.told = len(w.sent)
	return lines
}

func (w *driver) handle(e events.Event) []string {
	require.NoError(w.t, w.HandleEvent(e))
	return w.news()
}

func (w *driver) send(o events.Owner, name string, data events.Body) []string {
	return w.handle(events.Event{Owner: o, Name: name, Data: data})
}

func (w *driver) start(o events.Owner, tree string) []string {
	return w.send(o, events.TreeStart, events.Body(`{"tree":"`+tree+`"}`))
}

func (w *driver) stop(o events.Owner, tree string) []string {
	return w.send(o, events.TreeStop, events.Body(`{"tree":"`+tree+`"}`))
}

func (w *driver) reply(request events.Command) []string {
	return w.send(request.Owner, events.Reply, events.Body(`{"ok":true,"to":"`+request.ID+`"}`))
}

func (w *driver) broadcast(name string) []string {
	return w.handle(events.Event{Name: name, Broadcast: true})
}

func (w *driver) work(limit int) []string {
	_, err := w.Work(limit)
	require.NoError(w.t, err)
	return w.news()
}

// pass moves time on, and runs all that is due.
func (w *driver) pass(d time.Duration) []string {
	require.NoError(w.t, w.Update(d))
	return w.news()
}

func (w *driver) state(o events.Owner) invoker.State {
	state, err := w.State(o)
	require.NoError(w.t, err)
	return state
}

func finished(tree, result string) string {
	return fmt.Sprintf(`tree.finished {"result":%q,"tree":%q}`, result, tree)
}

func faulted(tree, reason string) string {
	return fmt.Sprintf(`tree.finished {"error":%q,"result":"failure","tree":%q}`, reason, tree)
}

// expect checks a list of commands, which may be empty.
func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	require.Equal(t, want, got)
}
