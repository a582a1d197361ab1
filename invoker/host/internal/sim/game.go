package sim

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/throughline-engine/throughline/events"
)

// A game sends events as the protocol asks: each has an id, and is sent until it is acknowledged.
type game struct {
	*process
	server *server
	// events counts those that have been made, and sending those that are not yet acknowledged.
	events, sending int
	// quietUntil holds back new events.
	quietUntil time.Duration
}

// startTrees stores the events that begin the world, where no fault can reach them.
func (g *game) startTrees() {
	for player := range players {
		_, _ = g.server.addEvent(events.Event{Owner: ownerOf(player), Name: events.TreeStart, Data: `{"tree":"` + treeName + `"}`})
	}
}

// play sends random events, in bursts, for ever.
func (g *game) play() {
	kinds := []string{plain, plain, plain, give, give, give, light, shout, news}
	for {
		g.sleep(g.upTo(2 * time.Second))
		for burst := 1 + g.random.IntN(5); burst > 0; burst-- {
			for g.now < g.quietUntil {
				g.sleep(g.quietUntil - g.now)
			}
			e := g.newEvent(kinds[g.random.IntN(len(kinds))], g.random.IntN(players))
			if g.send(e); g.draws(duplicateEvent) {
				g.sendSoon(e)
			}
		}
	}
}

func (g *game) newEvent(kind string, player int) events.Event {
	g.events++
	data := fmt.Sprintf(`{"number":%d,"peer":%d}`, g.events, g.random.IntN(players))
	e := events.Event{Name: kind, Data: events.Body(data), ID: strconv.Itoa(g.events), Broadcast: kind == news}
	if !e.Broadcast {
		e.Owner = ownerOf(player)
	}
	return e
}

func (g *game) send(e events.Event) {
	g.sending++
	for g.write(context.Background(), "publish "+e.Name+" "+e.ID, func() error { return g.store(e) }) != nil {
		g.sleep(g.upTo(time.Second / 2))
	}
	g.sending--
}

// sendSoon is send in another thread, after a moment.
func (g *game) sendSoon(e events.Event) {
	g.sending++
	g.spawn(g.process, "send", func() {
		g.sleep(g.upTo(2 * time.Second))
		g.send(e)
		g.sending--
	})
}

func (g *game) store(e events.Event) error {
	if err := g.server.reachable(); err != nil {
		return err
	}
	duplicate, err := g.server.addEvent(e)
	if duplicate {
		g.count(duplicateEvent)
	}
	return err
}
