package zones_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web/webtest"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/zones"
	"github.com/throughline-engine/throughline/npcai"
)

// A testWorld has hostile text wherever a game can put any.
type testWorld struct{ down error }

const listed = `{"id":X,"brain":X,"state":X,"target":X,"claimed_by":X,"squad":X,"activity":X,"threat":[{"id":X}]}`

func (w testWorld) Ask(_ context.Context, _ events.Owner, query string, _, answer any) error {
	if w.down != nil {
		return w.down
	}
	text := map[string]string{
		npcai.StatusQuery: `{"npcs":2,"brains":{X:2}}`,
		npcai.PageQuery:   `{"npcs":[` + listed + `],"unlisted":1}`,
		npcai.MapQuery:    `{"marks":[{"id":X,"state":X,"target":X}]}`,
		npcai.WhyQuery: `{"npc":` + listed + `,"style":X,"idle":X,"body":{"do":X},"head":{"do":X},"earlier":1,"decisions":[{"brain":"other",` +
			`"kind":X,"choice":X,"repeats":1,"reason":X,"file":X,"event":X,"source":X,"scores":[{"name":X}],"threats":[{"id":X}],"intent":{"do":X}}]}`,
	}[query]
	return json.Unmarshal([]byte(strings.ReplaceAll(text, "X", events.String(webtest.Hostile).String())), answer)
}

func (w testWorld) List(context.Context, commands.ZonesRequest) (commands.ZonePage, error) {
	return commands.ZonePage{Zones: []commands.Zone{{Name: "zone." + webtest.Markup}}, More: 1}, w.down
}

func (w testWorld) Brains(context.Context) ([]commands.BrainUse, error) {
	return []commands.BrainUse{{Name: "wolf", Style: "threat"}}, w.down
}

func (w testWorld) site() *web.Site {
	site := webtest.NewSite()
	zones.Mount(site, w)
	return site
}

func TestUsersTextStaysText(t *testing.T) {
	for _, page := range []string{"/zones", "/zones?brain=wolf", "/zone?name=zone.1", "/zone?name=zone.1&npc=a"} {
		webtest.StaysText(t, testWorld{}.site(), page)
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	w := testWorld{down: errors.New("no connection")}
	assert.Contains(t, webtest.Expect(t, w.site(), http.StatusServiceUnavailable, webtest.Get("/zones")), "list zones: no connection")
	assert.Contains(t, webtest.Expect(t, w.site(), http.StatusServiceUnavailable, webtest.Get("/zone?name=zone.1")), "read zone.1: no connection")
	assert.Contains(t, webtest.Expect(t, testWorld{}.site(), http.StatusBadRequest, webtest.Get("/zone?name=zone.1&area=north")), "is not four numbers")
	assert.Contains(t, webtest.Expect(t, testWorld{}.site(), http.StatusNotFound, webtest.Get("/zone?name=player.1")), "player.1 is not a zone")

	table, err := zones.BrainsTable(t.Context(), w)
	require.NoError(t, err)
	assert.Contains(t, table, "could not be counted: no connection")
	assert.Contains(t, table, ">wolf</a>")
}

func TestAGameWithNoBrainsHasEmptyZones(t *testing.T) {
	w := testWorld{down: &invoker.QueryError{Code: "unknown_query"}}
	assert.Contains(t, webtest.Expect(t, w.site(), http.StatusOK, webtest.Get("/zone?name=zone.1")), "has no NPCs")
}
