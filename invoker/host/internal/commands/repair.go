package commands

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/persist/record"
)

// Repairs makes an operator's repairs, and tries them on copies of their owners.
type Repairs struct {
	router          *route.Router
	plain           route.Call[admin.RepairRequest, uint64]
	owner           route.Call[admin.RepairOwnerRequest, admin.RepairOwnerAnswer]
	batch           route.Call[admin.RepairBatchRequest, admin.RepairTally]
	previewMessages route.Call[messageList, []events.Command]
}

func newRepairs(r *route.Router) *Repairs {
	s := &Repairs{router: r, plain: route.Register(r, "repair", plainRepair)}
	s.owner = route.Register(r, "repair.owner", s.repairOwner)
	s.batch = route.Register(r, "repair.batch", s.repairBatch)
	s.previewMessages = route.Register(r, "repair.messages", previewMessages)
	return s
}

// Repair handles [admin.Repair]. Once the repair is in the stream, its sequence is returned even
// with an error. The partition reports it as progress, in case ctx ends before the answer comes.
func (s *Repairs) Repair(ctx context.Context, q admin.RepairRequest, _ rpc.Progress) (admin.RepairAnswer, error) {
	var queued uint64
	sequence, err := s.plain.On(ctx, s.router.Home(q.Owner), q, func(_ string, done int) { queued = uint64(done) })
	return admin.RepairAnswer{Sequence: max(sequence, queued)}, err
}

func plainRepair(ctx context.Context, run *runner.Runner, q admin.RepairRequest, p rpc.Progress) (uint64, error) {
	return makeRepair(ctx, run, q.Owner, &exec.RepairOrder{Repair: q.Repair}, p)
}

// RepairOwner handles [admin.RepairOwner], and returns a sequence as [Repairs.Repair] does.
func (s *Repairs) RepairOwner(ctx context.Context, q admin.RepairOwnerRequest, _ rpc.Progress) (admin.RepairOwnerAnswer, error) {
	var queued uint64
	answer, err := s.owner.On(ctx, s.router.Home(q.Owner), q, func(_ string, done int) { queued = uint64(done) })
	answer.Sequence = max(answer.Sequence, queued)
	return answer, err
}

func (s *Repairs) repairOwner(ctx context.Context, run *runner.Runner, q admin.RepairOwnerRequest, p rpc.Progress) (answer admin.RepairOwnerAnswer, _ error) {
	order, err := orderOf(q.RepairOptions)
	if err == nil {
		err = run.CatchUpClock(ctx)
	}
	if err != nil {
		return answer, err
	}
	order.IfPayment = q.IfPayment
	var preview world.RepairPreview
	err = run.ReadOwner(ctx, q.Owner, func(w *world.World) (err error) {
		preview, err = w.PreviewRepair(q.Owner, &order)
		return err
	})
	switch {
	case err != nil:
		return answer, err
	case preview.Refusal != "":
		return answer, refused(preview.Refusal)
	}
	commands, err := s.commandsOf(ctx, preview)
	if err != nil {
		return answer, err
	}
	answer.Commands, answer.Payment, answer.WaitsAt = []events.Command{}, preview.Payment, preview.WaitsAt
	for _, c := range commands {
		if c.ID = ""; c.Name == invoker.RepairApplied {
			answer.EarnsAgain = c.Data.Get("earns_again").Bool()
		} else {
			answer.Commands = append(answer.Commands, c)
		}
	}
	if !q.DryRun {
		answer.Sequence, err = makeRepair(ctx, run, q.Owner, &order, p)
	}
	return answer, err
}

// dryRunReason stands in for the reason that a dry run need not give.
const dryRunReason = "dry run"

func orderOf(o admin.RepairOptions) (exec.RepairOrder, error) {
	if strings.TrimSpace(o.Repair.Reason) == "" && !o.DryRun {
		return exec.RepairOrder{}, rpc.BadRequest("give a reason, for the record")
	}
	o.Repair.Reason = cmp.Or(o.Repair.Reason, dryRunReason)
	order := exec.RepairOrder{Repair: o.Repair, Pay: o.Pay}
	_, err := encodeOrder(&order)
	return order, err
}

func encodeOrder(order *exec.RepairOrder) ([]byte, error) {
	data, err := json.Marshal(order)
	if err == nil {
		err = events.Body(data).Validate()
	}
	if err != nil {
		return nil, rpc.BadRequest("%v", err)
	}
	return data, nil
}

func refused(reason string) error { return &invoker.QueryError{Code: "refused", Message: reason} }

// commandsOf adds to a preview's commands those that its messages would cause in other partitions,
// such as the rewards of a party's members. It does not follow the messages that those would send.
func (s *Repairs) commandsOf(ctx context.Context, preview world.RepairPreview) ([]events.Command, error) {
	byHome := map[int][]record.Message{}
	for _, m := range preview.Messages {
		home := s.router.Home(m.To)
		byHome[home] = append(byHome[home], m)
	}
	commands := preview.Commands
	for _, home := range slices.Sorted(maps.Keys(byHome)) {
		more, err := s.previewMessages.On(ctx, home, messageList{byHome[home]}, nil)
		if err != nil {
			return nil, err
		}
		commands = append(commands, more...)
	}
	return commands, nil
}

type messageList struct {
	Messages []record.Message `json:"messages"`
}

func previewMessages(ctx context.Context, run *runner.Runner, q messageList, _ rpc.Progress) (commands []events.Command, _ error) {
	if err := run.CatchUpClock(ctx); err != nil {
		return nil, err
	}
	err := run.Read(ctx, func(w *world.World) (err error) {
		commands, err = w.PreviewMessages(q.Messages)
		return err
	})
	return commands, err
}

// makeRepair puts a repair in the stream, and waits for what becomes of it.
func makeRepair(ctx context.Context, run *runner.Runner, owner events.Owner, order *exec.RepairOrder, p rpc.Progress) (sequence uint64, err error) {
	bus, err := busFor(run, owner)
	if err != nil {
		return 0, err
	}
	if err := run.CheckNotHalted(ctx); err != nil {
		return 0, err
	}
	if sequence, err = publishRepair(ctx, bus, owner, order); err != nil {
		return 0, err
	}
	p.Report("queued", int(sequence))
	refusal, err := awaitRepair(ctx, run, bus, owner, sequence)
	switch {
	case err != nil:
		return sequence, fmt.Errorf("await the repair, which is event %d: %w", sequence, err)
	case refusal != "":
		return sequence, refused(refusal)
	}
	return sequence, nil
}

func publishRepair(ctx context.Context, bus *streams.Bus, owner events.Owner, order *exec.RepairOrder) (sequence uint64, _ error) {
	data, err := encodeOrder(order)
	if err != nil {
		return 0, err
	}
	return bus.PublishReserved(ctx, backend.Repair, owner, data)
}

// awaitRepair returns why a repair was refused, or "" if it was made.
func awaitRepair(ctx context.Context, run *runner.Runner, bus *streams.Bus, owner events.Owner, sequence uint64) (refusal string, err error) {
	if err := run.AwaitAnswered(ctx, sequence); err != nil {
		return "", err
	}
	taken, err := run.AwaitTaken(ctx, owner)
	if err == nil {
		err = run.AwaitAnswered(ctx, sequence) // A repair that was held has its answer in a later commit.
	}
	if err != nil {
		return "", err
	}
	// The answer is nearly always the newest of its kind.
	for _, n := range []int{1, maxLimit} {
		for _, name := range []string{invoker.RepairApplied, events.EventRejected} {
			answers, err := bus.History().RecentCommands(ctx, owner, name, n)
			if err != nil {
				return "", err
			}
			for _, c := range answers {
				if c.Data.Is("sequence", events.Int(int64(sequence))) {
					return c.Data.Get("reason").Text(), nil
				}
			}
		}
	}
	if !taken {
		return "", fmt.Errorf("%s waits for messages from other partitions, and the repair will be made or refused in its turn: do not send it again", owner)
	}
	return "", fmt.Errorf("%s has no answer to it: a load may have skipped it", owner)
}
