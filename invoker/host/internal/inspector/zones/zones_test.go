package zones_test

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web/webtest"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/zones"
)

type testWorld struct {
	npcs string
	down error
}

func (w testWorld) Query(context.Context, events.Owner, string) ([]byte, error) {
	return []byte(w.npcs), w.down
}

func (w testWorld) Zones(context.Context) ([]events.Owner, error) {
	return []events.Owner{"zone." + webtest.Markup}, w.down
}

func (w testWorld) site() *web.Site {
	site := webtest.NewSite()
	zones.Mount(site, w)
	return site
}

func TestUsersTextStaysText(t *testing.T) {
	w := testWorld{npcs: strings.ReplaceAll(`{"npcs":[{"id":X,"state":X,"target":X,"claimed_by":X,"threat":[{"id":X}]}]}`, "X", events.String(webtest.Hostile).String())}
	webtest.StaysText(t, w.site(), "/zones")
	webtest.StaysText(t, w.site(), "/zone?name=zone.1")
}

func TestErrorsNameTheirCause(t *testing.T) {
	w := testWorld{down: errors.New("no connection")}
	assert.Contains(t, webtest.Expect(t, w.site(), http.StatusServiceUnavailable, webtest.Get("/zones")), "list zones: no connection")
}

func TestCaptionsAreNotWrittenOverEachOther(t *testing.T) {
	w := testWorld{npcs: `{"npcs":[{"id":"a","pos":[0,0,0]},{"id":"b","pos":[1,1,0]},{"id":"c","pos":[500,0,0]}]}`}
	page := webtest.Expect(t, w.site(), http.StatusOK, webtest.Get("/zone?name=zone.1"))
	assert.Equal(t, []string{`"name">a`, `"name">c`}, regexp.MustCompile(`"name">\w`).FindAllString(page, -1))
	assert.Contains(t, page, "<title>b: ")
}
