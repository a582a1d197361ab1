package history

import (
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// paidRows is the length of a page of each list of rewards.
const paidRows = 50

type paidView struct {
	Owner events.Owner
	Sent  []payment
	// Reach is that of the command stream, from which Sent is.
	Reach           streams.Reach
	Earlier, Newest string

	Pending  web.Paged[quest.PendingReward]
	Recorded web.Paged[exec.SavedReward]
	Ended    web.Paged[exec.EndedTree]
	// SentErr and SavedErr stand in place of what could not be read, since either part is of use alone.
	SentErr, SavedErr error
}

// A payment is a reward that the game was sent.
type payment struct {
	commands.SentCommand
	// Times counts the commands with its key on the page, of which the game pays one.
	Times int
	// Pending says that the game has yet to confirm it.
	Pending bool
}

func readPaid(r *web.Request, world World) (any, error) {
	owner, err := r.Owner("name")
	if err != nil {
		return nil, err
	}
	from, err := parsePosition(r.Query("from"))
	if err != nil {
		return nil, web.BadRequest(err)
	}
	sent, sentErr := world.Timeline(r.Context(), commands.TimelineRequest{Owner: owner, Source: commands.OnlyRewards, Limit: paidRows, From: from})
	saved, savedErr := world.SavedRewards(r.Context(), owner)
	v := paidView{
		Owner: owner, Sent: paymentsOf(sent.Entries, saved.Pending), Reach: sent.Commands, SentErr: sentErr, SavedErr: savedErr,
		Pending:  web.Paginate(r, "pending", saved.Pending, paidRows),
		Recorded: web.Paginate(r, "recorded", saved.Paid, paidRows),
		Ended:    web.Paginate(r, "ended", saved.Ended, paidRows),
	}
	if sent.More {
		v.Earlier = r.Link("from", formatPosition(sent.Entries[len(sent.Entries)-1].Rest))
	}
	if from != (commands.Position{}) {
		v.Newest = r.Link("from", "")
	}
	return v, nil
}

// paymentsOf lists each key once, at its newest command.
func paymentsOf(entries []commands.Entry, pending []quest.PendingReward) (all []payment) {
	for _, e := range entries {
		key := e.Command.Key
		if i := slices.IndexFunc(all, func(p payment) bool { return p.Key == key }); i >= 0 && key != "" {
			all[i].Times++
			continue
		}
		all = append(all, payment{*e.Command, 1, slices.ContainsFunc(pending, func(p quest.PendingReward) bool { return p.Key == key })})
	}
	return all
}
