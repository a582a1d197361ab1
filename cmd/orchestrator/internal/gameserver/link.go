package gameserver

import (
	"context"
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
	l.commands, err = consumer.Consume(func(m jetstream.Msg) { w.takeCommand(m.Data()) })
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
