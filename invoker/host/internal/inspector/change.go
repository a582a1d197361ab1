package inspector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
)

// maxForm has room for the largest event with every byte percent-encoded.
const maxForm = 1 << 20

// change serves a form that is posted for the owner in the query, and answers in a line of text.
func change(apply func(context.Context, events.Owner, *http.Request) (uint64, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(2 * requestWait)) // Not every writer has a deadline.
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		if err := r.ParseForm(); err != nil {
			answer(w, http.StatusBadRequest, "text/plain", fmt.Sprintf("read form: %v\n", err))
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), requestWait)
		defer cancel()
		var sequence uint64
		owner, err := parseOwner(r.URL.Query().Get("owner"))
		if err == nil {
			sequence, err = apply(ctx, owner, r)
		}
		// It is in the stream all the same, and an operator told of a failure would send it again.
		if sequence != 0 && errors.Is(err, context.DeadlineExceeded) {
			answer(w, http.StatusAccepted, "text/plain", fmt.Sprintf("Queued as event %d, behind others. Do not send it again.\n", sequence))
			return
		}
		if err != nil {
			answer(w, statusOf(err), "text/plain", err.Error()+"\n")
			return
		}
		answer(w, http.StatusAccepted, "text/plain", fmt.Sprintf("Sent as event %d\n", sequence))
	}
}

// send takes an event's name and data, or a variable and the value for state.set.
// With the field "broadcast", the event goes to every owner that listens.
func (in *inspector) send(ctx context.Context, owner events.Owner, r *http.Request) (uint64, error) {
	e := events.Event{Owner: owner, Name: field(r, "name"), Data: events.Body(field(r, "data"))}
	if field(r, "broadcast") != "" {
		e.Owner, e.Broadcast = "", true
	}
	if variable := field(r, "variable"); variable != "" {
		value, err := parseValue(field(r, "value"))
		if err == nil {
			e.Data, err = events.Data{variable: value}.Body()
		}
		if err != nil {
			return 0, badRequest(err)
		}
	}
	if err := errors.Join(events.ValidateName(e.Name), e.Data.Validate()); err != nil {
		return 0, badRequest(err)
	}
	return in.world.Send(ctx, e)
}

func (in *inspector) repair(ctx context.Context, owner events.Owner, r *http.Request) (uint64, error) {
	place, err := url.ParseQuery(field(r, "place"))
	if err != nil {
		return 0, badRequest(fmt.Errorf("read place: %w", err))
	}
	repair := invoker.Repair{
		Action: field(r, "action"), Tree: place.Get("tree"), Node: place.Get("node"),
		PayAgain: field(r, "pay_again") != "",
		Variable: field(r, "variable"), Reason: field(r, "reason"), By: "inspector at " + r.RemoteAddr,
	}
	if user, _, _ := r.BasicAuth(); user != "" {
		repair.By = user + ", " + repair.By
	}
	if repair.Action == "set" && field(r, "value") == "" {
		return 0, badRequest(errors.New("give a value, or null to unset the variable"))
	}
	if repair.Value, err = parseValue(field(r, "value")); err != nil {
		return 0, badRequest(err)
	}
	return in.world.Repair(ctx, owner, repair)
}

func field(r *http.Request, name string) string { return strings.TrimSpace(r.PostForm.Get(name)) }

func parseValue(text string) (v events.Value, err error) {
	if text == "" {
		return v, nil
	}
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		return v, fmt.Errorf(`read value: want JSON, such as 5, true or "text": %w`, err)
	}
	return v, nil
}
