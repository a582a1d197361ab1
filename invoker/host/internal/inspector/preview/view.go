package preview

import (
	"cmp"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/playtest"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
)

const (
	variablesPerPage = 12
	// maxListed bounds the requests, the awaited events and the quests that a page shows.
	maxListed = 30
	// maxEditable bounds the bytes of a value that is put in a field.
	maxEditable = 2000
)

// A sandboxView shares nothing that a later step changes, since it is rendered after the sandbox is let go.
type sandboxView struct {
	ID     string
	Player events.Owner
	IsCopy bool
	// Refusal says why the sandbox does not play the newest content.
	Refusal  error
	Warnings web.Excerpt[string]

	Files        []sceneFile
	Dialog       string
	NeedsParams  bool
	Lang         string
	Translations []translation
	RunOn        bool

	Chat             history
	Prompt           *prompt
	Requests         web.Excerpt[events.Command]
	Talking, CanBack bool

	Find      string
	Variables web.Paged[variable]
	Quests    quests
	Awaited   web.Excerpt[events.Event]

	Now     time.Time
	Skipped time.Duration
	// NextTimer is how long the earliest timer has left, or zero for none.
	NextTimer time.Duration
}

// A prompt is the open one.
type prompt struct {
	Token string
	// Dir is right to left if any choice's is.
	Dir     string
	Line    *speech
	Choices []choice
	// Continues says that there is no choice to take.
	Continues bool
}

type choice struct {
	ID     string
	Number int
	Speech *speech
	// Reason may say why it is not Enabled.
	Enabled bool
	Reason  string
}

type variable struct {
	playtest.Variable
	// Typed is the value as it is typed in its field.
	Typed string
}

func (v variable) IsBool() bool   { return v.Value.Kind() == events.KindBool }
func (v variable) Editable() bool { return len(v.Typed) <= maxEditable }

func (s *section) show(r *web.Request) (any, error) {
	v := &sandboxView{ID: r.Query("id"), Find: r.Query("find")}
	return v, s.use(r, func(b *sandbox) error {
		scenes := scenesOf(b.content.Content)
		v.Player, v.IsCopy = b.session.Player(), b.from.export != nil
		v.Refusal, v.Warnings = b.refusal, web.Head(b.content.Warnings, maxWarnings)
		v.Files, v.Dialog, v.RunOn = byFile(scenes), cmp.Or(b.dialog, b.chat.open.Get("dialog").Text()), b.runOn
		v.NeedsParams = slices.ContainsFunc(scenes, func(s scene) bool { return len(s.Params) > 0 })
		v.Lang, v.Translations = b.chat.lang, b.content.translations(b.chat.lang)
		v.Chat, v.Prompt, v.Requests = b.chat.history, b.chat.prompt(), web.Head(b.session.Requests(), maxListed)
		v.Talking, v.CanBack = b.session.Talking(), len(b.moments) > 1
		v.Variables = web.Paginate(r, "page", variables(b.session, v.Find), variablesPerPage)
		v.Quests, v.Awaited = b.quests(), web.Head(b.session.Awaited(), maxListed)
		v.Now, v.Skipped = b.session.Now(), b.session.Now().Sub(b.started)
		v.NextTimer = b.nextTimer(v.Quests)
		return nil
	})
}

func (t *transcript) prompt() *prompt {
	if t.open.IsNil() {
		return nil
	}
	p := &prompt{Token: t.open.Get("prompt").Text(), Dir: "ltr", Line: t.openLine(), Continues: true}
	for c := range t.open.Get("choices").Items() {
		enabled := c.Get("enabled").Bool()
		p.Choices = append(p.Choices, choice{c.Get("id").Text(), len(p.Choices) + 1, t.speech(t.open, c), enabled, c.Get("reason_text").Text()})
		p.Continues = p.Continues && !enabled
		if p.Choices[len(p.Choices)-1].Speech.Dir == "rtl" {
			p.Dir = "rtl"
		}
	}
	return p
}

func variables(session *playtest.Session, find string) (all []variable) {
	for _, v := range session.Variables() {
		switch {
		case !holds("$"+v.Name, find):
		case v.Value.Kind() == events.KindString:
			all = append(all, variable{v, v.Value.Text()})
		default:
			all = append(all, variable{v, rpc.AsTyped(v.Value.String())})
		}
	}
	return all
}
