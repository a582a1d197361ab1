package world

import (
	"github.com/throughline-engine/throughline/events"
)

// Withhold drops from the next batch the rewards that the game already has. One that is a
// request is answered ok here, since the game will not see it, and what follows from that answer
// is checked in turn.
func (inv *World) Withhold(paid func(events.Command) (bool, error)) error {
	// Content that asks again after an ok would never let this end, so a second ask is sent.
	answered := map[[2]string]bool{}
	kept := 0
	for i := 0; i < len(inv.commands); i++ { // which an answer may add to
		cmd := inv.commands[i]
		reward := [2]string{string(cmd.Owner), cmd.Key}
		withheld := false
		if cmd.Name == events.RewardGrant && !answered[reward] {
			var err error
			if withheld, err = paid(cmd); err != nil {
				return err
			}
		}
		switch {
		case !withheld:
			inv.commands[kept] = cmd
			kept++
		case cmd.Request:
			answered[reward] = true
			if err := inv.Answer(cmd, true); err != nil {
				return err
			}
		}
	}
	inv.commands = inv.commands[:kept]
	return nil
}

// Answer replies to a request on the game's behalf. Like the game's, a late reply is ignored.
func (inv *World) Answer(request events.Command, ok bool) error {
	delete(inv.unsent, request.ID)
	return inv.HandleEvent(events.Event{
		Owner: request.Owner, Name: events.Reply, Time: inv.Now(), Data: mustBody(events.Data{"to": request.ID, "ok": ok}),
	})
}
