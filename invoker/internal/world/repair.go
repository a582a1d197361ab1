package world

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/persist/record"
)

// HandleRepair is HandleEvent for an event whose data is an [exec.RepairOrder]. A repair that is made
// yields repair.applied ahead of its effects, and one that is not yields event.rejected, unless it
// is part of a bulk repair. Both carry the event's sequence. It is held wherever an event would
// be, so it overtakes none.
func (w *World) HandleRepair(e events.Event) error {
	if err := w.scheduler.advance(e.Time); err != nil {
		return err
	}
	e.Name = "repair"
	if refusal := validate(&e); refusal != nil {
		w.rejectRepair(&e, refusal)
		return w.scheduler.deliverMessages()
	}
	o, err := w.scheduler.visit(e.Owner, keepLoaded)
	if err != nil {
		return err
	}
	in := inputOf(&e, w.Clock)
	if in.Kind = repairInput; !w.messages.mustSave() {
		w.takeRepair(o, &e)
	} else if !w.sequencer.admit(o, in) {
		w.Runner.Outcomes.Reset(exec.Held)
	}
	return w.scheduler.deliverMessages()
}

// takeRepair runs a repair's step, and logs its outcome.
func (w *World) takeRepair(o *state.Owner, e *events.Event) {
	order, refusal := events.As[exec.RepairOrder](e.Data.Value())
	if refusal != nil {
		w.rejectRepair(e, refusal)
		return
	}
	if !order.Due(w.Env, o) {
		w.Runner.Outcomes.Reset(exec.Skipped)
		return
	}
	var route exec.Route
	if order.Pay || order.IfPayment != "" {
		// If the copy cannot be read, the repair is refused and the owner is as it was.
		var err error
		if _, refusal, err = w.rehearse(o.Name, &order, &route); err != nil {
			refusal = err
		}
	}
	if refusal == nil {
		refusal = w.Runner.Repair(o, e.Sequence, &order, &route)
	}
	switch {
	case refusal == nil:
		w.Runner.Outcomes.Reset(exec.Handled)
	case order.If != nil:
		w.Runner.Outcomes.Reset(exec.Skipped)
	default:
		w.rejectRepair(e, refusal)
	}
}

func (w *World) rejectRepair(e *events.Event, refusal error) {
	w.Runner.Reject(e, refusal)
	w.Runner.Outcomes.Reset(exec.Rejected)
}

// maxRoutes is how many ways through a tree's parallel nodes are tried, to complete it with pay.
const maxRoutes = 16

// rehearse makes a repair in a trial world, which it returns, and leaves in route the way that it took.
func (w *World) rehearse(name events.Owner, order *exec.RepairOrder, route *exec.Route) (trial *World, refusal, err error) {
	var first error
	for range maxRoutes {
		if trial, err = w.openTrial(); err != nil {
			return nil, nil, err
		}
		o, err := trial.scheduler.visit(name, keepLoaded)
		if err != nil {
			return nil, nil, err
		}
		// What the owner's timers have just done would have happened without the repair.
		trial.Commands()
		trial.messages.queue = nil
		if !order.Due(trial.Env, o) {
			return nil, errMovedOn, nil
		}
		trial.tryStep(o, func() { refusal = trial.Runner.Repair(o, 0, order, route) })
		if refusal != nil {
			return trial, refusal, nil
		}
		if route.Err == nil {
			if order.IfPayment != "" && order.IfPayment != trial.payment() {
				refusal = fmt.Errorf("what this would pay has changed for %s since it was tried: try it again", name)
			}
			return trial, refusal, nil
		}
		if first == nil {
			first = route.Err
		}
		if !route.Retry() {
			break
		}
	}
	return nil, fmt.Errorf("%s cannot be played to its end: %w", order.Tree, first), nil
}

// shareMessage is how a party's quest tells a member what it has earned.
const shareMessage = "quest.share"

// payment returns a digest of the rewards that a trial has paid, and of its messages, since those may
// pay others. Only a share's data counts: that of another message may hold the time, and so never match.
func (w *World) payment() string {
	var rewards []string
	for _, c := range w.Env.Outbox.Commands {
		if c.Name == events.RewardGrant {
			rewards = append(rewards, fmt.Sprintln(c.Owner, c.Key, c.Data))
		}
	}
	slices.Sort(rewards) // the place of a pending one depends on how many others the game has answered
	sum := xxhash.New()
	_, _ = sum.WriteString(strings.Join(rewards, "")) // a hash does not fail
	for _, m := range w.messages.queue {
		_, _ = fmt.Fprintln(sum, m.event.Owner, m.event.Name)
		if m.event.Name == shareMessage {
			_, _ = fmt.Fprintln(sum, m.event.Data)
		}
	}
	return strconv.FormatUint(sum.Sum64(), 36)
}

// A RepairPreview is what a repair would do at present.
type RepairPreview struct {
	// Done says that the owner has had this bulk repair, and MovedOn that it is no longer where it was listed.
	Done, MovedOn bool
	// Refusal is why the repair cannot be made, or else empty.
	Refusal string
	// WaitsAt is as in [exec.Route].
	WaitsAt string
	// Payment is what [exec.RepairOrder] takes as IfPayment.
	Payment string
	// Commands are those that it would send, for this partition's owners. Their rewards are those that it
	// would earn, even a pending one that is offered only later.
	Commands []events.Command
	// Messages are those that it would send to the owners of other partitions.
	Messages []record.Message
}

// PreviewRepair makes a repair on a copy of the owner. Like a query, it changes nothing beyond
// patching the owner. The nodes that such a patch enters count as entered before the listing, for
// which it moves the order's EnteredBy.
func (w *World) PreviewRepair(name events.Owner, order *exec.RepairOrder) (preview RepairPreview, _ error) {
	if err := CheckOwner(name); err != nil {
		return preview, err
	}
	w.loader.onPatched = func(patch.Result) {
		if order.If != nil && order.If.Node != "" {
			order.If.EnteredBy = w.Now()
		}
	}
	o, err := w.scheduler.peek(name, transient)
	if w.loader.onPatched = nil; err != nil {
		return preview, err
	}
	if order.If != nil && order.MadeFor(o) {
		return RepairPreview{Done: true}, nil
	}
	var route exec.Route
	trial, refusal, err := w.rehearse(name, order, &route)
	switch {
	case err != nil:
		return preview, err
	case errors.Is(refusal, errMovedOn):
		return RepairPreview{MovedOn: true}, nil
	case refusal != nil:
		return RepairPreview{Refusal: refusal.Error()}, nil
	}
	preview.Payment = trial.payment()
	preview.Messages, err = trial.deliverWithin(w.messages.Partition)
	preview.Commands, preview.WaitsAt = trial.Commands(), route.WaitsAt
	return preview, err
}

var errMovedOn = errors.New("the owner has moved on")

// PreviewMessages returns the commands that messages would cause among this partition's owners.
func (w *World) PreviewMessages(messages []record.Message) ([]events.Command, error) {
	trial, err := w.openTrial()
	if err != nil {
		return nil, err
	}
	for _, m := range messages {
		e := events.Event{Owner: m.To, From: m.From, Name: m.Name, Data: m.Data}
		trial.messages.queue = append(trial.messages.queue, message{event: e, hops: m.Hops})
	}
	_, err = trial.deliverWithin(w.messages.Partition)
	return trial.Commands(), err
}

// Repaired reports whether an owner has had a bulk repair.
func (w *World) Repaired(name events.Owner, order *exec.RepairOrder) (bool, error) {
	o, err := w.scheduler.peek(name, transient)
	return err == nil && order.MadeFor(o), err
}
