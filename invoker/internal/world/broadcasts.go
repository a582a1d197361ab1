package world

import (
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// maxBroadcasts is how many broadcasts may be under way at once.
const maxBroadcasts = 1024

// A broadcastQueue holds the broadcasts that have yet to reach all their listeners.
//
// A broadcast reaches an owner when the sweep of the listener index gets there, or earlier if
// the owner is visited for another reason. Each owner saves the number of the last one that it
// was offered, so the two ways together offer it once.
type broadcastQueue struct {
	env *exec.Env
	// pending are oldest first, and numbered without gaps.
	pending []record.Broadcast
	// audiences holds, by name, the prefixes of the listener index that a broadcast goes to.
	audiences map[string][]string
}

func (q *broadcastQueue) open(keys *keyspace.Keyspace) (err error) {
	if q.pending, err = keyspace.ReadAll(keys, record.BroadcastPrefix, record.DecodeBroadcast); err == nil {
		q.audiences, err = patch.Audiences(q.env.Catalog, keys)
	}
	return err
}

// announce puts a broadcast under way, unless no definition listens for it.
func (q *broadcastQueue) announce(e *events.Event, hops uint64) {
	if len(q.audiences[e.Name]) == 0 {
		return
	}
	q.enqueue(record.Broadcast{Name: e.Name, Data: e.Data, From: e.From, Hops: hops})
}

// enqueue numbers a broadcast and puts it under way.
func (q *broadcastQueue) enqueue(b record.Broadcast) {
	q.env.Globals.Broadcasts++
	b.Number, b.At = q.env.Globals.Broadcasts, q.env.Globals.Clock
	q.pending = append(q.pending, b)
	q.env.Keys.Set(record.BroadcastKey(b.Number), record.EncodeBroadcast(&b))
}

// noteProgress saves the listener key that the sweep of the oldest broadcast has reached.
func (q *broadcastQueue) noteProgress(key string) {
	b := &q.pending[0]
	b.Done = key
	q.env.Keys.Set(record.BroadcastKey(b.Number), record.EncodeBroadcast(b))
}

func (q *broadcastQueue) dropOldest() {
	q.env.Keys.Delete(record.BroadcastKey(q.pending[0].Number))
	q.pending = q.pending[1:]
}

// nextFor returns the oldest broadcast that the owner has not been offered, or nil.
func (q *broadcastQueue) nextFor(o *state.Owner) *record.Broadcast {
	if len(q.pending) == 0 || o.Broadcast >= q.env.Globals.Broadcasts {
		return nil
	}
	oldest := q.pending[0].Number
	return &q.pending[max(o.Broadcast+1, oldest)-oldest]
}

// audience returns the prefixes of the listener index that a broadcast goes to.
func (q *broadcastQueue) audience(b *record.Broadcast) []string {
	if server := serverOf(b); server != "" {
		return []string{record.ListenerKey(b.Name, server, "")}
	}
	return q.audiences[b.Name]
}
