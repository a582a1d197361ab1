package partition

import (
	"context"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/persist/record"
)

// A recall reads from the streams what was paid since the store's state. It writes only the keys
// of [paidRewards], so after a kill it can simply be run again. Play must be paused meanwhile.
type recall struct {
	Client
	// sameEvents says that the event stream is the one that the store has read.
	sameEvents bool
	// known is the command stream's sequence up to which the store knows what was sent.
	known uint64
	// repliesGone says that events which the store has not read have left the stream.
	repliesGone bool
	// read is the event stream's sequence up to which the store has read.
	read uint64
	// skipped holds the replyKey of each reply after that.
	skipped map[string]bool
	// awaited are the rewards whose replies the store still waits for, and will not read.
	awaited []events.Command
}

func (r *recall) run(ctx context.Context, bus backend.Bus, publisher backend.Publisher) (err error) {
	head := r.cfg.Store.Head()
	if r.known, err = publisher.SequenceOf(ctx, head.Writer, head.Published); err != nil {
		return err
	}
	firstEvent, _, err := bus.Bounds(ctx)
	if err != nil {
		return err
	}
	r.skipped, r.repliesGone = map[string]bool{}, !r.sameEvents || firstEvent > head.Cursor.Sequence+1
	if r.sameEvents {
		r.read = head.Cursor.Sequence
	}
	_, through, err := bus.CommandBounds(ctx)
	if err == nil {
		err = r.do(ctx, func(p *Partition) { p.paid.setThrough(through) })
	}
	if err == nil {
		err = bus.EachEvent(ctx, events.Reply, func(reply events.Event) error {
			return r.note(ctx, reply.Owner, func(c *commits) error { r.noteReply(c, reply); return nil })
		})
	}
	if err == nil {
		err = r.commit(ctx)
	}
	if err == nil {
		err = bus.EachCommand(ctx, events.RewardGrant, func(reward events.Command, sequence uint64) error {
			return r.note(ctx, reward.Owner, func(c *commits) error { return r.noteReward(c, reward, sequence) })
		})
	}
	if err != nil {
		return err
	}
	return r.commit(ctx)
}

// note runs write for an owner of this partition, and commits each full page.
func (r *recall) note(ctx context.Context, o events.Owner, write func(*commits) error) error {
	if o.Validate() != nil || !r.cfg.Share.Holds(o) {
		return nil
	}
	var full bool
	err := r.try(ctx, func(p *Partition) error {
		full = len(p.commits.open.Changes) >= paidPage
		return write(&p.commits)
	})
	if err != nil || !full {
		return err
	}
	return r.commit(ctx)
}

func (r *recall) commit(ctx context.Context) error {
	return r.durably(ctx, Request{run: func(p *Partition) error { p.changed(nil); return nil }})
}

func (r *recall) noteReply(c *commits, reply events.Event) {
	if to, result := readReply(reply); to != "" {
		c.put(replyKey(reply.Owner, to), []byte(result))
		if reply.Sequence > r.read {
			r.skipped[replyKey(reply.Owner, to)] = true
		}
	}
}

func (r *recall) noteReward(c *commits, reward events.Command, sequence uint64) (err error) {
	var reply []byte
	if reward.Request {
		if reply, err = c.store.Get(replyKey(reward.Owner, reward.ID)); err != nil {
			return err
		}
	}
	switch {
	case reward.Key == "":
	case string(reply) == refused:
		c.put(paidKey(reward), []byte(refused))
	// A store that knows of both the reward and its reply offers it again only on purpose, as
	// after a load or an erasure.
	case sequence > r.known || r.skipped[replyKey(reward.Owner, reward.ID)]:
		c.put(paidKey(reward), []byte(reward.ID))
	}
	if !reward.Request || reply == nil && !r.repliesGone {
		return nil // any reply is still to come
	}
	saved, err := record.ReadOwner(c.store, reward.Owner)
	if saved != nil && awaits(saved.Owner, reward.ID) {
		r.awaited = append(r.awaited, reward)
	}
	return err
}

func awaits(o record.Owner, request string) bool {
	return slices.ContainsFunc(o.Trees, func(t record.Tree) bool {
		return slices.ContainsFunc(t.Nodes, func(n record.Node) bool { return n.Request == request })
	})
}

// settle goes in one commit with the takeover, before that drops the outbox. It answers the awaited
// rewards, as given unless the game is known to have refused them, and sends again those in the
// outbox that the game never had.
func (r *recall) settle(p *Partition) error {
	store := p.cfg.Store
	for _, reward := range slices.Concat(p.outbox.batches...) {
		if reward.Name != events.RewardGrant {
			continue
		}
		reply, err := store.Get(replyKey(reward.Owner, reward.ID))
		if err != nil {
			return err
		}
		switch id, err := p.paid.paidAs(reward); {
		case err != nil:
			return err
		case reply != nil: // it is among the awaited already
		case id == "":
			p.commits.announce(reward)
		case id != reward.ID && reward.Request:
			r.awaited = append(r.awaited, reward)
		}
	}
	for _, reward := range r.awaited {
		last, err := store.Get(paidKey(reward))
		if err == nil {
			err = p.world.Answer(reward, string(last) != refused)
		}
		if err != nil {
			return err
		}
		p.backlog = true
	}
	return nil
}
