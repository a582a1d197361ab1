package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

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
		sometimes := rate.Sometimes{Interval: progressInterval}
		p = func(stage string, done int) {
			sometimes.Do(func() { _ = msg.Respond(fmt.Appendf(nil, `{"progress":{"stage":%q,"done":%d}}`, stage, done)) })
		}
	}
	verb := strings.TrimPrefix(msg.Subject, h.cfg.World.AdminSubject(""))
	answer, err := h.obey(ctx, verb, o, p)
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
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
