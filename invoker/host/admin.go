package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
)

// progressInterval is also how often an asker can tell that long work is alive.
const progressInterval = 250 * time.Millisecond

// An order is the body of an admin request. Each verb reads the fields that it needs.
type order struct {
	Name   string          `json:"name"`
	Owner  events.Owner    `json:"owner"`
	Export json.RawMessage `json:"export,omitzero"`
	Offset int64           `json:"offset"`
	Limit  int             `json:"limit"`
	Before string          `json:"before"`
	Repair invoker.Repair  `json:"repair,omitzero"`
	// Progress asks for {"progress":{"stage","done"}} on the reply subject, ahead of the answer.
	Progress bool `json:"progress"`
}

// subject returns the owner that an order is about, if any.
func (o order) subject() events.Owner {
	return cmp.Or(o.Owner, events.Owner(gjson.GetBytes(o.Export, "owner").Str))
}

// answersOrder picks the one process that answers an admin request: the holder of the owner
// that it is about, or else of the first partition. All tell the status, since it matters
// most when one is missing.
func (h *Host) answersOrder(msg *nats.Msg) bool {
	if h.member == nil || msg.Subject == h.cfg.World.AdminSubject("status") {
		return true
	}
	var o order
	if json.Unmarshal(msg.Data, &o) == nil && o.subject() != "" {
		return h.local(h.home(o.subject())) != nil
	}
	return h.local(coordinator) != nil
}

func (h *Host) admin(ctx context.Context, msg *nats.Msg) ([]byte, error) {
	return takeOrder(msg, func(o order, progress Progress) (any, error) {
		return h.obey(ctx, strings.TrimPrefix(msg.Subject, h.cfg.World.AdminSubject("")), o, progress)
	})
}

// takeOrder reads a request, keeps its asker posted, and returns the answer as JSON.
func takeOrder(msg *nats.Msg, obey func(order, Progress) (any, error)) ([]byte, error) {
	var o order
	if len(msg.Data) > 0 {
		if err := json.Unmarshal(msg.Data, &o); err != nil {
			return nil, &invoker.QueryError{Code: "bad_request", Message: "read request: " + err.Error()}
		}
	}
	var progress Progress
	if o.Progress {
		var stop func()
		progress, stop = keepPosted(msg)
		defer stop()
	}
	answer, err := obey(o, progress)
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
		saves, err := h.Saves(ctx)
		return fields{"saves": saves}, err
	case "save.read":
		data, err := h.readSave(ctx, o.Name, o.Offset)
		return fields{"data": data}, err
	case "save.delete":
		return fields{}, h.DeleteSave(ctx, o.Name)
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
