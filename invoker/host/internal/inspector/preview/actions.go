package preview

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/playtest"
)

// actions are the forms of a sandbox's page, by the end of their path.
var actions = map[string]func(*sandbox, *web.Request) error{
	"talk": talk, "choose": choose, "leave": leave, "reply": reply, "language": setLanguage, "pace": setPace,
	"set": set, "send": send, "accept": accept, "skip": skip, "back": back, "reset": reset,
}

func talk(b *sandbox, r *web.Request) error {
	name := r.Field("dialog")
	params, err := parseJSON("the params", r.Field("params"))
	if err != nil {
		return err
	}
	return b.step(func() error {
		if err := b.session.Leave(); err != nil {
			return err
		}
		b.chat.add(entry{Kind: sceneEntry, Text: web.Clip(name)})
		b.dialog = name
		return b.session.Talk(name, params)
	})
}

// choose takes the token of the prompt that the page showed, so that no answer goes to a later one.
func choose(b *sandbox, r *web.Request) error {
	if r.Field("prompt") != b.chat.open.Get("prompt").Text() {
		return web.Refused(errors.New("the conversation has moved on from that line"))
	}
	return b.step(func() error { return b.session.Choose(r.Field("choice")) })
}

func leave(b *sandbox, _ *web.Request) error { return b.step(b.session.Leave) }

func reply(b *sandbox, r *web.Request) error {
	data, err := parseJSON("the reply's data", r.Field("data"))
	if err != nil {
		return err
	}
	ok, said := r.Field("ok") != "", "The game refuses"
	if ok {
		said = "The game agrees"
	}
	return b.step(func() error {
		b.chat.add(entry{Kind: actionEntry, Text: said, Data: web.Clip(r.Field("data"))})
		return b.session.Reply(r.Field("request"), ok, data)
	})
}

func setLanguage(b *sandbox, r *web.Request) error {
	return b.step(func() error { return b.session.SetLanguage(r.Field("lang")) })
}

func setPace(b *sandbox, r *web.Request) error {
	return b.step(func() error {
		b.runOn = r.Field("pace") == "choices"
		return nil
	})
}

// set takes the value as it is typed if the variable holds text, and otherwise as JSON.
func set(b *sandbox, r *web.Request) (err error) {
	name, value := strings.TrimPrefix(r.Field("variable"), "$"), events.String(r.PostForm.Get("value"))
	holdsText := func(v playtest.Variable) bool { return v.Name == name && v.Value.Kind() == events.KindString }
	if !slices.ContainsFunc(b.session.Variables(), holdsText) {
		if value, err = parseJSON("the value of "+name, r.Field("value")); err != nil {
			return err
		}
	}
	return b.step(func() error {
		b.chat.add(entry{Kind: actionEntry, Text: "You set " + web.Clip(name) + " to", Data: web.Clip(value)})
		return b.session.Set(name, value)
	})
}

func send(b *sandbox, r *web.Request) error {
	name, data := r.Field("name"), events.Body(r.Field("data"))
	to := cmp.Or(events.Owner(r.Field("to")), b.session.Player())
	if err := errors.Join(events.ValidateName(name), data.Validate(), to.Validate()); err != nil {
		return web.BadRequest(err)
	}
	return b.step(func() error {
		if r.Field("broadcast") != "" {
			b.chat.add(entry{Kind: actionEntry, Text: "You broadcast " + name, Data: clipData(data)})
			return b.session.Broadcast(name, data)
		}
		sent := entry{Kind: actionEntry, Text: "You send " + name, Data: clipData(data)}
		if to != b.session.Player() {
			sent.Owner = to
		}
		b.chat.add(sent)
		taken, err := b.session.SendTo(to, name, data)
		if !taken {
			b.chat.add(entry{Kind: noteEntry, Text: "Nothing was waiting for that event."})
		}
		return err
	})
}

func accept(b *sandbox, r *web.Request) error {
	params, err := parseJSON("the params", r.Field("params"))
	if err != nil {
		return err
	}
	if b.quest = r.Field("quest"); r.Field("grant") != "" {
		return b.step(func() error { return b.session.Grant(r.Field("quest"), params) })
	}
	data := events.Data{"quest": r.Field("quest")}
	if !params.IsNil() {
		data["params"] = params
	}
	body, err := data.Body()
	if err != nil {
		return web.BadRequest(err)
	}
	return b.step(func() error {
		_, err := b.session.Send("quest.accept", body)
		return err
	})
}

func skip(b *sandbox, r *web.Request) error {
	d, err := web.ParseLength(r.Field("by"))
	if r.Field("by") == "next" {
		if d, err = b.nextTimer(b.quests()), nil; d == 0 {
			return web.Refused(errors.New("no timer is running"))
		}
	}
	if err != nil {
		return err
	}
	return b.step(func() error {
		b.chat.add(entry{Kind: actionEntry, Text: "You skip " + length(d)})
		return b.session.Skip(d)
	})
}

func back(b *sandbox, _ *web.Request) error {
	if err := b.rewind(len(b.moments) - 2); err != nil {
		return web.Refused(err)
	}
	return nil
}

func reset(b *sandbox, _ *web.Request) error {
	if err := b.begin(b.latest); err != nil {
		return web.Refused(err)
	}
	return nil
}

// parseJSON returns nil for an empty text.
func parseJSON(what, text string) (v events.Value, _ error) {
	if err := events.Unmarshal([]byte(cmp.Or(text, "null")), &v); err != nil {
		return v, web.BadRequest(fmt.Errorf(`read %.100s: want JSON, such as 5, true or {"name": "text"}: %w`, what, err))
	}
	return v, nil
}
