package players

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
)

// pauseWait gives every partition of a cluster time to reach the change, and is less than the script waits.
const pauseWait = 12 * time.Second

// A questChange is a pause, a resume or a withdrawal, with the words that confirm it.
type questChange struct {
	send       func(*commands.Shared, context.Context, admin.PauseRequest, rpc.Progress) (admin.ChangeAnswer, error)
	verb, done string
	effects    []string
	warning    string
}

var questChanges = map[string]questChange{
	"pause": {send: (*commands.Shared).Pause, verb: "Pause", done: "paused", effects: []string{
		"Nobody can take the quest.", "Its clocks stand still.", "What players do meanwhile is kept, and counts when it is resumed.",
	}},
	"resume": {send: (*commands.Shared).Resume, verb: "Resume", done: "resumed", effects: []string{
		"Players can take the quest again.", "Each clock has the time that it had left.", "What players did meanwhile counts, and may earn rewards.",
	}},
	"withdraw": {send: (*commands.Shared).Withdraw, verb: "Withdraw", done: "withdrawn", effects: []string{
		"Nobody can ever take the quest again.", "Every attempt under way fails.", "Players keep their completions, and the rewards that they have earned.",
	}, warning: "This cannot be undone."},
}

// change sends the posted change, or its dry run.
func (s section) change(r *web.Request, dryRun bool) (questChange, admin.ChangeAnswer, error) {
	c, known := questChanges[r.Field("action")]
	q := admin.PauseRequest{Quest: r.Query("name"), By: r.Author(), Reason: r.Field("reason"), DryRun: dryRun}
	switch {
	case !known:
		return c, admin.ChangeAnswer{}, web.BadRequest(fmt.Errorf("unknown action %.64q: want pause, resume or withdraw", r.Field("action")))
	case q.Reason == "":
		return c, admin.ChangeAnswer{}, web.BadRequest(errors.New("give a reason, for the record"))
	}
	answer, err := c.send(s.world.Shared, r.Context(), q, nil)
	return c, answer, err
}

func (s section) askPause(r *web.Request) (*web.Question, error) {
	c, tried, err := s.change(r, true)
	if err != nil {
		return nil, err
	}
	attempts := web.Counted(tried.Attempts, "attempt")
	if tried.Incomplete {
		attempts = "at least " + attempts
	}
	return &web.Question{
		Title: fmt.Sprintf("%s %s?", c.verb, r.Query("name")), Text: fmt.Sprintf("It has %s under way.", attempts),
		Effects: c.effects, Warning: c.warning, Verb: c.verb,
	}, nil
}

func (s section) pause(r *web.Request) (web.Answer, error) {
	c, made, err := s.change(r, false)
	if err != nil {
		return web.Sent(made.Sequence, err)
	}
	return web.Answer{Text: fmt.Sprintf("%s is %s as of event %d", r.Query("name"), c.done, made.Sequence)}, nil
}

// pauseOf returns nil for a tree that is neither paused nor withdrawn.
func (s section) pauseOf(ctx context.Context, tree string) (*admin.PausedQuest, error) {
	shared, err := s.world.Shared.Get(ctx, struct{}{}, nil)
	for _, p := range shared.Paused {
		if p.Quest == tree {
			return &p, nil
		}
	}
	return nil, err
}
