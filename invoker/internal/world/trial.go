package world

import (
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// openTrial returns a World that starts as w is now, and whose changes go nowhere. It reads w's
// owners only when it needs them, so it is valid until w changes or the next is opened.
func (w *World) openTrial() (trial *World, err error) {
	source := trialSource{w}
	if w.trial == nil {
		w.trial, err = Open(w.Env.Catalog, record.Partition{}, Config{Source: source})
		return w.trial, err
	}
	// Opening it again costs far less than a new one, which compares every tree with its history.
	w.trial.Commands()
	w.trial.Live()
	return w.trial, w.trial.open(&keyspace.Keyspace{Source: source}, record.Partition{}, w.trial.Env.Patcher.History)
}

// deliverWithin is deliverMessages for a trial. It returns the messages for the owners of other partitions.
func (w *World) deliverWithin(partition record.Partition) (others []record.Message, _ error) {
	for i := 0; i < len(w.messages.queue); i++ { //nolint:intrange // a delivery may send more
		m := w.messages.queue[i]
		if m.event.Name == exec.SetWorldVar { // it reaches everyone, as a broadcast does
			continue
		}
		if e := m.event; !partition.Holds(e.Owner) {
			others = append(others, record.Message{To: e.Owner, From: e.From, Name: e.Name, Data: e.Data, Hops: m.hops})
			continue
		}
		before := len(w.Env.Outbox.Commands)
		o, err := w.scheduler.visit(m.event.Owner, keepLoaded)
		if err != nil {
			return nil, err
		}
		w.Env.Outbox.Commands = w.Env.Outbox.Commands[:before] // those of its timers are not the message's doing
		w.tryStep(o, func() { w.Runner.Deliver(o, &m.event, m.hops, w.Clock) })
	}
	return others, nil
}

// Quests append to pendingVar the rewards that the game has yet to confirm, and pendingTree offers them.
const pendingVar, pendingTree = "$quest.pending", "quest.rewards"

// tryStep runs a step of a trial, and corrects its commands so that their rewards are those that it earns.
// A step may offer an earlier pending reward again, and may leave its own waiting behind unanswered ones.
func (w *World) tryStep(o *state.Owner, step func()) {
	earlier, before := o.Var(pendingVar), w.Commands()
	step()
	earlierKeys := map[string]bool{}
	for reward := range earlier.Items() {
		earlierKeys[reward.Get("key").Text()] = true
	}
	commands := slices.DeleteFunc(w.Commands(), func(c events.Command) bool { return c.Name == events.RewardGrant && earlierKeys[c.Key] })
	for reward := range o.Var(pendingVar).Items() {
		if key := reward.Get("key").Text(); !earlierKeys[key] && reward.Get("offer").Text() == "" {
			commands = append(commands, events.Command{
				Owner: o.Name, Name: events.RewardGrant, Tree: pendingTree, At: w.Now(), Request: true,
				Key: key, Data: events.Body(reward.Get("data").String()),
			})
		}
	}
	w.Env.Outbox.Commands = append(before, commands...)
}

// A trialSource reads a World as if it had just been flushed, and were a single partition that
// has no message under way.
type trialSource struct{ live *World }

func (s trialSource) Get(key string) ([]byte, error) {
	switch key {
	case record.WorldKey:
		return record.EncodeWorld(s.live.Env.Globals.World), nil
	case record.HeardKey, reportingKey, settlingKey:
		return nil, nil
	}
	if name, isOwner := strings.CutPrefix(key, record.OwnerPrefix); isOwner {
		if o := s.live.owners.loaded[events.Owner(name)]; o != nil {
			var saved record.Owner
			o.Save(&saved)
			o.Resident().SaveParts(s.live.Env.Keys, false)
			return record.EncodeOwner(&saved), nil
		}
	}
	return s.live.Env.Keys.Get(key)
}

func (s trialSource) Scan(from, to string, limit int) ([]record.Change, error) {
	for _, hidden := range []string{record.MessagePrefix, record.HeldPrefix, record.ResidentPrefix} {
		if strings.HasPrefix(from, hidden) {
			return nil, nil
		}
	}
	return s.live.Env.Keys.Scan(from, to, limit)
}
