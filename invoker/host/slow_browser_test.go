package host

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host/internal/metrics"
)

// A stall is a browser that neither reads nor writes until it is let go. A socket would not
// do: its buffers take a whole page, and its deadline would in time free what a handler held.
type stall struct {
	*httptest.ResponseRecorder
	reached func()
	release <-chan struct{}
}

func (s stall) Write([]byte) (int, error) {
	s.reached()
	<-s.release
	return 0, io.ErrClosedPipe
}

func (s stall) WriteString(text string) (int, error) { return s.Write([]byte(text)) }
func (s stall) Read(p []byte) (int, error)           { return s.Write(p) }

func TestSlowBrowsersDoNotStallTheLoop(t *testing.T) {
	t.Parallel()
	const each = metrics.MaxScrapes
	h, err := Start(t.Context(), Config{Definitions: definitions.All(), Data: t.TempDir(), Server: natsbus.ServerConfig{Listen: "127.0.0.1:0"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.Wait()) })
	world, routes := h.webWorld(t.Context()), http.NewServeMux()
	routes.Handle("/", h.pages(t.Context(), world))
	routes.Handle("/metrics", h.meters.Handler(h.commands.Status.Local, world.counts))
	send := func(name string, data events.Body) {
		_, err := world.Send(t.Context(), events.Event{Owner: "player.1", Name: name, Data: data})
		require.NoError(t, err)
	}
	send("tree.start", `{"tree":"wolf_hunt"}`)

	var browsers sync.WaitGroup
	defer browsers.Wait()
	release := make(chan struct{})
	defer close(release)
	deadline, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, c := range []struct {
		method, route, form string
		status              int
	}{
		{"GET", "/", "", 200}, {"GET", "/owner?name=player.1", "", 200}, {"GET", "/tree?name=wolf_hunt", "", 200},
		{"GET", "/zones", "", 200}, {"GET", "/zone?name=zone.1", "", 200}, {"GET", "/saves", "", 200}, {"GET", "/metrics", "", 200},
		{"POST", "/send?owner=player.1", "name=wave", 202}, {"POST", "/repair?owner=player.1", "action=set&variable=gold&value=1&reason=lost", 202},
		{"POST", "/send?owner=player.1", "", 0}, // stalls in its request
	} {
		for range each {
			reached := make(chan struct{})
			browser := stall{httptest.NewRecorder(), sync.OnceFunc(func() { close(reached) }), release}
			var body io.Reader = strings.NewReader(c.form)
			if c.status == 0 {
				body = browser
			}
			request := httptest.NewRequest(c.method, "http://localhost"+c.route, body)
			request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
			browsers.Go(func() { routes.ServeHTTP(browser, request) })
			select {
			case <-reached:
			case <-deadline.Done():
				require.FailNow(t, "a browser waits for those that have stalled", c.route)
			}
			if c.status != 0 {
				require.Equal(t, c.status, browser.Code, c.route)
			}
		}
	}

	send("talk", `{"npc":"elder"}`)
	for range 10 {
		send("kill", `{"creature":"wolf"}`)
	}
	send("talk", `{"npc":"elder"}`)
	// A command reaches its stream only after its commit.
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		paid, err := h.router.Runners()[0].Bus().History().RecentCommands(deadline, "player.1", events.RewardGrant, 2)
		require.NoError(t, err)
		assert.Len(t, paid, 1)
	}, time.Minute, 5*time.Millisecond)
	page := httptest.NewRecorder()
	routes.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "http://localhost/owner?name=player.1", nil))
	assert.Contains(t, page.Body.String(), events.RewardGrant)
}
