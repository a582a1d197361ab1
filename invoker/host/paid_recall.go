package host

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/persist/record"
)

// maxIDBytes is more than any command's id has.
const maxIDBytes = 64

// A recall reads from the streams what was paid since the store's state. It writes only the keys
// of paid.go, so after a kill it can simply be run again. Play must be paused meanwhile.
type recall struct {
	*engine
	// known is the command stream's sequence up to which the store knows what was sent.
	known uint64
	// repliesGone says that events which the store has not read have left the stream.
	repliesGone bool
	// read is the event stream's sequence up to which the store has read, and skipped holds
	// the replyKey of each reply after it.
	read    uint64
	skipped map[string]bool
	// awaited are the rewards whose replies the store still waits for, and will not read.
	awaited []events.Command
}

func (p *partition) recallPaid(ctx context.Context, bus *streams.Bus, pub backend.Publisher) (awaited []events.Command, err error) {
	r, head := recall{engine: p.engine, skipped: map[string]bool{}}, p.store.Head()
	if r.known, err = pub.SequenceOf(ctx, head.Writer, head.Published); err != nil {
		return nil, err
	}
	firstEvent, _, err := bus.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	created, _ := bus.Created()
	r.repliesGone = head.EventStream != created || firstEvent > head.Cursor.Sequence+1
	if head.EventStream == created {
		r.read = head.Cursor.Sequence
	}
	_, through, err := bus.CommandBounds(ctx)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	r.paidThrough = through
	r.put(paidThroughKey, strconv.FormatUint(through, 10))
	r.mu.Unlock()

	err = bus.EachEvent(ctx, events.Reply, func(reply events.Event) error {
		return r.note(ctx, reply.Owner, func() error { r.noteReply(reply); return nil })
	})
	if err == nil {
		err = r.commit(ctx)
	}
	if err == nil {
		err = bus.EachCommand(ctx, events.RewardGrant, func(reward events.Command, sequence uint64) error {
			return r.note(ctx, reward.Owner, func() error { return r.noteReward(reward, sequence) })
		})
	}
	if err != nil {
		return nil, err
	}
	return r.awaited, r.commit(ctx)
}

// note runs write for an owner of this partition, and commits each full page.
func (r *recall) note(ctx context.Context, o events.Owner, write func() error) error {
	if o.Validate() != nil || !r.share.Holds(o) {
		return nil
	}
	r.mu.Lock()
	err, full := write(), len(r.open.Changes) >= paidPage
	r.mu.Unlock()
	if err != nil || !full {
		return err
	}
	return r.commit(ctx)
}

func (r *recall) commit(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.changed(nil)
	return r.committed(ctx)
}

func (r *recall) noteReply(reply events.Event) {
	if to, result := readReply(reply); to != "" {
		r.put(replyKey(reply.Owner, to), result)
		if reply.Sequence > r.read {
			r.skipped[replyKey(reply.Owner, to)] = true
		}
	}
}

// readReply returns the request that a reply answers, and "ok" or refused. Both are empty if the
// Invoker would reject or ignore it.
func readReply(reply events.Event) (to, result string) {
	if reply.Owner.Validate() != nil || reply.Data.Validate() != nil {
		return "", ""
	}
	to, noID := events.Field[string](reply.Data, "to")
	ok, noResult := events.Field[bool](reply.Data, "ok")
	switch {
	case errors.Join(noID, noResult) != nil || len(to) > maxIDBytes:
		return "", ""
	case ok:
		return to, "ok"
	}
	return to, refused
}

func (r *recall) noteReward(reward events.Command, sequence uint64) (err error) {
	var reply []byte
	if reward.Request {
		if reply, err = r.store.Get(replyKey(reward.Owner, reward.ID)); err != nil {
			return err
		}
	}
	switch {
	case reward.Key == "":
	case string(reply) == refused:
		r.put(paidKey(reward), refused)
	// A store that knows of both the reward and its reply offers it again only on purpose, as
	// after a load or an erasure.
	case sequence > r.known || r.skipped[replyKey(reward.Owner, reward.ID)]:
		r.put(paidKey(reward), reward.ID)
	}
	if !reward.Request || reply == nil && !r.repliesGone {
		return nil // any reply is still to come
	}
	saved, err := r.store.Get(record.OwnerKey(reward.Owner))
	if saved == nil {
		return err
	}
	owner, err := record.DecodeOwner(saved)
	if awaits(owner, reward.ID) {
		r.awaited = append(r.awaited, reward)
	}
	return err
}

func awaits(o record.Owner, request string) bool {
	return slices.ContainsFunc(o.Trees, func(t record.Tree) bool {
		return slices.ContainsFunc(t.Nodes, func(n record.Node) bool { return n.Request == request })
	})
}

// settleRewards goes in one commit with the takeover, before that drops the outbox. It answers
// the awaited rewards, as given unless the game is known to have refused them, and sends again
// those in the outbox that the game never had.
func (e *engine) settleRewards(awaited []events.Command) error {
	for _, reward := range slices.Concat(e.outbox.batches...) {
		if reward.Name != events.RewardGrant {
			continue
		}
		reply, err := e.store.Get(replyKey(reward.Owner, reward.ID))
		if err != nil {
			return err
		}
		switch id, err := e.paidAs(reward); {
		case err != nil:
			return err
		case reply != nil: // it is among the awaited already
		case id == "":
			e.open.Outbox = append(e.open.Outbox, reward)
		case id != reward.ID && reward.Request:
			awaited = append(awaited, reward)
		}
	}
	for _, reward := range awaited {
		last, err := e.store.Get(paidKey(reward))
		if err == nil {
			err = e.inv.Answer(reward, string(last) != refused)
		}
		if err != nil {
			return err
		}
		e.backlog = true
	}
	return nil
}
