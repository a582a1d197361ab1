// Package webtest helps to test a section of the inspector without a browser.
package webtest

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

// Markup is text that a page must escape, and Hostile adds characters that it must spell out.
const (
	Markup  = `<img/src=x>"'`
	Hostile = Markup + "\x1b[2J\u009b\u202e"
)

// Frame is a [web.World] that is always ready.
type Frame struct{}

func (Frame) Name() events.World                  { return events.DefaultWorld }
func (Frame) Status(context.Context) admin.Status { return admin.Status{Ready: true} }

// NewSite returns a site for a test to mount a section on.
func NewSite() *web.Site { return web.NewSite(context.Background(), Frame{}) }

// Get returns a request for a page.
func Get(target string) *http.Request {
	return httptest.NewRequest(http.MethodGet, "http://localhost"+target, nil)
}

// Post returns a form as a program posts it, or as the script does once it is confirmed.
func Post(target string, form url.Values) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "http://localhost"+target, strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

// Serve returns a handler's answer.
func Serve(h http.Handler, r *http.Request) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, r)
	return recorder
}

// Expect requires a status, and returns the body.
func Expect(t *testing.T, h http.Handler, status int, r *http.Request) string {
	t.Helper()
	got := Serve(h, r)
	require.Equal(t, status, got.Code, got.Body.String())
	return got.Body.String()
}

// Ask posts a form as the script first does, and requires a question.
func Ask(t *testing.T, h http.Handler, target string, form url.Values) (q web.Question) {
	t.Helper()
	r := Post(target, form)
	r.Header.Set(web.AskHeader, "yes")
	require.NoError(t, json.Unmarshal([]byte(Expect(t, h, http.StatusOK, r)), &q))
	return q
}

// StaysText asserts that a page shows [Markup] or [Hostile], and only as text.
func StaysText(t *testing.T, h http.Handler, target string) {
	t.Helper()
	page := Serve(h, Get(target)).Body.String()
	assert.Contains(t, page, "&lt;img/src=x&gt;", target)
	assert.NotContains(t, page, "<img/", target)
	assert.False(t, strings.ContainsAny(page, "\x1b\u009b\u202e"), target)
}
