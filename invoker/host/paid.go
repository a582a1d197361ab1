package host

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// After a loss, the command stream holds rewards that the store does not know it has paid. Their
// keys are copied to the store (see paid_recall.go), and such a reward is withheld when it is
// earned again. Being the store's own keys, they do not outlast a load or a restore.
const (
	// paidThroughKey holds the command stream's last sequence at the latest such loss.
	paidThroughKey = record.LocalPrefix + "paid"
	paidPrefix     = paidThroughKey + "/"
	// paidPage is how many of these keys one commit writes or deletes.
	paidPage = 8192
)

// refused is the value of a paidKey or a replyKey that the game turned down.
const refused = "refused"

func paidKeysOf(o events.Owner) string { return paidPrefix + string(o) + "\x00" }

// paidKey holds the id of the last command that carried a reward, or refused.
func paidKey(reward events.Command) string { return paidKeysOf(reward.Owner) + "k" + reward.Key }

// replyKey holds "ok" or refused, for a request that the game has answered.
func replyKey(o events.Owner, request string) string { return paidKeysOf(o) + "r" + request }

func loadPaidThrough(store *persist.Store) (uint64, error) {
	value, err := store.Get(paidThroughKey)
	if value == nil {
		return 0, err
	}
	return strconv.ParseUint(string(value), 10, 64)
}

func (e *engine) put(key, value string) {
	e.open.Changes = append(e.open.Changes, record.Change{Key: key, Value: []byte(value)})
}

// get also sees what has been put since the last flush.
func (e *engine) get(key string) (string, error) {
	for _, c := range slices.Backward(e.open.Changes) {
		if c.Key == key {
			return string(c.Value), nil
		}
	}
	value, err := e.store.Get(key)
	return string(value), err
}

// paidAs returns the id under which the game was given a reward before the loss, or "".
func (e *engine) paidAs(reward events.Command) (id string, err error) {
	if id, err = e.get(paidKey(reward)); id == "" || id == refused {
		return "", err
	}
	if reply, err := e.get(replyKey(reward.Owner, id)); err != nil || reply == refused {
		return "", err
	}
	return id, nil
}

// noteLateRefusal is for an offer that the game had yet to answer at the loss.
func (e *engine) noteLateRefusal(reply events.Event) error {
	to, result := readReply(reply)
	if to == "" || result != refused {
		return nil
	}
	earlier, err := e.get(replyKey(reply.Owner, to))
	if err == nil && earlier == "" {
		e.put(replyKey(reply.Owner, to), refused)
	}
	return err
}

// withholdPaid must come just before the Invoker is flushed.
func (e *engine) withholdPaid() error {
	return e.inv.Withhold(func(reward events.Command) (bool, error) {
		id, err := e.paidAs(reward)
		if id != "" {
			e.backlog = true // for whatever an answer sets off
			e.cfg.Logger.Info("withheld a reward that was paid before the loss", "key", reward.Key, "paid_as", id)
		}
		return id != "", err
	})
}

// forgetPaid deletes up to limit of the keys with a prefix, and reports whether that was all.
func (e *engine) forgetPaid(prefix string, limit int) (all bool, _ error) {
	found, err := e.store.Scan(prefix, record.End(prefix), limit)
	for _, c := range found {
		e.open.Changes = append(e.open.Changes, record.Change{Key: c.Key, Delete: true})
	}
	return err == nil && len(found) < limit, err
}

// erasePaid lets an erased owner earn its rewards again, and leaves no key with its name.
func (e *engine) erasePaid(o events.Owner) (err error) {
	if e.paidThrough != 0 {
		_, err = e.forgetPaid(paidKeysOf(o), math.MaxInt)
	}
	return err
}

// trimPaid deletes a page of the keys, once the command stream has none of their rewards left.
func (e *engine) trimPaid(ctx context.Context, bus *streams.Bus) {
	e.mu.Lock()
	through := e.paidThrough
	e.mu.Unlock()
	if through == 0 {
		return
	}
	if first, _, err := bus.CommandBounds(ctx); err != nil || first <= through {
		return // until the next trim
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	all, err := e.forgetPaid(paidPrefix, paidPage)
	if all {
		e.paidThrough = 0
		e.open.Changes = append(e.open.Changes, record.Change{Key: paidThroughKey, Delete: true})
	}
	e.changed(err)
}
