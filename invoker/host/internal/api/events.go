package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

const maxBatchEvents, maxBatchBytes = 1000, 4 << 20

func (b *backend) postEvents(w http.ResponseWriter, r *http.Request) error {
	body, release, err := b.readBody(w, r, maxBatchBytes)
	if err != nil {
		return err
	}
	defer release()
	batch, err := parseBatch(body)
	if err != nil {
		return err
	}
	receipts, err := b.client.PublishBatch(r.Context(), batch)
	if err != nil {
		return err
	}
	return answerJSON(w, http.StatusOK, map[string][]client.Receipt{"results": receipts})
}

// parseBatch checks the shape of each event, and leaves its values for the client to check. It reads with
// gjson, which copies nothing and keeps bytes that are not UTF-8 for that check to find.
func parseBatch(body []byte) (batch []events.Event, err error) {
	if !json.Valid(body) { // This check has a limit on depth, which gjson's lacks.
		return nil, badRequest("the body is not JSON: %v", json.Unmarshal(body, new(struct{})))
	}
	// Passed over, an owner beside the list would make broadcasts, and a second list would be lost.
	var list gjson.Result
	fields := 0
	gjson.ParseBytes(body).ForEach(func(key, value gjson.Result) bool {
		if fields++; key.Str == "events" {
			list = value
		}
		return fields == 1
	})
	if fields != 1 || !list.IsArray() {
		return nil, badRequest(`want a body with the one field events, such as {"events":[{"id":"1","owner":"player.42","name":"kill"}]}`)
	}
	list.ForEach(func(_, item gjson.Result) bool {
		e, fault := parseEvent(item)
		switch {
		case len(batch) == maxBatchEvents:
			err = tooLarge("a batch may have %d events at most", maxBatchEvents)
		case fault != nil:
			err = &client.BatchError{Index: len(batch), Err: fault}
		}
		batch = append(batch, e)
		return err == nil
	})
	return batch, err
}

func parseEvent(item gjson.Result) (e events.Event, err error) {
	if !item.IsObject() {
		return e, errors.New("it is not an object")
	}
	e.Broadcast = true
	item.ForEach(func(key, value gjson.Result) bool {
		switch name := key.Str; {
		case name != "id" && name != "owner" && name != "name" && name != "data":
			// Passed over, a misspelt owner would make a broadcast.
			err = fmt.Errorf("unknown field %.64q: want id, owner, name and data", name)
		case value.Type == gjson.Null:
		case name == "data":
			e.Data = events.Body(value.Raw)
		case value.Type != gjson.String:
			err = fmt.Errorf("%s is not a string", name)
		case strings.ContainsRune(value.Str, utf8.RuneError):
			// Any half of a surrogate pair decodes to this, which would make two ids or two owners one.
			err = fmt.Errorf("%s %.64q is not UTF-8", name, value.Str)
		case name == "id":
			e.ID = value.Str
		case name == "name":
			e.Name = value.Str
		default:
			e.Owner, e.Broadcast = events.Owner(value.Str), false
		}
		return err == nil
	})
	if err == nil && e.ID == "" {
		err = errors.New("it has no id, which is what makes a retry safe")
	}
	return e, err
}
