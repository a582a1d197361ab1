package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
)

const stateVersion = 1

// A gameState is what a game keeps in its save.
type gameState struct {
	Version  int          `json:"version"`
	Position Position     `json:"position"`
	Outbox   []savedEvent `json:"outbox"`
	// Prefix and Added tell Saved which Game made the state, and how many events it had been given by then.
	Prefix string `json:"prefix"`
	Added  int    `json:"added"`
}

// A savedEvent with no Owner is a broadcast.
type savedEvent struct {
	ID    string       `json:"id"`
	Owner events.Owner `json:"owner,omitempty"`
	Name  string       `json:"name"`
	// Data is quoted so that it comes back byte for byte.
	Data string    `json:"data,omitempty"`
	Time time.Time `json:"time"`
}

// State returns the outbox and the position after the last command handled, as JSON. Store it in the same write
// as the game's own save. Inside a handler, it counts that handler's command as handled.
func (g *Game) State() string {
	waiting, added := g.outbox.contents()
	state := gameState{Version: stateVersion, Position: g.inbox.handled, Outbox: make([]savedEvent, len(waiting)), Prefix: g.prefix, Added: added}
	for i, e := range waiting {
		state.Outbox[i] = savedEvent{e.ID, e.Owner, e.Name, string(e.Data), e.Time.UTC()}
	}
	text, _ := json.Marshal(state) // It holds only strings, numbers and times that were parsed or read from the clock.
	return string(text)
}

// Saved says that a result of [Game.State] is safely stored, which lets go of the events that
// [GameConfig.Hold] has kept back until then.
func (g *Game) Saved(state string) error {
	s, err := parseState(state)
	if err == nil && s.Prefix == g.prefix { // The events of an earlier start were never held by this one.
		g.outbox.release(s.Added)
	}
	return err
}

func parseState(text string) (s gameState, err error) {
	err = json.Unmarshal([]byte(text), &s)
	switch {
	case err != nil:
	case s.Version > stateVersion:
		err = fmt.Errorf("it has version %d, and this client reads %d", s.Version, stateVersion)
	case s.Version < 1:
		err = errors.New("it did not come from Game.State")
	}
	if err != nil {
		return s, fmt.Errorf("read state: %w", err)
	}
	return s, nil
}

// restore adds a state's events to an outbox, and returns its position.
func restore(text string, o *outbox) (Position, error) {
	s, err := parseState(text)
	if err != nil {
		return Position{}, err
	}
	for i, e := range s.Outbox {
		err := o.add(events.Event{ID: e.ID, Owner: e.Owner, Broadcast: e.Owner == "", Name: e.Name, Data: events.Body(e.Data), Time: e.Time})
		if err == nil && e.ID == "" {
			err = errors.New("it has no id")
		}
		if err != nil {
			return Position{}, fmt.Errorf("read state: event %d: %w", i, err)
		}
	}
	return s.Position, nil
}
