package preview

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/playtest"
)

const (
	// maxStateBytes bounds a sandbox's saved world, and all the moments that it can go back to together.
	maxStateBytes = 4 << 20
	// maxBack is how many steps can be taken back.
	maxBack = 50
)

var errTooLarge = fmt.Errorf("a sandbox holds at most %d MiB", maxStateBytes>>20)

// An origin is what a sandbox starts as, and is reset to. The zero origin is a new player.
type origin struct {
	export []byte
	world  map[string]events.Value
}

// A sandbox is one writer's session, with its transcript and the way back.
type sandbox struct {
	from origin

	session *playtest.Session
	chat    *transcript
	started time.Time
	// moments end with the present.
	moments []moment
	// dialog and quest are those that were last tried, and runOn says that lines are acknowledged unasked.
	dialog, quest string
	runOn         bool

	// content is what the session plays. latest is the newest that it has been offered, and
	// refusal says why the two differ.
	content, latest *content
	refusal         error
}

// A moment is a sandbox between two steps.
type moment struct {
	playtest.Checkpoint
	chat history
}

// begin starts from the origin, with new dice. After an error the sandbox is as it was.
func (b *sandbox) begin(c *content) error {
	chat, now := &transcript{texts: c.texts}, time.Now()
	if b.chat != nil {
		chat.added = b.chat.added
	}
	session, err := playtest.New(c.playable, playtest.Config{
		Now: now, Seed: rand.Uint64(), Export: b.from.export, World: b.from.world, //nolint:gosec // They are a game's dice.
		OnCommand: chat.command, OnAnswer: chat.answer, OnWait: chat.wait, OnFault: chat.fault,
	})
	if err == nil && b.session != nil {
		err = session.SetLanguage(b.session.Language())
	}
	if err != nil {
		return err
	}
	b.session, b.chat, b.started, b.moments = session, chat, now, nil
	b.content, b.latest, b.refusal = c, c, nil
	chat.player = session.Player()
	return b.mark()
}

// follow patches the session after a reload. It may refuse an edit that the server has accepted,
// since a tree may have run here and not there.
func (b *sandbox) follow(latest *content) {
	b.latest = latest
	if b.refusal = b.session.Reload(latest.playable); b.refusal != nil {
		return
	}
	if b.content.Content != latest.Content {
		b.chat.reloaded()
	}
	b.content, b.chat.texts = latest, latest.texts
	b.moments = b.moments[:max(0, len(b.moments)-1)]
	if err := b.settle(); err != nil {
		b.chat.fault(err)
	}
}

// step does one thing that the writer has asked for, and all that follows by itself. If that fails,
// nothing has changed.
func (b *sandbox) step(do func() error) error {
	err := do()
	if err == nil {
		err = b.settle()
	}
	if err != nil {
		return web.Refused(errors.Join(err, b.rewind(len(b.moments)-1)))
	}
	return nil
}

// settle plays on to the next thing to ask, and marks the moment.
func (b *sandbox) settle() error {
	b.chat.lang = b.session.Language()
	if err := b.session.Advance(b.runOn); errors.Is(err, playtest.ErrLoop) {
		b.chat.fault(err)
	} else if err != nil {
		return err
	}
	return b.mark()
}

// mark adds the present to the moments, and forgets the oldest for which there is no room.
func (b *sandbox) mark() error {
	now, err := b.session.Checkpoint()
	if err != nil {
		return err
	}
	if now.Size() > maxStateBytes {
		return errTooLarge
	}
	b.readPrompt()
	b.moments = append(b.moments, moment{now, b.chat.history})
	size := 0
	for i, m := range slices.Backward(b.moments) {
		if size += m.Size(); size > maxStateBytes || len(b.moments)-i > maxBack+1 {
			b.moments = slices.Delete(b.moments, 0, i+1)
			break
		}
	}
	return nil
}

func (b *sandbox) readPrompt() {
	b.chat.lang = b.session.Language()
	b.chat.open = b.session.Prompt()
}

// rewind goes back to one of the moments, and forgets those after it.
func (b *sandbox) rewind(to int) error {
	if to < 0 {
		return errors.New("there is no earlier step to go back to")
	}
	present := b.chat.history
	b.chat.restore(b.moments[to].chat)
	if err := b.session.Rewind(b.moments[to].Checkpoint); err != nil {
		b.chat.restore(present)
		return err
	}
	b.moments = slices.Delete(b.moments, to+1, len(b.moments))
	b.readPrompt()
	return nil
}
