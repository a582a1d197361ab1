package owner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

// A form's field whose name has one of these prefixes holds JSON for a field of the event's data,
// or for a param of what it starts.
const (
	fieldInput = "field."
	paramInput = "param."
)

func askToBroadcast(r *web.Request) (*web.Question, error) {
	e, err := eventOf(r)
	if err != nil || !e.Broadcast {
		return nil, err
	}
	return &web.Question{
		Title: "Broadcast " + e.Name + " to every owner?", Text: "It reaches all who listen for it, and what it earns them is really paid.",
		Warning: cannotBeUndone, Verb: "Broadcast",
	}, nil
}

// send publishes an event. For a page it waits to say what came of it, but a program is told only that it is stored.
func (s section) send(r *web.Request) (web.Answer, error) {
	e, err := eventOf(r)
	if err != nil {
		return web.Answer{}, err
	}
	sequence, err := s.Game.Send(r.Context(), e)
	if err != nil || e.Broadcast || r.Header.Get(web.AskHeader) == "" {
		return web.Sent(sequence, err)
	}
	outcome, err := s.Support.Outcome(r.Context(), e.Owner, sequence)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return web.Sent(sequence, err)
	case err != nil: // It is in the stream, so this is no failure to send it.
		return web.Answer{Text: fmt.Sprintf("Sent as event %d, but what came of it is not known: %v. Do not send it again.", sequence, err)}, nil
	}
	var sentences []string
	for _, reason := range outcome.Summary() {
		if reason.Gist != "handled" {
			sentences = append(sentences, reason.Text)
		}
	}
	told := strings.Join(append([]string{fmt.Sprintf("Sent as event %d.", sequence)}, sentences...), " ")
	if commands.Refusal(outcome) != "" {
		return web.Answer{}, web.Refused(errors.New(told))
	}
	if len(sentences) == 0 {
		return web.Sent(sequence, nil)
	}
	return web.Answer{Text: web.Clip(told)}, nil
}

// eventOf takes an event's name and data, or a variable and the value for state.set.
// With the field "broadcast", the event goes to every owner that listens.
func eventOf(r *web.Request) (e events.Event, err error) {
	e.Name, e.Data, e.Broadcast = r.Field("name"), events.Body(r.Field("data")), r.Field("broadcast") != ""
	if e.Owner, err = r.Owner("owner"); err != nil {
		return e, err
	}
	if e.Broadcast {
		e.Owner = ""
	}
	if variable := r.Field("variable"); variable != "" {
		value, err := parseValue("value", r.Field("value"))
		if err == nil {
			e.Data, err = events.Data{variable: value}.Body()
		}
		if err != nil {
			return e, web.BadRequest(err)
		}
	}
	if err := errors.Join(events.ValidateName(e.Name), e.Data.Validate()); err != nil {
		return e, web.BadRequest(err)
	}
	if e.Data, err = replaceSamples(r, e.Data); err != nil {
		return e, web.BadRequest(err)
	}
	return e, nil
}

// replaceSamples returns the data just as it was typed, unless the form has values to put in it.
func replaceSamples(r *web.Request, body events.Body) (events.Body, error) {
	fields, fieldsErr := typedValues(r, fieldInput)
	params, paramsErr := typedValues(r, paramInput)
	if err := errors.Join(fieldsErr, paramsErr); err != nil || fields.Len()+params.Len() == 0 {
		return body, err
	}
	data := body.Value()
	for name, value := range fields.Fields() {
		data = data.With(name, value)
	}
	for name, value := range params.Fields() {
		data = data.With("params", data.Get("params").With(name, value))
	}
	body = events.Body(data.String())
	return body, body.Validate()
}

// typedValues returns an object of the form's fields that have a prefix and are not blank, or nil if there are none.
func typedValues(r *web.Request, prefix string) (events.Value, error) {
	values := map[string]events.Value{}
	for input := range r.PostForm {
		if name, has := strings.CutPrefix(input, prefix); has && r.Field(input) != "" {
			value, err := parseValue(name, r.Field(input))
			if err != nil {
				return events.Value{}, err
			}
			values[name] = value
		}
	}
	if len(values) == 0 {
		return events.Value{}, nil
	}
	return events.Map(values), nil
}

func parseValue(name, text string) (v events.Value, err error) {
	if text == "" {
		return v, nil
	}
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		return v, fmt.Errorf(`read %.64s: want JSON, such as 5, true or "text": %w`, name, err)
	}
	return v, nil
}

func ownerAddress(owner events.Owner) string { return "/owner?name=" + url.QueryEscape(string(owner)) }
