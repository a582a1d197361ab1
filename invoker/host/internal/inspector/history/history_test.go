package history

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web/webtest"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// A fakeWorld has one timeline, newest first, whatever the source.
type fakeWorld struct {
	entries []commands.Entry
	reach   streams.Reach
	saved   commands.SavedRewards
	err     error
}

func (w fakeWorld) Timeline(_ context.Context, q commands.TimelineRequest) (commands.Timeline, error) {
	t := commands.Timeline{Events: w.reach, Commands: w.reach}
	for i := int(q.From.Event); i < len(w.entries) && !t.More; i++ {
		if t.More = len(t.Entries) == q.Limit; !t.More {
			e := w.entries[i]
			e.Rest = commands.Position{Event: uint64(i + 1), Command: 1}
			t.Entries = append(t.Entries, e)
		}
	}
	return t, w.err
}

func (w fakeWorld) SavedRewards(context.Context, events.Owner) (commands.SavedRewards, error) {
	return w.saved, nil
}

func (w fakeWorld) site() http.Handler {
	site := webtest.NewSite()
	Mount(site, w)
	return site
}

func (w fakeWorld) get(t *testing.T, target string) string {
	return webtest.Expect(t, w.site(), http.StatusOK, webtest.Get(target))
}

func event(sequence int, name, data, gist string) commands.Entry {
	return commands.Entry{Event: &admin.Explanation{
		Sequence: uint64(sequence), At: time.Unix(int64(sequence), 0), Name: name, Data: data, Reasons: []admin.Reason{{Gist: gist, Text: data}},
	}}
}

func command(name, key, data string) commands.Entry {
	return commands.Entry{Command: &commands.SentCommand{ID: name, Name: name, Key: key, Data: data}}
}

var (
	rowKey      = regexp.MustCompile(`data-key="(event|command)-([^"]+)"`)
	earlierLink = regexp.MustCompile(`id="earlier"[^>]* href="([^"#]+)`)
)

func keysIn(page string) (keys []string) {
	for _, match := range rowKey.FindAllStringSubmatch(page, -1) {
		keys = append(keys, match[2])
	}
	return keys
}

func TestAFilterPagesThroughEveryMatch(t *testing.T) {
	var w fakeWorld
	var want []string
	for i := 700; i > 0; i-- {
		name := "noise"
		if i > 670 || i < 3 {
			name, want = "Kill", append(want, fmt.Sprint(i))
		}
		w.entries = append(w.entries, event(i, name, "", "unheard"))
	}
	var got []string
	var pages string
	for next := []string{"", "/history?name=player.1&q=kill+UNHEARD"}; next != nil; {
		page := w.get(t, html.UnescapeString(next[1]))
		got, pages, next = append(got, keysIn(page)...), pages+page, earlierLink.FindStringSubmatch(page)
	}
	assert.Equal(t, want, got)
	assert.Equal(t, 3, strings.Count(pages, "Searched back to"))
	assert.Equal(t, 1, strings.Count(pages, "That is all"))
}

func TestRowsAreSortedIntoKinds(t *testing.T) {
	repeat := event(6, "kill", "", "counted")
	repeat.Event.SameIDAs, repeat.Event.Meant = 2, &admin.Meant{Gist: "early"}
	w := fakeWorld{entries: []commands.Entry{
		repeat,
		command("repair.applied", "", `{"sequence":5,"was":20}`),
		event(5, backend.Repair, `{"action":"set","variable":"gold","value":50,"by":"ann","reason":"lost"}`, "handled"),
		command("quest.refused", "", `{}`),
		event(4, "quest.accept", "{}", "refused"),
		command("quest.progress", "", `{"quest":"rats","objective":"kills","count":2,"target":5}`),
		event(3, "talk", "", "finished"),
		command("event.rejected", "", `{"sequence":1}`),
	}}
	for show, want := range map[string][]string{
		"":        {"6", "5", "4", "quest.progress", "3", "event.rejected"},
		"repeats": {"6"},
		"steps":   {"quest.progress", "3"},
	} {
		assert.Equal(t, want, keysIn(w.get(t, "/history?name=player.1&show="+show)), show)
	}
	page := w.get(t, "/history?name=player.1")
	onlyEvents := fakeWorld{entries: slices.DeleteFunc(w.entries, func(e commands.Entry) bool { return e.Event == nil })}
	assert.Equal(t, []string{"6", "4"}, keysIn(onlyEvents.get(t, "/history?name=player.1&show=uncounted")))
	for _, text := range []string{"set gold from 20 to 50", "“lost” by ann", "rats/kills is at 2 of 5"} {
		assert.Contains(t, page, text)
	}
}

func TestPaidSaysHowFarBackItReaches(t *testing.T) {
	since := time.Date(2026, 3, 1, 17, 30, 0, 0, time.UTC)
	for want, reach := range map[string]streams.Reach{
		"The stream has dropped nothing":                 {Since: since},
		"reaches back to <b>2026-03-01 17:30:00 UTC</b>": {Since: since, Trimmed: true},
		"has dropped all its commands":                   {Trimmed: true},
	} {
		assert.Contains(t, fakeWorld{reach: reach}.get(t, "/paid?name=player.1"), want)
	}
}

func TestAnOfferIsListedOnceAndNotAsPaid(t *testing.T) {
	offer := command(events.RewardGrant, "player.1/q/pay/1", `{"gold":5}`)
	w := fakeWorld{entries: []commands.Entry{offer, offer}}
	w.saved.Pending = []quest.PendingReward{{Key: offer.Command.Key, Refused: true}}
	page := w.get(t, "/paid?name=player.1")
	assert.Equal(t, 1, strings.Count(page, "gold 5"))
	for _, text := range []string{"not confirmed", "sent 2 times", "The game refused it"} {
		assert.Contains(t, page, text)
	}
}

func TestPaidListsWhatTheSaveRecords(t *testing.T) {
	var w fakeWorld
	w.saved.Paid = []exec.SavedReward{{Tree: "errand", Node: "prize", Times: 2, Grants: []exec.Grant{
		{Fixed: events.Body(`{"item":"ring"}`).Value()}, {Computed: []string{"gold"}},
	}}}
	page := w.get(t, "/paid?name=player.1")
	for _, text := range []string{"item ring, or gold (varies)", "errand/prize", "Paid 2 times"} {
		assert.Contains(t, page, text)
	}
}

func TestBadAddressesAndFailuresAreExplained(t *testing.T) {
	var w fakeWorld
	assert.Contains(t, w.get(t, "/history?name=player.1&show=all"), "there is no filter")
	assert.Contains(t, w.get(t, "/history?name=player.1&from=x"), "no place in a timeline")
	for _, target := range []string{"/history?name=nobody", "/paid?name=player.*", "/paid?name=player.1&from=-1"} {
		webtest.Expect(t, w.site(), http.StatusBadRequest, webtest.Get(target))
	}
	w.err = errors.New("no streams")
	page := w.get(t, "/paid?name=player.1")
	require.Contains(t, page, "no streams")
	assert.NotContains(t, page, "No reward was sent")
	assert.NotContains(t, w.get(t, "/history?name=player.1"), "That is all")
}

func TestUsersTextStaysText(t *testing.T) {
	const text = webtest.Hostile
	reward := command(events.RewardGrant, text, text)
	webtest.StaysText(t, fakeWorld{entries: []commands.Entry{event(1, text, text, text), reward}}.site(), "/history?name=player.1")
	webtest.StaysText(t, fakeWorld{entries: []commands.Entry{reward}}.site(), "/paid?name=player.1")
}
