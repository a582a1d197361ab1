package definition_test

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/census"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/definition"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web/webtest"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
)

type testWorld struct {
	outlines []invoker.Outline
	census   census.Recent
}

func (w *testWorld) Outlines() []invoker.Outline { return w.outlines }
func (w *testWorld) LatestCensus() census.Recent { return w.census }

func TestATreeCountsAllVersionsAtEachNode(t *testing.T) {
	inv, err := world.New([]nodes.Definition{nodes.Tree("hunt", nodes.Await("first", "kill"), nodes.Await("second", "talk"))}, world.Config{})
	require.NoError(t, err)
	w, site := &testWorld{outlines: inv.Env.Catalog.Outlines()}, webtest.NewSite()
	definition.Mount(site, w)
	webtest.StaysText(t, site, "/tree?name="+url.QueryEscape(webtest.Hostile))
	assert.Contains(t, webtest.Expect(t, site, http.StatusOK, webtest.Get("/tree?name=hunt")), "not ready yet")
	w.census = census.Recent{At: time.Now(), Census: admin.Census{Crowds: []admin.Crowd{
		{Tree: "hunt", Version: 1, Node: "second", Runs: 1000}, {Tree: "hunt", Version: 2, Node: "second", Runs: 234}, {Tree: "other", Node: "second", Runs: 5},
	}}}
	assert.Contains(t, webtest.Expect(t, site, http.StatusOK, webtest.Get("/tree?name=hunt")), `second</b><span class="runs">1,234<`)
}
