package gameserver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// A link is the world's connection, with its reader of commands.
type link struct {
	*Connection
	commands jetstream.ConsumeContext
}

// Connect joins the orchestrator at url, in place of any before it.
func (w *World) Connect(ctx context.Context, url string) error {
	conn, err := Dial(url)
	if err != nil {
		return err
	}
	l := &link{Connection: conn}
	if err := w.listen(ctx, l); err != nil {
		conn.Close()
		return fmt.Errorf("listen to zone %s: %w", w.zone, err)
	}
	w.relink(l)
	return nil
}

func (w *World) listen(ctx context.Context, l *link) (err error) {
	if _, err := l.Subscribe(game.IntentSubject(w.zone), func(m *nats.Msg) { w.takeIntents(m.Data) }); err != nil {
		return err
	}
	consumer, err := l.JS.OrderedConsumer(ctx, game.CommandStream(), jetstream.OrderedConsumerConfig{
		FilterSubjects: []string{game.CommandSubject(w.Owner(), ">")},
	})
	if err != nil {
		return err
	}
	l.commands, err = consumer.Consume(func(m jetstream.Msg) { w.takeCommand(m.Data()) }, pullSize(consumer))
	return err
}

// Disconnect leaves the orchestrator between two ticks. The world plays on.
func (w *World) Disconnect() { w.relink(nil) }

func (w *World) relink(l *link) {
	w.ticking.Lock()
	defer w.ticking.Unlock()
	if old := w.link; old != nil {
		old.commands.Stop()
		old.Close()
	}
	w.link = l
}

// publish returns how many of the first events the stream has stored. The rest wait
// for another tick, or another link.
func (l *link) publish(ctx context.Context, all []events.Event) (stored int) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	for i, e := range all {
		if _, err := l.JS.Publish(ctx, game.EventSubject(e.Owner, e.Name), []byte(e.Data), jetstream.WithMsgID(e.ID)); err != nil {
			return i
		}
	}
	return len(all)
}

func (w *World) takeIntents(data []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var batch struct {
		Seq      uint64 `json:"seq"`
		Rejected string `json:"rejected"`
		Intents  []struct {
			NPC  string `json:"npc"`
			Once bool   `json:"once"`
			Intent
		} `json:"intents"`
	}
	if err := json.Unmarshal(data, &batch); err != nil {
		w.out.fail(fmt.Errorf("decode intents: %w", err))
		return
	}
	if batch.Rejected != "" {
		w.out.fail(fmt.Errorf("sense rejected: %s", batch.Rejected))
	}
	if batch.Seq != w.intentSeq+1 {
		w.out.send("resync", events.Data{})
	}
	w.intentSeq = batch.Seq
	for _, i := range batch.Intents {
		switch b, target := w.bodies.byID[i.NPC], w.bodies.byID[i.Target]; {
		case b == nil || !b.Alive():
		case i.Do != "attack" || !i.Once:
			w.bodies.obey(b, i.Intent)
		case target != nil && target.Alive(): // a shot, which never misses here
			w.bodies.strike(b, target, b.Damage)
			w.out.send("attack.finished", events.Data{"npc": b.ID, "target": target.ID})
		}
	}
}

func (w *World) takeCommand(data []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var cmd events.Command
	if err := json.Unmarshal(data, &cmd); err != nil {
		w.out.fail(fmt.Errorf("decode command: %w", err))
		return
	}
	if w.obeyed[cmd.ID] {
		return
	}
	w.obeyed[cmd.ID] = true
	switch id := cmd.Data.Get("npc").Text(); cmd.Name {
	case "zone.resync":
		w.out.full = true
	case "npc.remove":
		w.bodies.remove(id)
	case "npc.reset":
		if b := w.bodies.byID[id]; b != nil && b.Alive() {
			pos, err := events.FieldOr(cmd.Data, "pos", b.Pos)
			if err != nil {
				w.out.fail(fmt.Errorf("reset %s: %w", cmd.Data, err))
				return
			}
			b.HP, b.Pos = b.MaxHP, pos
		}
	case "npc.create":
		b, known := w.templates[cmd.Data.Get("template").Text()]
		pos, err := events.Field[npcai.Vec](cmd.Data, "pos")
		if !known || err != nil {
			w.out.fail(fmt.Errorf("create %s: want a known template and a pos", cmd.Data))
			return
		}
		b.ID, b.Pos = id, pos
		w.bodies.add(b)
	case events.EventRejected:
		w.out.fail(fmt.Errorf("event rejected: %s", cmd.Data))
	}
}

// An outbox holds what the zone has yet to be told.
type outbox struct {
	owner events.Owner
	// unsent are the events that the stream has yet to acknowledge, oldest first.
	unsent []events.Event
	// fault is the first thing that either side could not accept from the other.
	fault error

	senseSeq uint64
	// gone and sight go in the next sense message. If full is set, so does every body.
	gone  []string
	sight []sighting
	full  bool
}

// send gives an event its id now, so that it counts once however often it is tried.
func (o *outbox) send(name string, data events.Data) {
	body, err := data.Body()
	if err != nil {
		o.fail(fmt.Errorf("send %s: %w", name, err))
		return
	}
	o.unsent = append(o.unsent, events.Event{ID: rand.Text(), Owner: o.owner, Name: name, Data: body})
}

func (o *outbox) fail(err error) {
	if o.fault == nil {
		o.fault = err
	}
}

// An entity is a body as a sense message has it.
type entity struct {
	ID       string         `json:"id"`
	Kind     string         `json:"kind"`
	Pos      npcai.Vec      `json:"pos"`
	Vel      npcai.Vec      `json:"vel"`
	Level    int            `json:"level"`
	Health   float64        `json:"health"`
	Attitude npcai.Attitude `json:"attitude,omitempty"`
	Faction  string         `json:"faction,omitempty"`
	Master   string         `json:"master,omitempty"`
}

type sighting struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Clear bool   `json:"clear"`
}

func (b *Body) entity() entity {
	e := entity{
		ID: b.ID, Kind: "npc", Pos: b.Pos, Vel: b.vel, Level: b.Level, Health: float64(b.HP) / float64(b.MaxHP),
		Attitude: b.Attitude, Faction: b.Faction, Master: b.Master,
	}
	if b.Brain == "" {
		e.Kind = "player"
	}
	return e
}

// sense returns the next sense message, or nil if nothing has changed.
func (o *outbox) sense(bodies []*Body) []byte {
	var changed []entity
	for _, b := range bodies {
		if now := b.entity(); o.full || now != b.sensed {
			changed, b.sensed = append(changed, now), now
		}
	}
	if !o.full && len(changed)+len(o.gone)+len(o.sight) == 0 {
		return nil
	}
	o.senseSeq++
	message, err := json.Marshal(struct {
		Seq      uint64     `json:"seq"`
		Full     bool       `json:"full,omitempty"`
		Entities []entity   `json:"entities,omitempty"`
		Gone     []string   `json:"gone,omitempty"`
		Sight    []sighting `json:"sight,omitempty"`
	}{o.senseSeq, o.full, changed, o.gone, o.sight})
	o.full, o.gone, o.sight = false, nil, nil
	if err != nil {
		o.fail(fmt.Errorf("encode sense: %w", err))
	}
	return message
}
