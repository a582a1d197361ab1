package api

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
)

const (
	maxSenseBytes = 1 << 20
	// echoWait is how long an answer waits for a zone's standing intents. If they are later than that,
	// a later answer has them.
	echoWait = 2 * time.Second
)

func (b *backend) postSense(w http.ResponseWriter, r *http.Request) error {
	given, err := parameters(r, "after")
	if err != nil {
		return err
	}
	owner := events.Owner("zone." + r.PathValue("id"))
	if err := owner.Validate(); err != nil {
		return badOwner(err)
	}
	sense, release, err := b.readBody(w, r, maxSenseBytes)
	if err != nil {
		return err
	}
	defer release()
	// The zone checks the rest, and its reason comes with a later answer.
	if !json.Valid(sense) || bytes.TrimSpace(sense)[0] != '{' {
		return badRequest("the body is not a JSON object")
	}
	denied := b.watchDenials()
	z, err := b.zones.watch(owner)
	if err != nil {
		return err
	}
	cursor := given.Get("after")
	at := z.resume(cursor) // first, so that whatever this message causes comes after it
	if err := b.zones.send(owner, sense); errors.Is(err, nats.ErrMaxPayload) {
		return tooLarge("the body is over the NATS server's max_payload")
	} else if err != nil {
		return err
	}
	if at.unknown {
		// NATS has reported any denial by the time that it answers a ping.
		if err := cmp.Or(b.conn.FlushTimeout(b.cfg.Patience), denied()); err != nil {
			b.zones.forget(z) // or a denied subscription would outlast the mending of the login
			return err
		}
	}
	if at.gap {
		if at, err = b.resync(r.Context(), z, at); err != nil {
			return err
		}
	}
	got := z.read(at)
	// A game whose cursor is of no use here may have missed the zone's request too.
	return answerIntents(w, got, at.gap, got.wantsUpdate || at.unknown && cursor != "")
}

// resync asks a zone for its standing intents, and waits for them. It returns where to read from.
func (b *backend) resync(ctx context.Context, z *zone, at resumption) (resumption, error) {
	echo := rand.Text()
	if err := b.client.Publish(ctx, events.Event{Owner: z.owner, Name: "resync", Data: events.Body(`{"echo":"` + echo + `"}`)}); err != nil {
		return at, err
	}
	ctx, cancel := context.WithTimeout(ctx, echoWait)
	defer cancel()
	return z.awaitEcho(ctx, at, echo), nil
}

func answerIntents(w http.ResponseWriter, n news, gap, resync bool) error {
	tail := fmt.Appendf(nil, `],"cursor":"%s","gap":%t,"resync":%t`, n.cursor, gap, resync)
	if n.rejected != "" {
		tail = fmt.Appendf(tail, `,"rejected":%s`, events.String(n.rejected))
	}
	return answer(w, http.StatusOK, []byte(`{"intents":[`), bytes.Join(n.intents, []byte(",")), append(tail, '}'), newline)
}
