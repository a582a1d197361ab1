package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

const batchEvents = 1000

// serveAPI returns an orchestrator, and the host and port of its HTTP API.
func (w *workspace) serveAPI(data string) (*process, string) {
	p := w.serve(data, "--api", "127.0.0.1:0")
	return p, regexp.MustCompile(`api=http://(\S+)`).FindStringSubmatch(p.ready)[1]
}

// A transport connects to an orchestrator, and returns a function that stores one batch.
type transport func(p *process, api string) (send func([]events.Event))

func overNATS(p *process, _ string) func([]events.Event) {
	game := must(client.New(p.conn, client.Config{}))
	return func(batch []events.Event) { must(game.PublishBatch(context.Background(), batch)) }
}

// overHTTP encodes each batch and decodes its answer, as a game must.
func overHTTP(_ *process, api string) func([]events.Event) {
	type wireEvent struct {
		ID    string       `json:"id"`
		Owner events.Owner `json:"owner"`
		Name  string       `json:"name"`
		Data  events.Body  `json:"data"`
	}
	return func(batch []events.Event) {
		wire := make([]wireEvent, len(batch))
		for i, e := range batch {
			wire[i] = wireEvent{e.ID, e.Owner, e.Name, e.Data}
		}
		body := must(json.Marshal(map[string][]wireEvent{"events": wire}))
		var answer struct{ Results []client.Receipt }
		check(json.Unmarshal(bodyOf(http.Post("http://"+api+"/v1/events", "application/json", bytes.NewReader(body))), &answer))
		if len(answer.Results) != len(batch) {
			panic(fmt.Sprintf("%d results for %d events", len(answer.Results), len(batch)))
		}
	}
}

// bodyOf requires that a request has succeeded.
func bodyOf(response *http.Response, err error) []byte {
	check(err)
	defer response.Body.Close()
	text := must(io.ReadAll(response.Body))
	if response.StatusCode != http.StatusOK {
		panic(fmt.Sprintf("%s: %s", response.Status, text))
	}
	return text
}

func download(url string) []byte {
	return bodyOf(http.Get(url))
}

// http gives the same batches to the HTTP API and to the Go client, one batch at a time.
func (b *bench) http() {
	hunt := wolfHunt.whole()
	add := func(all []events.Event, p int, e events.Event) []events.Event {
		e.Owner, e.ID = player(p), rand.Text()
		return append(all, e)
	}
	var mixed, grouped []events.Event
	for _, e := range hunt {
		for p := range b.size(livePlayers) {
			mixed = add(mixed, p, e)
		}
	}
	for p := range b.size(livePlayers / 10) {
		for _, e := range hunt {
			grouped = add(grouped, p, e)
		}
	}
	for _, load := range []struct {
		shape string
		all   []events.Event
	}{{"neighbors from different players", mixed}, {"each player's together", grouped}} {
		first := 0
		title := fmt.Sprintf("Wolf hunts in batches of %s, %s: %s events", count(batchEvents), load.shape, count(len(load.all)))
		b.repeat(title, func(t *table) {
			var rates [2]float64
			for _, side := range []int{first, 1 - first} {
				rates[side] = b.work.batchRate([]transport{overHTTP, overNATS}[side], load.all, len(load.all)/len(hunt))
			}
			first = 1 - first // as in against
			t.compare("over HTTP, events/s", rates[0], "Go client over NATS, events/s", rates[1], "ratio (target 0.7 or more)")
		})
	}
}

// batchRate returns events a second, from the first batch to the last reward.
func (w *workspace) batchRate(connect transport, all []events.Event, players int) float64 {
	data := w.scratch()
	defer os.RemoveAll(data)
	p, api := w.serveAPI(data)
	defer p.kill()
	send, began := connect(p, api), time.Now()
	for batch := range slices.Chunk(all, batchEvents) {
		send(batch)
	}
	p.awaitCaughtUp()
	took := time.Since(began)
	p.checkRewards(players, 1)
	return rate(len(all), took)
}

// A waitingPlayer has a connection of its own, as a separate game would.
type waitingPlayer struct {
	net.Conn
	answers  *bufio.Reader
	owner    events.Owner
	position string
}

func (w *waitingPlayer) ask() {
	must(fmt.Fprintf(w, "GET /v1/commands?wait=60s&owner=%s&after=%s HTTP/1.1\r\nHost: localhost\r\n\r\n", w.owner, w.position))
}

// read requires one command, which is the player's own.
func (w *waitingPlayer) read() {
	var answer struct {
		Commands []events.Command
		Position string
	}
	check(json.Unmarshal(bodyOf(http.ReadResponse(w.answers, nil)), &answer))
	if len(answer.Commands) != 1 || answer.Commands[0].Owner != w.owner {
		panic(fmt.Sprintf("%s got %v", w.owner, answer.Commands))
	}
	w.position = answer.Position
}

// waiting holds a request for each player, and answers them all, several times over.
func (b *bench) waiting() {
	const rounds = 5
	players := b.size(10_000)
	b.repeat(fmt.Sprintf("%s requests waiting for commands, answered %d times", count(players), rounds), func(t *table) {
		p := b.work.serve(b.work.scratch(), "--http", "127.0.0.1:0", "--pprof")
		defer p.kill()
		addr := regexp.MustCompile(`http=http://(\S+)`).FindStringSubmatch(p.ready)[1]
		var start struct{ Position string }
		check(json.Unmarshal(download("http://"+addr+"/v1/commands?after=latest"), &start))
		idle, crowd := liveMemory(addr), make([]*waitingPlayer, players)
		for i := range crowd {
			conn := must(net.Dial("tcp", addr))
			defer conn.Close()
			crowd[i] = &waitingPlayer{conn, bufio.NewReader(conn), player(i), start.Position}
		}
		for round := 1; round <= rounds; round++ {
			for _, w := range crowd {
				w.ask()
			}
			until("the requests to be held", func() bool { return metric(addr, "throughline_api_requests_held") == float64(players) })
			if round == 1 {
				t.add("live memory for each request, KiB", (liveMemory(addr)-idle)*1024/float64(players))
			}
			if round == 1 || round == rounds {
				t.add(fmt.Sprintf("live memory in round %d, MiB", round), liveMemory(addr))
				t.add(fmt.Sprintf("resident memory in round %d, MiB", round), p.memory())
			}
			if round == rounds {
				t.add("consumers of the command stream", float64(p.commandStream().CachedInfo().State.Consumers))
			}
			began := time.Now()
			publishAll(p.js, players, []events.Event{event(events.TreeStart, `{"tree":"none"}`)}) // Each is rejected with one command.
			for _, w := range crowd {
				w.read()
			}
			if round == rounds {
				t.add("from the first event to the last answer, ms", milliseconds(time.Since(began)))
			}
		}
	})
}

// liveMemory returns the MiB of heap and stacks that a collection leaves. Resident memory includes garbage,
// which grows until the collector is due.
func liveMemory(addr string) float64 {
	download("http://" + addr + "/debug/pprof/heap?gc=1")
	return (metric(addr, "go_memstats_heap_alloc_bytes") + metric(addr, "go_memstats_stack_inuse_bytes")) / (1 << 20)
}

func metric(addr, name string) float64 {
	line := regexp.MustCompile(`(?m)^` + name + ` (\S+)`).FindSubmatch(download("http://" + addr + "/metrics"))
	return must(strconv.ParseFloat(string(line[1]), 64))
}
