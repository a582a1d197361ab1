package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/child"
	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/gameserver"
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
type Tour struct {
	Stay bool   `env:"-" help:"After the tour, keep the world running to look at in a browser, until Ctrl-C."`
	HTTP string `name:"http" env:"-" default:"127.0.0.1:8080" help:"Loopback address of the inspector, with --stay."`
}

// Validate is called by kong, which makes its error one of usage.
func (t *Tour) Validate() error {
	host, _, err := net.SplitHostPort(t.HTTP)
	if err != nil || host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("--http is %q: the demo has no token, so want a loopback host:port", t.HTTP)
	}
	return nil
}

// Run plays every chapter in a temporary folder, and fails if one goes wrong.
func (t *Tour) Run(ctx context.Context, stdout io.Writer) (err error) {
	data, err := os.MkdirTemp("", "throughline-demo-")
	if err != nil {
		return fmt.Errorf("make demo folder: %w", err)
	}
	s := &session{out: stdout, data: data, http: "off", lifetime: ctx, world: gameserver.Start("town", templates)}
	if t.Stay {
		s.http = t.HTTP // from the start, so that a busy port fails before the tour
	}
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
	if t.Stay {
		if err := s.stay(ctx); err != nil {
			return fmt.Errorf("keep demo running: %w", cmp.Or(ctx.Err(), err))
		}
		return nil
	}
	s.say("\nTo look around in a browser, run demo --stay. To play it by hand, run serve, then send, inspect and watch.")
	return nil
}

// A session is what the chapters share: an orchestrator, a connection to it and the output.
type session struct {
	out  io.Writer
	data string
	// http is the next server's --http, and web the address that the last one got.
	http, web string
	// lifetime bounds the server, which outlasts the chapter that started it.
	lifetime context.Context
	server   *child.Process
	game     *gameserver.Connection
	// world outlasts servers, and plays alone from a crash until it joins the next.
	world *gameserver.World
}

func (s *session) say(format string, args ...any) {
	_, _ = fmt.Fprintf(s.out, format+"\n", args...) // the checks hold with nobody reading
}

// show writes one thing that happened, under the narration.
func (s *session) show(label, format string, args ...any) {
	s.say("  %-8s %s", label, fmt.Sprintf(format, args...))
}

func (s *session) start(ctx context.Context) error {
	began := time.Now()
	server, err := child.Start(s.lifetime, nil, "serve", "--data", s.data, "--listen", "127.0.0.1:0", "--http", s.http)
	if err != nil {
		return err
	}
	s.server = server
	at, err := server.Ready(ctx)
	if err != nil {
		return err
	}
	s.web = at.HTTP
	s.show("server", "process %d, ready on %s after %s", server.PID(), at.NATS, time.Since(began).Round(time.Millisecond))
	s.game, err = gameserver.Dial(at.NATS)
	return err
}

func (s *session) kill() {
	if s.server != nil {
		s.server.Kill()
	}
	if s.game != nil {
		s.game.Close()
	}
}

// play runs a chapter's steps, and stops at the first that fails.
func (s *session) play(ctx context.Context, steps []step) error {
	ctx, cancel := context.WithTimeout(ctx, chapterTimeout)
	defer cancel()
	for _, step := range steps {
		if err := step(ctx, s); err != nil {
			return err
		}
	}
	return nil
}
