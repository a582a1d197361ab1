package api_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/invoker/host/internal/api"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

const (
	world    = events.DefaultWorld
	anyPort  = "127.0.0.1:0"
	patience = 20 * time.Second
	poll     = 2 * time.Millisecond
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A game makes requests, and checks every answer against the OpenAPI description.
type game struct {
	*testing.T
	url    string
	header http.Header
}

func (g game) with(header, value string) game {
	g.header = http.Header{header: {value}}
	return g
}

type reply struct {
	gjson.Result
	status int
	header http.Header
}

func (g game) get(path string) reply { return g.do(http.MethodGet, path, "") }

func (g game) post(path, body string) reply { return g.do(http.MethodPost, path, body) }

func (g game) do(method, path, body string) reply {
	request := must(http.NewRequestWithContext(g.Context(), method, g.url+path, strings.NewReader(body)))
	request.Header, request.Host = g.header.Clone(), g.header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if !assert.NoError(g, err) {
		return reply{}
	}
	defer response.Body.Close()
	r := reply{gjson.ParseBytes(must(io.ReadAll(response.Body))), response.StatusCode, response.Header}
	assert.NoError(g, description().check(request, body, r), "%s %.200s: %.500s", method, path, r.Raw)
	return r
}

// ok returns the answer, which must be a success.
func (g game) ok(r reply) reply {
	g.Helper()
	require.Equal(g, http.StatusOK, r.status, r.Raw)
	return r
}

func (g game) refused(r reply, status int, code string) {
	g.Helper()
	assert.Equal(g, fmt.Sprint(status, " ", code), fmt.Sprint(r.status, " ", r.Get("error.code")), r.Raw)
}

func batch(all ...string) string { return `{"events":[` + strings.Join(all, ",") + `]}` }

func event(id, owner, name, data string) string {
	return fmt.Sprintf(`{"id":%q,"owner":%q,"name":%q,"data":%s}`, id, owner, name, data)
}

func (g game) send(all ...string) reply { return g.ok(g.post("/v1/events", batch(all...))) }

// openAPI is the description that the server embeds.
type openAPI struct {
	gjson.Result
	// routes matches a request to its operation.
	routes   *http.ServeMux
	mu       sync.Mutex
	compiler *jsonschema.Compiler
}

var description = sync.OnceValue(func() *openAPI {
	text := must(os.ReadFile("openapi.json"))
	d := &openAPI{Result: gjson.ParseBytes(text), routes: http.NewServeMux(), compiler: jsonschema.NewCompiler()}
	d.compiler.AssertFormat()
	must(0, d.compiler.AddResource("openapi.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(text)))))
	for path, methods := range d.Get("paths").Map() {
		for method := range methods.Map() {
			d.routes.Handle(strings.ToUpper(method)+" "+path, http.NotFoundHandler())
		}
	}
	return d
})

// check requires that the answer is described, and also the request if it was accepted.
func (d *openAPI) check(request *http.Request, body string, r reply) error {
	const content = "/content/application~1json/schema"
	_, pattern := d.routes.Handler(request)
	method, path, known := strings.Cut(pattern, " ")
	if !known {
		if !strings.HasPrefix(request.URL.Path, "/v1/") {
			return nil
		}
		return d.validate("#/components/schemas/Error", r.Raw)
	}
	method, status := strings.ToLower(method), strconv.Itoa(r.status)
	operation, pointer := d.Get("paths").Map()[path].Get(method), "#/paths/"+strings.ReplaceAll(path, "/", "~1")+"/"+method
	if r.status != http.StatusOK {
		shared := operation.Get("responses." + status + ".$ref")
		if !shared.Exists() {
			return fmt.Errorf("the status %s is not described", status)
		}
		return d.validate(shared.Str+content, r.Raw)
	}
	for name := range request.URL.Query() {
		if !operation.Get(`parameters.#(name=="` + name + `")`).Exists() {
			return fmt.Errorf("the parameter %s is not described", name)
		}
	}
	if body != "" {
		if err := d.validate(pointer+"/requestBody"+content, strings.TrimPrefix(body, "\ufeff")); err != nil {
			return err
		}
	}
	return d.validate(pointer+"/responses/200"+content, r.Raw)
}

func (d *openAPI) validate(pointer, text string) error {
	d.mu.Lock()
	schema, err := d.compiler.Compile("openapi.json" + pointer)
	d.mu.Unlock()
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// A rig is the API on a real NATS server. It has no orchestrator unless a test starts one, so that a
// test can say exactly what the streams hold.
type rig struct {
	game
	server *natsbus.Server
	config natsbus.ServerConfig
	conn   *nats.Conn
	js     jetstream.JetStream
	bus    *streams.Bus
}

func newRig(t *testing.T, cfg api.Config) *rig {
	t.Parallel()
	r := &rig{game: game{T: t}, config: natsbus.ServerConfig{World: world, Dir: t.TempDir(), Listen: anyPort}}
	r.server = must(natsbus.StartServer(r.config))
	t.Cleanup(func() { r.server.Close() })
	r.config.Listen = strings.TrimPrefix(r.server.URL(), "nats://")
	r.conn = r.connect()
	r.js = must(jetstream.New(r.conn))
	r.openStreams()
	r.game = r.another(cfg)
	return r
}

func (r *rig) connect() *nats.Conn {
	conn := must(nats.Connect(r.server.URL(), nats.MaxReconnects(-1), nats.ReconnectWait(poll), nats.ReconnectJitter(0, 0)))
	r.Cleanup(conn.Close)
	return conn
}

func (r *rig) openStreams() {
	limits := natsbus.Limits{DedupeWindow: time.Minute, KeepCommands: time.Hour}
	r.bus = must(streams.Open(r.Context(), r.conn, streams.Config{World: world, Limits: limits, Partitioned: true}))
}

// another serves the API again, as a second process would. Its server has so short a write timeout that any wait outlasts it.
func (r *rig) another(cfg api.Config) game { return r.serveUntil(r.Context(), cfg) }

func (r *rig) serveUntil(ctx context.Context, cfg api.Config) game {
	cfg.World, cfg.Open = world, true
	conn := r.connect()
	server := httptest.NewUnstartedServer(api.New(ctx, func() (*nats.Conn, error) { return conn, nil }, cfg))
	server.Config.WriteTimeout, server.Config.BaseContext = 20*time.Millisecond, func(net.Listener) context.Context { return ctx }
	server.Start()
	r.Cleanup(server.Close)
	return game{T: r.T, url: server.URL}
}

func (r *rig) stream(name string) jetstream.Stream { return must(r.js.Stream(r.Context(), name)) }

// serve runs an orchestrator of the sample game until the test ends, or stop is called.
func serve(t *testing.T, cfg host.Config) (h *host.Host, stop func()) {
	cfg.Definitions, cfg.Data, cfg.Server.Listen = definitions.All(), cmp.Or(cfg.Data, t.TempDir()), anyPort
	ctx, cancel := context.WithCancel(t.Context())
	h, err := host.Start(ctx, cfg)
	stop = func() { cancel(); assert.NoError(t, h.Wait()) }
	require.NoError(t, err)
	t.Cleanup(stop)
	return h, stop
}

func play(t *testing.T, cfg host.Config) (_ game, stop func()) {
	cfg.API = anyPort
	h, stop := serve(t, cfg)
	return game{T: t, url: "http://" + h.APIAddr()}, stop
}
