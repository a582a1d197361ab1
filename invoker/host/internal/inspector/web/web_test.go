package web_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web/webtest"
	"github.com/throughline-engine/throughline/persist"
)

func TestAPageLoadsTheBundlesThatItUses(t *testing.T) {
	used := &web.Bundle{Name: "used", Files: fstest.MapFS{"part.html": {Data: []byte(`<b>{{.}}</b>`)}, "used.js": {}}}
	own := &web.Bundle{Name: "own", Uses: []*web.Bundle{used}, Files: fstest.MapFS{"page.html": {Data: []byte(`{{template "part.html" .}}`)}}}
	site, views := webtest.NewSite(), 0
	site.Page("/page", web.Page{Bundle: own, Template: "page.html", Tab: web.Zones, View: func(*web.Request) (any, error) {
		views++
		return webtest.Hostile, nil
	}})
	webtest.StaysText(t, site, "/page")
	r := webtest.Get("/page")
	r.Header.Set("Inspector-Frame-Only", "yes")
	page := webtest.Expect(t, site, http.StatusOK, r)
	assert.Equal(t, 1, views, "the frame alone needs no view")
	assert.Contains(t, page, `aria-current="page">Zones`)
	assert.Contains(t, page, `src="/assets/used/used.js"`)
	webtest.Expect(t, site, http.StatusOK, webtest.Get("/assets/used/used.js"))
	webtest.Expect(t, site, http.StatusNotFound, webtest.Get("/assets/used/part.html"))
}

func TestAFormIsDoneOnlyOnceItIsConfirmed(t *testing.T) {
	site, done := webtest.NewSite(), 0
	site.Form("/erase", web.Form{
		Ask: func(*web.Request) (*web.Question, error) { return &web.Question{Effects: []string{"a\u202e"}}, nil },
		Do: func(*web.Request) (web.Answer, error) {
			done++
			return web.Answer{Goto: "/next"}, nil
		},
	})
	assert.Equal(t, []string{`a\u202e`}, webtest.Ask(t, site, "/erase", nil).Effects)
	scriptless := webtest.Post("/erase", nil)
	scriptless.Header.Set("Sec-Fetch-Mode", "navigate")
	assert.Contains(t, webtest.Expect(t, site, http.StatusBadRequest, scriptless), "needs a confirmation")
	assert.Zero(t, done)
	assert.Equal(t, "/next", webtest.Serve(site, webtest.Post("/erase", nil)).Header().Get("Location"))
	assert.Equal(t, 1, done)
}

func TestAReadOnlySiteTakesOnlyHarmlessForms(t *testing.T) {
	site := webtest.NewSite()
	site.ReadOnly = true
	nothing := func(*web.Request) (web.Answer, error) { return web.Answer{}, nil }
	site.Form("/change", web.Form{Do: nothing})
	site.Form("/try", web.Form{Do: nothing, Harmless: true})
	assert.Contains(t, webtest.Expect(t, site, http.StatusForbidden, webtest.Post("/change", nil)), "--http-token")
	webtest.Expect(t, site, http.StatusAccepted, webtest.Post("/try", nil))
}

func TestOnlyTheWorldsFailuresAre503(t *testing.T) {
	for cause, status := range map[error]int{
		web.Refused(errors.New("locked")):                           http.StatusConflict,
		&invoker.QueryError{Code: "refused", Message: "expired"}:    http.StatusConflict,
		&invoker.QueryError{Code: "bad_request", Message: "no way"}: http.StatusBadRequest,
		persist.ErrNoSave:           http.StatusNotFound,
		errors.New("no connection"): http.StatusServiceUnavailable,
	} {
		site := webtest.NewSite()
		site.Form("/form", web.Form{Do: func(*web.Request) (web.Answer, error) { return web.Answer{}, fmt.Errorf("try: %w", cause) }})
		assert.Contains(t, webtest.Expect(t, site, status, webtest.Post("/form", url.Values{})), cause.Error())
	}
}

func TestPaginate(t *testing.T) {
	last := web.Paged[int]{Items: []int{5}, Pager: web.Pager{Previous: "/list?page=2&q=a%26b", First: 5, Last: 5, Total: 5}}
	first := web.Paged[int]{Items: []int{1, 2}, Pager: web.Pager{Next: "/list?page=2&q=a%26b", First: 1, Last: 2, Total: 5}}
	for number, want := range map[string]web.Paged[int]{"": first, "-1": first, "x": first, "3": last, "99999999999999999999": last} {
		r := &web.Request{Request: webtest.Get("/list?q=a%26b&page=" + number)}
		assert.Equal(t, want, web.Paginate(r, "page", []int{1, 2, 3, 4, 5}, 2), number)
		assert.Empty(t, web.Paginate[int](r, "page", nil, 2).Items)
	}
}

func TestLength(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 59600 * time.Millisecond: "1m", 61 * time.Second: "1m 1s", time.Hour + 59*time.Second: "1h", 49 * time.Hour: "2d 1h",
	} {
		assert.Equal(t, want, web.Length(d))
	}
}

func TestParseLength(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "90m": 90 * time.Minute, "1D 1h": 25 * time.Hour, "36500d": 36500 * 24 * time.Hour} {
		got, err := web.ParseLength(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "5", "d", "-1h", "1d-1h", "2 days", "213504d", "99999d 2000000h"} {
		_, err := web.ParseLength(text)
		assert.ErrorContains(t, err, "not a length of time", text)
	}
}
