package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/sim"
)

const chapterTimeout = time.Minute

// A chapter is one story. It finds the server running, and leaves it so.
type chapter struct {
	title string
	steps []step
}

var chapters = []chapter{
	{"The wolf hunt: a quest outlives kill -9", wolfHunt()},
	{"The pack: a fight outlives kill -9", pack()},
}

// A Tour is the demo command.
type Tour struct{}

// Run plays every chapter in a temporary folder, and fails if one goes wrong.
func (*Tour) Run(ctx context.Context, stdout io.Writer) (err error) {
	data, err := os.MkdirTemp("", "throughline-demo-")
	if err != nil {
		return fmt.Errorf("make demo folder: %w", err)
	}
	s := &stage{out: stdout, data: data, life: ctx, world: sim.Start("town", nil)}
	defer func() {
		s.world.Close()
		s.kill()
		err = errors.Join(err, os.RemoveAll(data))
	}()

	s.say("Starting an orchestrator in a temporary folder. This program plays the game server.")
	if err := s.start(ctx); err != nil {
		return err
	}
	for _, c := range chapters {
		s.say("\n== %s ==", c.title)
		if err := s.play(ctx, c.steps); err != nil {
			// Ctrl-C reaches the server too, which fails a step in other ways.
			return fmt.Errorf("play demo: %w", cmp.Or(ctx.Err(), err))
		}
	}
	s.say("\nTo play it by hand, run serve, then send, inspect and watch.")
	return nil
}
