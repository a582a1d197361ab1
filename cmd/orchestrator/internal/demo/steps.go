package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/gameserver"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/npcai"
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
		var state invoker.State
		if err := s.game.Client.Query(ctx, a.owner, "state", &state); err != nil {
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

// The steps below play on the stand-in game server.

const pollInterval = 20 * time.Millisecond

// join connects the world to the server that is running now.
func join(ctx context.Context, s *session) error {
	return s.world.Connect(ctx, s.game.ConnectedUrl())
}

// act returns a step in which a player does something.
func act(do func(*gameserver.World)) step {
	return func(_ context.Context, s *session) error {
		do(s.world)
		return s.world.Err()
	}
}

// await fails unless something comes about before the chapter's time is up.
func (s *session) await(ctx context.Context, what string, happened func() (bool, error)) error {
	for ticks := time.Tick(pollInterval); ; {
		if err := s.world.Err(); err != nil {
			return err
		}
		if done, err := happened(); done || err != nil {
			return err
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return fmt.Errorf("wait until %s: %w", what, ctx.Err())
		}
	}
}

// expectBody waits until a body passes a test, and then shows it with the description.
func expectBody(id, description string, is func(gameserver.Body) bool) step {
	return func(ctx context.Context, s *session) error {
		var b gameserver.Body
		err := s.await(ctx, id+" "+description, func() (bool, error) {
			b = s.world.Body(id)
			return b.ID != "" && is(b), nil
		})
		if err == nil {
			s.show("world", "%s %s, at (%d, %d) with %d of %d hit points", id, description, int(b.Pos.X), int(b.Pos.Y), b.HP, b.MaxHP)
		}
		return err
	}
}

// expectBrain shows an NPC once the orchestrator has it in a state, with a target.
func expectBrain(id, state, target string) step {
	return func(ctx context.Context, s *session) error {
		var n npcai.Listed
		err := s.await(ctx, fmt.Sprintf("%s is %s with the target %q", id, state, target), func() (done bool, err error) {
			n, err = s.brain(ctx, id)
			return n.State == state && n.Target == target, err
		})
		if err == nil {
			s.showBrain(n)
		}
		return err
	}
}

func (s *session) brain(ctx context.Context, id string) (npcai.Listed, error) {
	var listing npcai.Listing
	err := s.game.Client.Query(ctx, s.world.Owner(), "npcs", &listing)
	if i := slices.IndexFunc(listing.NPCs, func(n npcai.Listed) bool { return n.ID == id }); i >= 0 {
		return listing.NPCs[i], nil
	}
	return npcai.Listed{}, err
}

func (s *session) showBrain(n npcai.Listed) {
	line := fmt.Sprintf("%s (%s) is in %s", n.ID, n.Brain, n.State)
	if n.Target != "" {
		line += ", after " + n.Target
	}
	var threats []string
	for _, t := range n.Threat {
		threats = append(threats, fmt.Sprint(t.ID, " ", t.Base))
	}
	if len(threats) > 0 {
		line += "; threat: " + strings.Join(threats, ", ")
	}
	s.show("brain", "%s", line)
}

// crashAmong is crash, and fails unless the NPCs come back as they were. Their
// threat may have grown, since blows land until the last moment.
func crashAmong(ids ...string) step {
	return func(ctx context.Context, s *session) (err error) {
		before := make([]npcai.Listed, len(ids))
		for i, id := range ids {
			if before[i], err = s.brain(ctx, id); err != nil {
				return err
			}
		}
		if err := crash(ctx, s); err != nil {
			return err
		}
		for _, was := range before {
			now, err := s.brain(ctx, was.ID)
			if err != nil {
				return err
			}
			if !remembers(now, was) {
				return fmt.Errorf("%s was %+v, and has come back as %+v", was.ID, was, now)
			}
			s.showBrain(now)
		}
		return nil
	}
}

func remembers(now, was npcai.Listed) bool {
	for _, old := range was.Threat {
		if !slices.ContainsFunc(now.Threat, func(t npcai.ListedThreat) bool { return t.ID == old.ID && t.Base >= old.Base }) {
			return false
		}
	}
	return now.ID != "" && now.State == was.State && now.Target == was.Target
}
