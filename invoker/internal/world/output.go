package world

import (
	"errors"
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/persist/record"
)

// This file has the entry points through which commands and changes go out.

// A Batch is all that has happened since the last one. Its changes must become
// durable together, and before any of its commands is sent.
type Batch struct {
	Changes  []record.Change
	Commands []events.Command
}

func (w *World) Changed() bool {
	return len(w.owners.dirty) > 0 || len(w.Env.Outbox.Commands) > 0 || w.Env.Keys.Changed() || w.settler.unsaved || w.settler.owesReport()
}

func (w *World) Flush() Batch {
	keys, outbox := w.Env.Keys, &w.Env.Outbox
	w.owners.saveParts()
	w.settler.save()
	w.messages.save()
	_ = w.Env.Funnels.Save() // after a failed read, the counts wait for the next batch
	w.Index.log()
	batch := Batch{Changes: keys.Flush(len(w.owners.dirty) + 1), Commands: outbox.Commands}
	w.owners.encodeDirty(func(c record.Change) {
		batch.Changes = append(batch.Changes, c)
		if keys.Source == nil {
			keys.Apply(c)
		}
	})
	w.owners.dropTransient()
	w.residents.noteFlush()
	w.makeRoom()
	w.scheduler.eager = 0
	// The next batch is likely to be of the same size.
	outbox.Commands, outbox.Bytes = make([]events.Command, 0, len(batch.Commands)), 0
	return batch
}

func (w *World) Commands() []events.Command {
	commands := w.Env.Outbox.Commands
	w.Env.Outbox.Commands, w.Env.Outbox.Bytes = nil, 0
	return commands
}

func (w *World) Unsent(request events.Command) { w.Env.Outbox.Unsent[request.ID] = struct{}{} }

func (w *World) Sent(request events.Command, at time.Time) error {
	delete(w.Env.Outbox.Unsent, request.ID)
	o, err := w.scheduler.peek(request.Owner, keepLoaded)
	if err != nil {
		return err
	}
	waiter, open := o.Requester(request.ID)
	if !open || waiter.Instance.Paused() {
		return nil
	}
	t := &waiter.Frame().Rare.Timer
	if late := at.UnixNano() - w.Offset - t.Since; t.Due != 0 && !t.Play && late > 0 {
		t.Since += late
		t.Due += late
		o.Touch(waiter.Instance)
		w.owners.MarkDirty(o)
		w.timers.Index(o)
	}
	return nil
}

// Withhold drops from the next batch the rewards that the game already has. One that is a
// request is answered ok here, since the game will not see it, and what follows from that answer
// is checked in turn.
func (w *World) Withhold(paid func(events.Command) (bool, error)) error {
	// Content that asks again after each ok would loop for ever, so its second request is sent.
	answered := map[[2]string]bool{}
	kept := 0
	for i := 0; i < len(w.Env.Outbox.Commands); i++ { // an answer may add more
		cmd := w.Env.Outbox.Commands[i]
		reward := [2]string{string(cmd.Owner), cmd.Key}
		withheld := false
		if cmd.Name == events.RewardGrant && !answered[reward] {
			var err error
			if withheld, err = paid(cmd); err != nil {
				return err
			}
		}
		switch {
		case !withheld:
			w.Env.Outbox.Commands[kept] = cmd
			kept++
		case cmd.Request:
			answered[reward] = true
			if err := w.Answer(cmd, true); err != nil {
				return err
			}
		}
	}
	w.Env.Outbox.Commands = w.Env.Outbox.Commands[:kept]
	return nil
}

// Answer replies to a request on the game's behalf. Like the game's, a late reply is ignored.
func (w *World) Answer(request events.Command, ok bool) error {
	delete(w.Env.Outbox.Unsent, request.ID)
	return w.HandleEvent(events.Event{
		Owner: request.Owner, Name: events.Reply, Time: w.Now(), Data: exec.MustBody(events.Data{"to": request.ID, "ok": ok}),
	})
}

var errHasSource = errors.New("the world belongs to the Invoker's Source")

func (w *World) Snapshot() ([]byte, error) {
	keys := w.Env.Keys
	if keys.Source != nil {
		return nil, fmt.Errorf("take snapshot: %w", errHasSource)
	}
	w.SaveResidents()
	w.owners.encodeDirty(keys.Apply)
	_ = w.Env.Funnels.Save() // with no Source, it reads only what it has written
	snapshot, err := keys.Archive()
	if err != nil {
		return nil, fmt.Errorf("take snapshot: %w", err)
	}
	return snapshot, nil
}

func (w *World) Restore(snapshot []byte) error { return w.restore(snapshot, nil) }

func (w *World) restore(snapshot []byte, known *patch.History) error {
	if w.Env.Keys.Source != nil {
		return fmt.Errorf("restore snapshot: %w", errHasSource)
	}
	keys, err := keyspace.FromArchive(snapshot)
	now := w.Now()
	if err == nil {
		err = w.open(keys, w.messages.Partition, known)
	}
	if err != nil {
		return fmt.Errorf("restore snapshot: %w", err)
	}
	w.Rebase(now)
	return nil
}

// Rewind is Restore that also takes back the calendar time and the command ids, so that what
// follows can be replayed. Ids are used again, so the commands must never reach a game. For a
// snapshot that this World took, known may be its own history, as for [patch.Open].
func (w *World) Rewind(snapshot []byte, known *patch.History) error {
	if err := w.restore(snapshot, known); err != nil {
		return err
	}
	globals, err := readGlobals(w.Env.Keys, w.Env.Globals.World)
	if err == nil {
		w.Env.Globals.World = globals
	}
	return err
}
