package host_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func TestThePagesFindOwnersStrandedByAPatch(t *testing.T) {
	t.Parallel()
	load := quest.Count("load", "crate", 1)
	r := newRig(t)
	r.cfg.HTTP, r.cfg.Definitions = "127.0.0.1:0", []nodes.Definition{quest.New("cargo", load, quest.Count("sail", "wind", 1))}
	r.start()
	for i := range 2100 {
		_, err := r.js.PublishAsync(world.EventSubject(events.Owner(fmt.Sprint("player.", i)), "quest.accept"), []byte(`{"quest":"cargo"}`))
		require.NoError(t, err)
	}
	r.send("player.last", "quest.accept", `{"quest":"cargo"}`)
	r.send("player.last", "crate", "")
	r.settle()
	r.stop()
	r.cfg.Definitions = []nodes.Definition{quest.New("cargo", load, quest.Count("row", "stroke", 1))}
	r.start().settle()
	get := func(path string) string {
		status, page := r.fetch(http.MethodGet, path, "")
		require.Equal(t, http.StatusOK, status, page)
		return page
	}
	assert.Contains(t, get("/"), "Runs saved under earlier definitions: 2,101.")
	assert.NotContains(t, get("/"), "quest.rewards")
	assert.Contains(t, get("/funnel?name=cargo"), `sail</a> <span class="tag">removed</span>`)

	// One request tries only so many saves, and links to the rest.
	first := get("/owners?tree=cargo&status=set_aside")
	assert.NotContains(t, first, "player.last")
	further := regexp.MustCompile(`href="([^"]+)">Look further`).FindStringSubmatch(first)
	require.NotNil(t, further)
	assert.Regexp(t, `player\.last.*which is no longer a node`, get(html.UnescapeString(further[1])))

	r.send("player.last", "wind", "")
	r.settle()
	assert.Contains(t, get("/"), ">1 set aside</a>")

	for path, cause := range map[string]string{
		"/owners":                         "name the tree",
		"/owners?tree=carg":               "no definition or save has a tree",
		"/owners?tree=cargo&after=x":      "not the cursor",
		"/owners?tree=cargo&waited=-1h":   "want zero or more",
		"/funnel":                         "name the quest",
		"/funnel?name=cargo&from=someday": "not a day",
		"/funnel?name=cargo&version=x":    "not the number of a version",
		"/players?q=%ff":                  "is UTF-8",
	} {
		status, page := r.fetch(http.MethodGet, path, "")
		assert.Equal(t, http.StatusBadRequest, status, path)
		assert.Contains(t, page, cause, path)
	}
}

func TestABulkRepairPaysEachOwnerWhatItsDryRunSaidOrNothing(t *testing.T) {
	t.Parallel()
	wage := nodes.StateVar("wage", 20).GameSet()
	r := newRig(t)
	r.cfg.HTTP, r.cfg.Partitions = "127.0.0.1:0", 2
	r.cfg.Definitions = []nodes.Definition{wage, quest.New("a", nodes.Await("feed", "fed"), quest.Reward("pay", events.Data{"gold": wage}))}
	r.start()
	for _, owner := range []events.Owner{"player.1", "player.2", "player.3"} {
		r.send(owner, "quest.accept", `{"quest":"a"}`)
	}
	r.settle()
	post := func(path string, form url.Values) (next *url.URL) {
		answer, err := http.PostForm("http://"+r.host.HTTPAddr()+path, form) //nolint:noctx // the host bounds it
		require.NoError(t, err)
		require.NoError(t, answer.Body.Close())
		require.Equal(t, http.StatusAccepted, answer.StatusCode)
		next, _ = url.Parse(answer.Header.Get("Location"))
		return next
	}
	await := func(job *url.URL, stage string) (made string) {
		require.Eventually(t, func() bool {
			_, page := r.fetch(http.MethodGet, job.String(), "")
			_, made, _ = strings.Cut(html.UnescapeString(page), `id="made"`)
			return strings.Contains(page, `data-stage="`+stage)
		}, patience, 5*time.Millisecond)
		return made
	}
	repair := func(meanwhile func()) (made string) {
		job := post("/bulk", url.Values{"tree": {"a"}, "action": {"complete-paid"}, "reason": {"incident 17"}})
		await(job, "awaiting confirmation")
		meanwhile()
		post("/bulk/confirm", job.Query())
		return await(job, "done")
	}
	made := repair(func() {
		r.send("player.2", events.StateSet, `{"wage":900}`)
		r.settle()
	})
	assert.Contains(t, made, `2 × <code>{"gold":20}`)
	assert.Contains(t, made, "what this would pay has changed for player.2")
	assert.NotContains(t, made, `{"gold":900}`)

	made = repair(func() {})
	assert.Contains(t, made, `1 × <code>{"gold":900}`)
	assert.NotContains(t, made, `{"gold":20}`)
}
