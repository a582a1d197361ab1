package partition

import (
	"errors"
	"math"
	"strconv"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

const (
	paidThroughKey = record.LocalPrefix + "paid"
	paidPrefix     = paidThroughKey + "/"
	// paidPage is how many keys with that prefix one commit writes or deletes.
	paidPage = 8192
	// refused is the value of a paidKey or a replyKey that the game turned down.
	refused = "refused"
	// maxIDBytes is more than any command's id has.
	maxIDBytes = 64
)

// paidRewards keeps a reward from being paid twice after an accepted loss. The command stream then
// holds rewards that the store does not know it has paid. Their keys are copied to the store (see
// [recall]), and such a reward is withheld when it is earned again. Being the store's own keys,
// they do not outlast a load or a restore.
type paidRewards struct {
	commits *commits
	// through is the command stream's last sequence at the latest such loss, or zero if there is
	// nothing to withhold.
	through uint64
}

func paidKeysOf(o events.Owner) string { return paidPrefix + string(o) + "\x00" }

// paidKey holds the id of the last command that carried a reward, or refused.
func paidKey(reward events.Command) string { return paidKeysOf(reward.Owner) + "k" + reward.Key }

// replyKey holds "ok" or refused, for a request that the game has answered.
func replyKey(o events.Owner, request string) string { return paidKeysOf(o) + "r" + request }

func loadPaidRewards(c *commits) (paidRewards, error) {
	paid := paidRewards{commits: c}
	value, err := c.store.Get(paidThroughKey)
	if value != nil {
		paid.through, err = strconv.ParseUint(string(value), 10, 64)
	}
	return paid, err
}

func (r *paidRewards) setThrough(sequence uint64) {
	r.through = sequence
	r.commits.put(paidThroughKey, strconv.AppendUint(nil, sequence, 10))
}

// paidAs returns the id under which the game was given a reward before the loss, or "".
func (r *paidRewards) paidAs(reward events.Command) (id string, err error) {
	if id, err = r.commits.get(paidKey(reward)); id == "" || id == refused {
		return "", err
	}
	if reply, err := r.commits.get(replyKey(reward.Owner, id)); err != nil || reply == refused {
		return "", err
	}
	return id, nil
}

// noteLateRefusal is for an offer that the game had yet to answer at the loss.
func (r *paidRewards) noteLateRefusal(reply events.Event) error {
	if r.through == 0 {
		return nil
	}
	to, result := readReply(reply)
	if result != refused {
		return nil
	}
	earlier, err := r.commits.get(replyKey(reply.Owner, to))
	if err == nil && earlier == "" {
		r.commits.put(replyKey(reply.Owner, to), []byte(refused))
	}
	return err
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
	case errors.Join(noID, noResult) != nil || to == "" || len(to) > maxIDBytes:
		return "", ""
	case ok:
		return to, "ok"
	}
	return to, refused
}

// withhold must come just before the Invoker is flushed.
func (r *paidRewards) withhold(p *Partition) error {
	if r.through == 0 {
		return nil
	}
	return p.world.Withhold(func(reward events.Command) (bool, error) {
		id, err := r.paidAs(reward)
		if id != "" {
			p.backlog = true // for whatever the answer to an offer sets off
			p.cfg.Logger.Info("withheld a reward that was paid before the loss", "key", reward.Key, "paid_as", id)
		}
		return id != "", err
	})
}

// erase lets an erased owner earn its rewards again, and leaves no key with its name.
func (r *paidRewards) erase(o events.Owner) (err error) {
	if r.through != 0 {
		_, err = r.commits.deleteRange(paidKeysOf(o), record.End(paidKeysOf(o)), math.MaxInt)
	}
	return err
}

// trim deletes a page of the keys, once the command stream's first message is past all their rewards.
func (r *paidRewards) trim(p *Partition, firstCommand uint64) {
	if r.through == 0 || firstCommand <= r.through {
		return
	}
	found, err := r.commits.deleteRange(paidPrefix, record.End(paidPrefix), paidPage)
	if found < paidPage {
		r.through = 0
		r.commits.delete(paidThroughKey)
	}
	p.changed(err)
}
