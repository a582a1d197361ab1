package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

const (
	maxWait             = time.Minute
	maxLimit, maxOwners = 1000, 1000
	// A poll counts as one more for each so many owners that it names, since each takes memory.
	ownersPerPoll = 50
)

var consumerName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func (b *backend) getCommands(w http.ResponseWriter, r *http.Request) error {
	given, err := parameters(r, "after", "owner", "wait", "limit", "consumer")
	if err != nil {
		return err
	}
	poll, err := parsePoll(given)
	if err != nil {
		return err
	}
	cost := int64(1 + len(poll.Owners)/ownersPerPoll)
	if !b.polls.TryAcquire(cost) {
		return unavailable("this process holds %d requests for commands, which is its limit", b.cfg.MaxPolls)
	}
	defer b.polls.Release(cost)
	// A write deadline that has passed cannot be relied on to move again.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(poll.Wait + writeWait))

	after := "oldest"
	if given.Has("after") {
		after = given.Get("after")
	}
	if poll.After, err = b.position(r.Context(), after); err != nil {
		return err
	}
	page, err := b.poller.Poll(r.Context(), poll)
	if after == "oldest" && errors.Is(err, client.ErrTrimmed) {
		return unavailable("the stream was trimmed during the request")
	} else if err != nil {
		return err
	}
	return answerPage(w, page)
}

// parsePoll reads all but the position.
func parsePoll(given url.Values) (poll client.Poll, err error) {
	if poll.Wait, err = time.ParseDuration(cmp.Or(given.Get("wait"), "0")); err != nil || poll.Wait < 0 || poll.Wait > maxWait {
		return poll, badRequest("wait is %.64q: want a time such as 25s, of %.0fs at most", given.Get("wait"), maxWait.Seconds())
	}
	if given.Has("limit") {
		if poll.Limit, err = strconv.Atoi(given.Get("limit")); err != nil || poll.Limit < 1 || poll.Limit > maxLimit {
			return poll, badRequest("limit is %.64q: want 1 to %d", given.Get("limit"), maxLimit)
		}
	}
	if poll.Hold = given.Get("consumer"); given.Has("consumer") && !consumerName.MatchString(poll.Hold) {
		return poll, badRequest("consumer is %.64q: want up to 64 letters, digits, - and _", poll.Hold)
	}
	if len(given["owner"]) > maxOwners {
		return poll, badRequest("a request may name %d owners at most", maxOwners)
	}
	for _, name := range given["owner"] {
		if err := events.Owner(name).Validate(); err != nil {
			return poll, badOwner(err)
		}
		poll.Owners = append(poll.Owners, events.Owner(name))
	}
	return poll, nil
}

func (b *backend) position(ctx context.Context, after string) (at client.Position, err error) {
	switch after {
	case "oldest":
		return b.poller.Oldest(ctx)
	case "latest":
		return b.poller.Latest(ctx)
	}
	if at.UnmarshalText([]byte(after)) != nil {
		return at, badRequest("after is %.80q: want a position, oldest or latest", after)
	}
	return at, nil
}

// answerPage adds a position to each command's own text, which it leaves as it is.
func answerPage(w http.ResponseWriter, page client.Page) error {
	parts := [][]byte{[]byte(`{"commands":[`)}
	for i, cmd := range page.Commands {
		fields, isObject := bytes.CutPrefix(cmd.JSON, []byte(`{"`))
		if !isObject || !json.Valid(cmd.JSON) {
			return refuse(http.StatusInternalServerError, "failed", "the message at position %s is not a command", cmd.Position)
		}
		if i > 0 {
			parts = append(parts, []byte(","))
		}
		parts = append(parts, fmt.Appendf(nil, `{"position":"%s","`, cmd.Position), fields)
	}
	return answer(w, http.StatusOK, append(parts, fmt.Appendf(nil, `],"position":"%s"}`, page.Position), newline)...)
}
