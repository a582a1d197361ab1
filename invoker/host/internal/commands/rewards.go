package commands

import (
	"context"
	"encoding/json"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// SavedRewards is what an owner's save says of its rewards, however long ago they were earned.
type SavedRewards struct {
	exec.SavedRewards
	// Pending are those that the game has yet to confirm.
	Pending []quest.PendingReward
}

// SavedRewards searches no stream.
func (s *Support) SavedRewards(ctx context.Context, owner events.Owner) (SavedRewards, error) {
	return s.rewards.For(ctx, owner, admin.OwnerRequest{Owner: owner})
}

func savedRewards(ctx context.Context, run *runner.Runner, q admin.OwnerRequest, _ rpc.Progress) (saved SavedRewards, _ error) {
	if err := world.CheckOwner(q.Owner); err != nil {
		return saved, err
	}
	var paid, journal []byte
	err := run.GlanceAtOwner(ctx, q.Owner, func(w *world.World) (err error) {
		if paid, err = w.Ask(q.Owner, exec.RecallRewards); err == nil && w.Env.Catalog.Extensions["quest"] != nil {
			journal, err = w.Query(q.Owner, "journal")
		}
		return err
	})
	if err == nil {
		err = json.Unmarshal(paid, &saved.SavedRewards)
	}
	if err == nil && journal != nil {
		var j quest.Journal
		err = json.Unmarshal(journal, &j)
		saved.Pending = j.Pending
	}
	return saved, err
}
