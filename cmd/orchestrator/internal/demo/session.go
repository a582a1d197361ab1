package demo

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/child"
	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/gameserver"
	"github.com/throughline-engine/throughline/cmd/orchestrator/internal/probe"
)

// A session is what the chapters share: an orchestrator, a connection to it and the output.
type session struct {
	out  io.Writer
	data string
	// http is the next server's --http, and web the address that the last one got.
	http, web string
	// lifetime bounds the server, which outlasts the chapter that started it.
	lifetime context.Context
	server   *child.Process
	game     *probe.Probe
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
	s.game, err = probe.Dial(at.NATS)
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
