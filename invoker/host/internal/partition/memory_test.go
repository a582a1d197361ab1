package partition

import (
	"encoding/hex"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

const largeBytes, smallBudget = 32 << 10, 4 << 20

// readWhileThereIsRoom gives each of some players an event, as the reader would, and returns how many it gave.
func (h *harness) readWhileThereIsRoom(from, to int, name string, data events.Body) (n int) {
	for ; from+n < to && h.hasRoom(); n++ {
		owner := events.Owner("player." + strconv.Itoa(from+n))
		h.read(0, events.Event{Owner: owner, Name: name, Data: data, Sequence: h.commits.head.Cursor.Sequence + 1})
	}
	return n
}

func TestSmallEventsForLargeOwnersMakeSmallEntries(t *testing.T) {
	t.Parallel()
	const owners = 80
	hoard := nodes.StateVar("hoard", "")
	noise := make([]byte, largeBytes/2) // a page cannot compress it
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	h := newHarness(t, record.Partition{}, nodes.Tree("t",
		nodes.Exec("fill", func(c nodes.Context) error { hoard.Set(c, hex.EncodeToString(noise)); return nil }),
		nodes.Await("wait", "kill", nodes.Times(2))))
	h.memory = smallBudget
	h.pass(0)
	largest := 0
	h.cfg.Committing = func(e *record.Entry) func() {
		largest = max(largest, len(record.EncodeEntry(e)))
		return func() {}
	}
	for _, e := range []events.Event{{Name: events.TreeStart, Data: `{"tree":"t"}`}, {Name: "kill"}, {Name: "kill"}} {
		for done := 0; done < owners; {
			n := h.readWhileThereIsRoom(done, owners, e.Name, e.Data)
			require.Positive(t, n)
			done += n
			h.commitAll()
			require.LessOrEqual(t, h.world.LoadedBytes(), smallBudget/2)
		}
	}
	assert.InDelta(t, smallBudget/32, largest, largeBytes)
	assert.Equal(t, owners, h.outbox.len, "every tree has finished")

	assert.Greater(t, h.world.LoadedBytes(), smallBudget/4)
	h.memory /= 2 // as when the process takes another partition
	h.pass(0)
	assert.LessOrEqual(t, h.world.LoadedBytes(), smallBudget/4)
}

func TestLargeCommandsFillTheOutbox(t *testing.T) {
	t.Parallel()
	h := newHarness(t, record.Partition{}, nodes.Tree("t", nodes.Emit("tell", "tale", events.Data{"text": strings.Repeat("x", largeBytes)})))
	h.memory = smallBudget
	h.pass(0)
	for started := 0; started < 100 && h.hasRoom(); h.commitAll() {
		started += h.readWhileThereIsRoom(started, 100, events.TreeStart, `{"tree":"t"}`)
	}
	assert.InDelta(t, smallBudget/16, h.outbox.bytes, smallBudget/32+2*largeBytes)
	assert.False(t, h.hasRoom())
	h.published(h.outbox.len)
	assert.Zero(t, h.outbox.bytes)
	assert.True(t, h.hasRoom())
}
