package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
)

const (
	// chunkBytes of a save fit the smallest payload that the host accepts, even as base64.
	chunkBytes = 192 << 10
	// progressInterval is also how often an asker can tell that long work is alive.
	progressInterval = 250 * time.Millisecond
)

// An order is the body of an admin request. Each verb reads the fields that it needs.
type order struct {
	Name   string          `json:"name"`
	Owner  events.Owner    `json:"owner"`
	Export json.RawMessage `json:"export"`
	Offset int64           `json:"offset"`
	Limit  int             `json:"limit"`
	Before string          `json:"before"`
	Repair invoker.Repair  `json:"repair"`
	// Progress asks for {"progress":{"stage","done"}} on the reply subject, ahead of the answer.
	Progress bool `json:"progress"`
}

func (h *Host) admin(ctx context.Context, msg *nats.Msg) ([]byte, error) {
	var o order
	if len(msg.Data) > 0 {
		if err := json.Unmarshal(msg.Data, &o); err != nil {
			return nil, &invoker.QueryError{Code: "bad_request", Message: "read request: " + err.Error()}
		}
	}
	var p Progress
	if o.Progress {
		var stop func()
		p, stop = keepPosted(msg)
		defer stop()
	}
	verb := strings.TrimPrefix(msg.Subject, h.cfg.World.AdminSubject(""))
	answer, err := h.obey(ctx, verb, o, p)
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
}

// keepPosted tells an asker of each new stage, and repeats the latest progress until it
// is stopped, since work that waits its turn or the disk reports none.
func keepPosted(msg *nats.Msg) (p Progress, stop func()) {
	var mu sync.Mutex
	stage, done := "waiting", 0
	post := func() { _ = msg.Respond(fmt.Appendf(nil, `{"progress":{"stage":%q,"done":%d}}`, stage, done)) }
	stopped := make(chan struct{})
	go func() {
		for tick := time.Tick(progressInterval); ; {
			select {
			case <-tick:
				mu.Lock()
				post()
				mu.Unlock()
			case <-stopped:
				return
			}
		}
	}()
	return func(now string, passed int) {
		mu.Lock()
		defer mu.Unlock()
		was := stage
		if stage, done = now, passed; stage != was {
			post()
		}
	}, func() { stopped <- struct{}{} }
}

func (h *Host) obey(ctx context.Context, verb string, o order, p Progress) (any, error) {
	type fields = map[string]any
	switch verb {
	case "status":
		return h.Status(ctx), nil
	case "save":
		return h.Save(ctx, o.Name, p)
	case "saves":
		saves, err := h.Saves()
		return fields{"saves": saves}, err
	case "save.read":
		data, err := h.readSave(o.Name, o.Offset)
		return fields{"data": data}, err
	case "save.delete":
		return fields{}, h.DeleteSave(o.Name)
	case "load":
		replaced, err := h.Load(ctx, o.Name, p)
		return fields{"replaced": replaced}, err
	case "migrate":
		return h.Migrate(ctx, p)
	case "census":
		return h.Census(ctx, p)
	case "export":
		exported, err := h.Export(ctx, o.Owner)
		return json.RawMessage(exported), err
	case "import":
		owner, err := h.Import(ctx, o.Export, o.Owner)
		return fields{"owner": owner}, err
	case "why":
		explained, err := h.Why(ctx, o.Owner, o.Limit, o.Before)
		return fields{"events": explained}, err
	case "repair":
		sequence, err := h.Repair(ctx, o.Owner, o.Repair)
		return fields{"sequence": sequence}, err
	case "erase":
		return fields{}, h.Erase(ctx, o.Owner)
	}
	return nil, &invoker.QueryError{Code: "unknown_verb", Message: fmt.Sprintf("unknown admin request %.64q", verb)}
}

// readSave returns a piece of a save, which is empty past its end.
func (h *Host) readSave(name string, offset int64) ([]byte, error) {
	file, err := h.store.OpenSave(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	chunk := make([]byte, chunkBytes)
	n, err := file.ReadAt(chunk, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return chunk[:n], err
}
