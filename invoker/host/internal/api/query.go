package api

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/throughline-engine/throughline/events"
)

func (b *backend) getQuery(w http.ResponseWriter, r *http.Request) error {
	given, err := parameters(r, "args")
	if err != nil {
		return err
	}
	owner, what := events.Owner(r.PathValue("owner")), r.PathValue("query")
	if err := owner.Validate(); err != nil {
		return badOwner(err)
	}
	if err := events.ValidateName(what); err != nil {
		return refuse(http.StatusNotFound, "unknown_query", "%v", err)
	}
	args, err := parseArguments(events.Body(given.Get("args")))
	if err != nil {
		return refuse(http.StatusBadRequest, "bad_arguments", "args: %v", err)
	}
	release, err := b.reserve(int64(len(r.URL.RawQuery)))
	if err != nil {
		return err
	}
	defer release()
	var text json.RawMessage
	denied := b.watchDenials()
	if err := b.client.QueryWith(r.Context(), owner, what, args, &text); err != nil {
		return cmp.Or(denied(), err)
	}
	return answer(w, http.StatusOK, text, newline)
}

func parseArguments(text events.Body) (events.Data, error) {
	if err := text.Validate(); err != nil {
		return nil, err
	}
	args := events.Data{}
	for name, value := range text.Value().Fields() {
		args[name] = value
	}
	_, err := args.Body() // The client would fail on the same, and that would pass for an outage.
	return args, err
}
