package main

import (
	"crypto/rand"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
)

// A story is the events of one player, from the sample game.
type story struct {
	name  string
	start events.Event
	play  []events.Event
	// rewards is how many the play earns.
	rewards int
}

func event(name string, data events.Body) events.Event { return events.Event{Name: name, Data: data} }

func times(n int, e events.Event) []events.Event { return slices.Repeat([]events.Event{e}, n) }

var (
	elder    = times(1, event("talk", `{"npc":"elder"}`))
	wolfKill = event("kill", `{"creature":"wolf"}`)

	wolfHunt = story{"wolf_hunt", event("tree.start", `{"tree":"wolf_hunt"}`), slices.Concat(elder, times(10, wolfKill), elder), 1}
	// twoHunts is long enough for the journal to be folded.
	twoHunts  = story{"wolf_hunt", wolfHunt.start, slices.Concat(wolfHunt.play, wolfHunt.whole()), 2}
	ratCellar = story{"rat_cellar", event("quest.accept", `{"quest":"rat_cellar"}`), append(
		times(5, event("kill", `{"creature":"rat"}`)),
		event("search", `{"crate":"a"}`), event("search", `{"crate":"b"}`), event("search", `{"crate":"c"}`),
		event("talk", `{"npc":"innkeeper"}`),
	), 1}
	longFuse = story{name: "fuse", start: event("tree.start", `{"tree":"fuse","params":{"seconds":86400}}`)}
	festival = story{name: "festival", start: event("tree.start", `{"tree":"festival"}`)}

	stories = map[string]story{twoHunts.name: twoHunts, ratCellar.name: ratCellar}
)

func (s story) whole() []events.Event { return append([]events.Event{s.start}, s.play...) }

// player scatters neighbours over the whole range of keys, as real ids are.
func player(i int) events.Owner {
	return events.Owner("player." + strconv.FormatUint(uint64(uint32(i)*2654435761), 10))
}

// publishAll sends each event to every player before the next, so that no two of a player's
// fall in one commit.
func publishAll(js jetstream.JetStream, players int, play []events.Event) {
	for _, e := range play {
		for p := range players {
			must(js.PublishAsync(world.EventSubject(player(p), e.Name), []byte(e.Data), jetstream.WithStallWait(waitLimit)))
		}
	}
	<-js.PublishAsyncComplete()
}

// publishWithIDs is publishAll with an id on each event, as a game that retries must send them.
// The ids are like those of the Go client.
func publishWithIDs(js jetstream.JetStream, players int, play []events.Event) {
	for _, e := range play {
		for p := range players {
			must(js.PublishAsync(world.EventSubject(player(p), e.Name), []byte(e.Data), jetstream.WithMsgID(rand.Text()), jetstream.WithStallWait(waitLimit)))
		}
	}
	<-js.PublishAsyncComplete()
}

func embedded() *invoker.Invoker {
	return must(invoker.New(definitions.All(), invoker.Config{Now: time.Now()}))
}
