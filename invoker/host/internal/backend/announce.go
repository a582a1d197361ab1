package backend

import (
	"time"

	"github.com/throughline-engine/throughline/events"
)

// WorldLoaded returns the command that tells the game of a load or a restore.
func WorldLoaded(id string, at time.Time, save string) events.Command {
	data := events.Body(events.Value{}.With("save", events.String(save)).String())
	return events.Command{ID: id, Owner: events.MainWorld, Name: "world.loaded", At: at.UTC(), Data: data}
}

// LossAccepted returns the command that tells the game of a start with --accept-loss.
func LossAccepted(id string, at time.Time) events.Command {
	return events.Command{ID: id, Owner: events.MainWorld, Name: "world.loss_accepted", At: at.UTC()}
}
