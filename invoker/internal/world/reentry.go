package world

import "errors"

var errReentered = errors.New("the Invoker was called from inside one of its own calls: " +
	"a lambda speaks through its Context, and a Trace must not call the Invoker")

// Enter begins a call from outside, or fails if one is under way, whose step would be left half run.
func (inv *World) Enter() error {
	if inv.entered {
		return errReentered
	}
	inv.entered = true
	return nil
}

// Leave ends the call that Enter began.
func (inv *World) Leave() { inv.entered = false }
