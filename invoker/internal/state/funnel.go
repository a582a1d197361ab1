package state

import (
	"slices"

	"github.com/throughline-engine/throughline/persist/record"
)

// inlineSteps is how many steps have their bit in the Attempt. The rest are in InstanceRare.
const inlineSteps = 64

// An Attempt is a [record.Attempt] without the field that few runs need.
type Attempt struct {
	// Version is zero while the run is not counted.
	Version uint64
	Started int64
	Day     uint16
	reached uint64
}

// Reached reports whether the run has entered one of its tree's steps.
func (in *Instance) Reached(step int32) bool {
	return HasReached(&record.Attempt{Reached: in.Attempt.reached, More: in.moreReached()}, step)
}

// HasReached is [Instance.Reached] for a saved run.
func HasReached(saved *record.Attempt, step int32) bool {
	if step < inlineSteps {
		return saved.Reached>>step&1 != 0
	}
	at := int(step-inlineSteps) / 8
	return at < len(saved.More) && saved.More[at]>>(step%8)&1 != 0
}

// Reach notes that the run has entered a step.
func (in *Instance) Reach(step int32) {
	if step < inlineSteps {
		in.Attempt.reached |= 1 << step
		return
	}
	rare, at := in.EnsureRare(), int(step-inlineSteps)/8
	rare.moreReached = append(rare.moreReached, make([]byte, max(0, at+1-len(rare.moreReached)))...)
	rare.moreReached[at] |= 1 << (step % 8)
}

// ForgetSteps is for a patch, which numbers the steps anew.
func (in *Instance) ForgetSteps() {
	if in.Attempt.reached = 0; in.Rare != nil {
		in.Rare.moreReached = nil
	}
}

func (in *Instance) moreReached() []byte {
	if in.Rare == nil {
		return nil
	}
	return in.Rare.moreReached
}

func (in *Instance) restoreAttempt(saved *record.Attempt) {
	if in.Attempt = (Attempt{saved.Version, saved.Started, saved.Day, saved.Reached}); len(saved.More) > 0 {
		in.EnsureRare().moreReached = slices.Clone(saved.More)
	}
}

func (in *Instance) savedAttempt() record.Attempt {
	a := &in.Attempt
	return record.Attempt{Version: a.Version, Started: a.Started, Day: a.Day, Reached: a.reached, More: in.moreReached()}
}
