package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/gameserver"
	"github.com/throughline-engine/throughline/events/client"
	"github.com/throughline-engine/throughline/npcai"
)

// This file has the steps of chapters that play on the stand-in game server.

const pollInterval = 20 * time.Millisecond

// join connects the world to the server that is running now.
func join(ctx context.Context, s *session) error {
	return s.world.Connect(ctx, s.game.Conn.ConnectedUrl())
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
	game, err := client.New(s.game.Conn, client.Config{})
	if err != nil {
		return npcai.Listed{}, err
	}
	var listing npcai.Listing
	err = game.Query(ctx, s.world.Owner(), "npcs", &listing)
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
