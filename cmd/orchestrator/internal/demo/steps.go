package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
)

// A step is one line of a chapter's script.
type step func(context.Context, *session) error

func narrate(text string) step {
	return func(_ context.Context, s *session) error {
		s.say("\n%s", text)
		return nil
	}
}

// crash kills the server with no warning, and starts another on its folder.
func crash(ctx context.Context, s *session) error {
	s.kill()
	s.show("kill -9", "process %d is gone", s.server.PID())
	return s.start(ctx)
}

// A player is an owner whose part the script plays.
type player struct{ owner events.Owner }

// send publishes an event once under each id.
func (a player) send(name, data string, ids ...string) step {
	return func(ctx context.Context, s *session) error {
		subject, repeats := events.DefaultWorld.EventSubject(a.owner, name), 0
		for _, id := range ids {
			ack, err := s.game.JS.Publish(ctx, subject, []byte(data), jetstream.WithMsgID(id))
			if err != nil {
				return fmt.Errorf("send %s: %w", name, err)
			}
			if ack.Duplicate {
				repeats++
			}
		}
		line := name + " " + data
		if len(ids) > 1 {
			line += fmt.Sprintf(" x%d", len(ids))
		}
		if repeats > 0 {
			line += fmt.Sprintf(", %d of them known by their ids and dropped", repeats)
		}
		s.show("event", "%s", line)
		return nil
	}
}

// expectAt fails unless, with all events read, the owner waits at a node.
func (a player) expectAt(node string) step {
	return func(ctx context.Context, s *session) error {
		if err := s.game.Settle(ctx, 0); err != nil {
			return err
		}
		state, err := s.game.State(ctx, a.owner)
		if err != nil {
			return err
		}
		for _, tree := range state.Trees {
			if slices.Contains(tree.Active, node) {
				s.show("state", "%s is at %q in %s, listening for %s", a.owner, node, tree.Tree, strings.Join(tree.Listening, ", "))
				return nil
			}
		}
		return fmt.Errorf("%s should be at %q, and has %+v", a.owner, node, state.Trees)
	}
}

// expectOneReward shows an owner's commands, and counts the rewards among them.
func (a player) expectOneReward() step {
	return func(ctx context.Context, s *session) error {
		if err := s.game.Settle(ctx, 0); err != nil {
			return err
		}
		commands, err := s.game.Commands(ctx)
		if err != nil {
			return err
		}
		rewards := 0
		for _, cmd := range commands {
			if cmd.Owner != a.owner {
				continue
			}
			s.show("command", "%s %s", cmd.Name, cmd.Data)
			if cmd.Name == events.RewardGrant {
				rewards++
			}
		}
		if rewards != 1 {
			return fmt.Errorf("%s should have one reward, and has %d", a.owner, rewards)
		}
		s.say("\nRewards for %s: %d. Nothing was lost, and nothing paid twice.", a.owner, rewards)
		return nil
	}
}
