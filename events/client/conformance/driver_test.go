package conformance

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/client"
)

// A driver is the game that tests Go's client.
type driver struct {
	client   *client.Client
	game     *client.Game
	zone     *client.Zone
	entities map[string]client.Entity
	moves    map[string]int64
	state    string
	stumbled bool
}

func drive(fault string) {
	d := &driver{entities: map[string]client.Entity{}, moves: map[string]int64{}}
	obey := withFault(d, fault)
	lines := bufio.NewScanner(os.Stdin)
	for lines.Buffer(nil, 64<<20); lines.Scan(); {
		if err := obey(lines.Text()); err != nil {
			fmt.Printf("refused %q\n", err)
		} else {
			fmt.Println("ok")
		}
	}
}

func (d *driver) obey(line string) (err error) {
	switch word := strings.SplitN(line, " ", 5); word[0] {
	case "open":
		return d.open(word[1], client.GameConfig{Hold: word[3] == "1", State: optional(word[4])})
	case "send":
		owner := events.Owner(optional(word[2]))
		return d.game.SendEvent(events.Event{ID: optional(word[1]), Owner: owner, Broadcast: owner == "", Name: word[3], Data: events.Body(word[4])})
	case "query":
		return d.game.Query(events.Owner(word[1]), word[2], nil, func(answer json.RawMessage, err error) {
			if report(err); err == nil {
				fmt.Printf("answer %s\n", answer)
			}
		})
	case "tick":
		d.tick(d.handle)
	case "save":
		d.state = d.game.State()
		fmt.Println("state", d.state)
	case "saved":
		return d.game.Saved(d.state)
	case "zone":
		d.zone, err = d.client.OpenZone(context.Background(), word[1])
	case "tell":
		var data events.Data
		err = events.Unmarshal([]byte(strings.Join(word[2:], " ")), &data)
		d.zone.Send(word[1], data)
	case "entity":
		e := client.Entity{Health: 1}
		_, err = fmt.Sscanf(line, "entity %s %s %g %g %g", &e.ID, &e.Kind, &e.Pos[0], &e.Pos[1], &e.Pos[2])
		d.entities[e.ID] = e
	case "gone":
		delete(d.entities, word[1])
	case "arrive":
		d.zone.Send("arrived", events.Data{"npc": word[1], "move": d.moves[word[1]]})
	}
	return err
}

func (d *driver) open(url string, cfg client.GameConfig) error {
	conn, err := nats.Connect(url, nats.MaxReconnects(-1), nats.ReconnectWait(20*time.Millisecond), nats.ReconnectJitter(0, 0))
	if err == nil {
		d.client, err = client.New(conn, client.Config{})
	}
	if err == nil {
		d.game, err = d.client.OpenGame(cfg)
	}
	return err
}

func (d *driver) tick(handle func(events.Command) error) {
	report(d.game.Update(handle))
	if d.zone == nil {
		return
	}
	intents, _, err := d.zone.Receive()
	for _, i := range intents {
		if fmt.Println("intent", i.NPC, i.Do); i.Do == "move" {
			d.moves[i.NPC] = i.Move
		}
	}
	report(errors.Join(err, d.zone.Sense(slices.Collect(maps.Values(d.entities)))))
}

func (d *driver) handle(cmd events.Command) error {
	if cmd.Name == "flaky" && !d.stumbled {
		d.stumbled = true
		return errors.New("stumbled")
	}
	if fmt.Println("command", cmd.Owner, cmd.Name, cmd.Data); cmd.Request {
		return d.game.Reply(cmd, true, cmd.Data)
	}
	return nil
}

func report(err error) {
	if err != nil {
		fmt.Printf("error %q\n", err)
	}
}

func optional(word string) string {
	if word == "-" {
		return ""
	}
	return word
}
