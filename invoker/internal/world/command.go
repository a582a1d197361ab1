package world

import (
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
)

// maxKeyBytes bounds a reward key that content supplies.
const maxKeyBytes = 4096

// issue queues a command that is known to be sendable.
func (inv *World) issue(cmd events.Command) events.Command {
	if cmd.ID = inv.nextID(); cmd.At.IsZero() {
		cmd.At = inv.Now()
	}
	inv.commands = append(inv.commands, cmd)
	return cmd
}

func (inv *World) nextID() string {
	inv.world.Counter++
	var buf [40]byte
	id := append(strconv.AppendUint(buf[:0], inv.world.Epoch, 36), '-')
	return string(strconv.AppendUint(id, inv.world.Counter, 10))
}

// reject tells the game of an event that could not be used. One with no usable
// owner is reported to the world.
func (inv *World) reject(e *events.Event, reason error) {
	inv.verdict.add(note{result: exec.Rejected})
	to := e.Owner
	if e.Broadcast || to.Validate() != nil {
		to = events.MainWorld
	}
	if inv.verbose {
		inv.emitTrace(Trace{Kind: TraceRejected, Owner: to, Event: *e, Err: reason})
	}
	data := mustBody(events.Data{"event": brief(e.Name), "sequence": int64(e.Sequence), "reason": brief(reason.Error())})
	inv.issue(events.Command{Owner: to, Name: events.EventRejected, Data: data})
}

// brief makes any text fit to send.
func brief(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), 1024)], "\uFFFD")
}

// mustBody encodes the core's own data, which holds only numbers and short,
// valid strings.
func mustBody(data events.Data) events.Body {
	body, err := data.Body()
	if err != nil {
		panic(err)
	}
	return body
}
