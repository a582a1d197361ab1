package host

import (
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
)

// statusWait is how long another process has to say that it serves a world.
const statusWait = time.Second

// checkNotServed refuses a world that another single process serves. A copy of that one's store
// matches the streams as well as it does, so whichever published second would be the one to stop.
//
// NATS says at once when nobody listens, as after a kill. Silence means a listener that is hung,
// cut off or no orchestrator, which must not keep the world down: the start goes on, and its
// first command shuts any such process out. A cluster is left for the streams to refuse.
func checkNotServed(conn *nats.Conn, world events.World) error {
	// The question is repeated, since NATS may not yet have seen a killed process go.
	const askEvery = 50 * time.Millisecond
	answers, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return fmt.Errorf("ask who serves the world: %w", err)
	}
	defer func() { _ = answers.Unsubscribe() }() // fails only on a closed connection
	for range statusWait / askEvery {
		if err := conn.PublishRequest(world.AdminSubject("status"), answers.Subject, nil); err != nil {
			return fmt.Errorf("ask who serves the world: %w", err)
		}
		switch answer, err := answers.NextMsg(askEvery); {
		case errors.Is(err, nats.ErrTimeout):
		case errors.Is(err, nats.ErrNoResponders):
			return nil
		case err != nil:
			return fmt.Errorf("ask who serves the world: %w", err)
		case gjson.GetBytes(answer.Data, "partitions").Exists():
			return nil
		default:
			return fmt.Errorf("%w: another process is serving the world %q: stop it first, or give this one a NATS of its own",
				backend.ErrUnusable, world)
		}
	}
	return nil
}

// checkStopped fails if any orchestrator answers for the world. One that is only paused does
// not answer, but is shut out when its generation is replaced.
func checkStopped(conn *nats.Conn, world events.World) error {
	if _, err := conn.Request(world.AdminSubject("status"), nil, 3*statusWait); err == nil {
		return fmt.Errorf("the world %q is being served: stop every process first", world)
	}
	return nil
}
