package owner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

// change returns a form that is posted for the owner in the query.
func change(apply func(context.Context, events.Owner, *web.Request) (uint64, error)) web.Form {
	return web.Form{Do: func(r *web.Request) (web.Answer, error) {
		owner, err := r.Owner("owner")
		if err != nil {
			return web.Answer{}, err
		}
		return web.Sent(apply(r.Context(), owner, r))
	}}
}

// send takes an event's name and data, or a variable and the value for state.set.
// With the field "broadcast", the event goes to every owner that listens.
func (s section) send(ctx context.Context, owner events.Owner, r *web.Request) (uint64, error) {
	e := events.Event{Owner: owner, Name: r.Field("name"), Data: events.Body(r.Field("data"))}
	if r.Field("broadcast") != "" {
		e.Owner, e.Broadcast = "", true
	}
	if variable := r.Field("variable"); variable != "" {
		value, err := parseValue(r.Field("value"))
		if err == nil {
			e.Data, err = events.Data{variable: value}.Body()
		}
		if err != nil {
			return 0, web.BadRequest(err)
		}
	}
	if err := errors.Join(events.ValidateName(e.Name), e.Data.Validate()); err != nil {
		return 0, web.BadRequest(err)
	}
	return s.world.Send(ctx, e)
}

func (s section) repair(ctx context.Context, owner events.Owner, r *web.Request) (uint64, error) {
	place, err := url.ParseQuery(r.Field("place"))
	if err != nil {
		return 0, web.BadRequest(fmt.Errorf("read place: %w", err))
	}
	repair := invoker.Repair{
		Action: r.Field("action"), Tree: place.Get("tree"), Node: place.Get("node"),
		PayAgain: r.Field("pay_again") != "",
		Variable: r.Field("variable"), Reason: r.Field("reason"), By: r.Author(),
	}
	if repair.Action == "set" && r.Field("value") == "" {
		return 0, web.BadRequest(errors.New("give a value, or null to unset the variable"))
	}
	if repair.Value, err = parseValue(r.Field("value")); err != nil {
		return 0, web.BadRequest(err)
	}
	return s.world.Repair(ctx, owner, repair)
}

func parseValue(text string) (v events.Value, err error) {
	if text == "" {
		return v, nil
	}
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		return v, fmt.Errorf(`read value: want JSON, such as 5, true or "text": %w`, err)
	}
	return v, nil
}
