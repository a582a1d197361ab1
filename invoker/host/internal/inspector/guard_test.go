package inspector_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/invoker/host/internal/inspector"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web/webtest"
)

// A guarded site counts the changes that reach it.
type guarded struct {
	*web.Site
	changes int
}

func newSite() *guarded {
	g := &guarded{Site: webtest.NewSite()}
	g.Handle("GET /page", func(http.ResponseWriter, *http.Request) {})
	g.Form("/change", web.Form{Do: func(*web.Request) (web.Answer, error) {
		g.changes++
		return web.Answer{}, nil
	}})
	return g
}

func (g *guarded) serve(cfg inspector.Config, r *http.Request) *httptest.ResponseRecorder {
	return webtest.Serve(inspector.Guard(g, cfg), r)
}

func everyRoute() []*http.Request {
	return []*http.Request{webtest.Get("/page"), webtest.Get("/assets/web/live.js"), webtest.Post("/change", nil)}
}

func TestTokenGuardsEveryRoute(t *testing.T) {
	for name, c := range map[string]struct {
		sign    func(*http.Request)
		allowed bool
	}{
		"none":        {func(*http.Request) {}, false},
		"prefix":      {func(r *http.Request) { r.Header.Set("Authorization", "Bearer s3c") }, false},
		"as the user": {func(r *http.Request) { r.SetBasicAuth("s3cret", "") }, false},
		"bearer":      {func(r *http.Request) { r.Header.Set("Authorization", "bearer s3cret") }, true},
		"password":    {func(r *http.Request) { r.SetBasicAuth("support", "s3cret") }, true},
	} {
		w := newSite()
		for _, r := range everyRoute() {
			c.sign(r)
			got := w.serve(inspector.Config{Token: "s3cret"}, r)
			assert.Contains(t, got.Header().Get("Content-Security-Policy"), "default-src 'none'")
			if c.allowed {
				assert.Less(t, got.Code, 300, "%s: %s", name, r.URL)
			} else {
				assert.Equal(t, http.StatusUnauthorized, got.Code, "%s: %s", name, r.URL)
			}
		}
		assert.Equal(t, c.allowed, w.changes > 0, name)
	}
}

func TestLoopbackRefusesOtherHosts(t *testing.T) {
	w := newSite()
	for host, allowed := range map[string]bool{
		"localhost": true, "LOCALHOST:8080": true, "127.0.0.1:8080": true, "[::1]:8080": true, "[::1]": true,
		"": false, "other.example": false, "localhost.example:8080": false, "127.0.0.1.example": false, "192.0.2.1": false,
	} {
		for _, r := range everyRoute() {
			r.Host = host
			assert.Equal(t, allowed, w.serve(inspector.Config{Loopback: true}, r).Code != http.StatusForbidden, "%q: %s", host, r.URL)
		}
	}
}

func TestATokenOpensAnyHost(t *testing.T) {
	r := webtest.Get("/page")
	r.Host = "inspector.example"
	cfg := inspector.Config{Token: "s3cret", Loopback: true}
	assert.Equal(t, http.StatusUnauthorized, newSite().serve(cfg, r).Code)
	r.SetBasicAuth("support", "s3cret")
	assert.Equal(t, http.StatusOK, newSite().serve(cfg, r).Code)
}

func TestChangesNeedAPostFromTheSameOrigin(t *testing.T) {
	w := newSite()
	for header, value := range map[string]string{"Origin": "http://localhost:3000", "Sec-Fetch-Site": "cross-site"} {
		r := webtest.Post("/change", nil)
		r.Header.Set(header, value)
		assert.Equal(t, http.StatusForbidden, w.serve(inspector.Config{}, r).Code)
	}
	assert.Equal(t, http.StatusNotFound, w.serve(inspector.Config{}, webtest.Get("/change")).Code)
	assert.Zero(t, w.changes)
}
