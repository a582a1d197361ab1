package host_test

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"testing"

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
