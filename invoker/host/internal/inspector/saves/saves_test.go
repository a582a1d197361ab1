package saves_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/census"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/saves"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web/webtest"
	"github.com/throughline-engine/throughline/persist"
)

type testWorld struct{}

func (testWorld) Saves(context.Context) ([]persist.Save, error) {
	return []persist.Save{{Name: webtest.Hostile}}, nil
}

func (testWorld) LatestCensus() census.Recent {
	return census.Recent{At: time.Now(), Census: admin.Census{Aside: []admin.Aside{{Owner: webtest.Hostile, Tree: webtest.Hostile, Reason: webtest.Hostile}}}}
}

func TestUsersTextStaysText(t *testing.T) {
	site := webtest.NewSite()
	saves.Mount(site, testWorld{})
	webtest.StaysText(t, site, "/saves")
	assert.Contains(t, webtest.Expect(t, site, http.StatusOK, webtest.Get("/saves")), `\u001b[2J\u009b\u202e`)
}
