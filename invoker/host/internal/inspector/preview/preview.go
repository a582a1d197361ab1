// Package preview lets a writer play the running content in a sandbox: a world in memory with one
// player, which has no way to the store or the streams.
package preview

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/reload"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/persist/record"
)

// A World is all that the section takes from the real one, and none of it can change an owner.
// Its functions are called from many goroutines.
type World struct {
	// Content returns what is in play, and another pointer after a reload.
	Content func() *reload.Content
	// Export and Shared handle [admin.Export] and [admin.GetWorld], for a copy of a real player.
	Export func(context.Context, admin.OwnerRequest, rpc.Progress) (json.RawMessage, error)
	Shared func(context.Context, struct{}, rpc.Progress) (admin.WorldAnswer, error)
}

//go:embed *.html *.css *.js
var files embed.FS

var bundle = &web.Bundle{Name: "preview", Files: files, Funcs: template.FuncMap{
	"byFile": byFile, "data": clipData, "exact": length,
	"whole": func(seconds int64) time.Duration { return time.Duration(seconds) * time.Second },
}}

type section struct {
	world     World
	readOnly  bool
	sandboxes *pool
	// turn is held to use content or any sandbox. They take turns since they share the content,
	// which also keeps them all to one core.
	turn *semaphore.Weighted
	// content is nil until the first sandbox opens.
	content *content
	// running counts the steps that have not ended. Between turns, those are the ones that were given up.
	running atomic.Int32
}

// Mount adds the section to a site.
func Mount(site *web.Site, world World) {
	s := &section{world: world, readOnly: site.ReadOnly, sandboxes: newPool(), turn: semaphore.NewWeighted(1)}
	site.Page("/preview", web.Page{Bundle: bundle, Template: "start.html", Tab: web.Preview, View: s.start})
	site.Page("/preview/sandbox", web.Page{Bundle: bundle, Template: "sandbox.html", Tab: web.Preview, Title: "Sandbox", View: s.show})
	site.Form("/preview/open", web.Form{Harmless: true, Do: s.open})
	site.Form("/preview/close", web.Form{Harmless: true, Do: s.close})
	for name, do := range actions {
		site.Form("/preview/"+name, web.Form{Harmless: true, Do: func(r *web.Request) (web.Answer, error) {
			return web.Answer{}, s.use(r, func(b *sandbox) error { return do(b, r) })
		}})
	}
}

const scenesPerPage = 60

type startView struct {
	Scenes web.Paged[scene]
	// Find filters the scenes. Dialog, Quest and Owner are what a link from another page asks for.
	Find, Dialog, Quest, Owner string
	CanCopy                    bool
	Warnings                   web.Excerpt[string]
}

func (s *section) start(r *web.Request) (any, error) {
	content := s.world.Content()
	v := startView{
		Find: r.Query("find"), Dialog: r.Query("dialog"), Quest: r.Query("quest"), Owner: r.Query("owner"),
		CanCopy: !s.readOnly, Warnings: web.Head(content.Warnings, maxWarnings),
	}
	scenes := slices.DeleteFunc(scenesOf(content), func(c scene) bool { return !holds(c.Name, v.Find) && !holds(c.File, v.Find) })
	v.Scenes = web.Paginate(r, "page", scenes, scenesPerPage)
	return v, nil
}

func holds(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}

// open makes a sandbox, as a copy of the form's owner if it has one, and starts its dialog or quest.
func (s *section) open(r *web.Request) (web.Answer, error) {
	from, err := s.origin(r.Context(), events.Owner(r.Field("owner")))
	if err != nil {
		return web.Answer{}, err
	}
	var id string
	err = s.inTurn(r.Context(), func(latest *content) (err error) {
		b := &sandbox{from: from}
		if err := s.run(b, func() error { return openAt(b, latest, r) }); err != nil {
			return err
		}
		s.sandboxes.leave(r.Field("former"))
		id, err = s.sandboxes.add(b)
		return err
	})
	return web.Answer{Goto: "/preview/sandbox?" + url.Values{"id": {id}}.Encode()}, err
}

func openAt(b *sandbox, c *content, r *web.Request) (err error) {
	if err := b.begin(c); err != nil {
		return web.Refused(err)
	}
	if r.Field("dialog") != "" {
		err = talk(b, r)
	} else if r.Field("quest") != "" {
		err = accept(b, r)
	}
	// The sandbox opens all the same, since that is where missing params can be given.
	if err != nil {
		b.chat.fault(err)
	}
	return nil
}

// origin reads a real owner and the world's variables. For no owner it returns the zero origin.
func (s *section) origin(ctx context.Context, owner events.Owner) (o origin, err error) {
	if owner == "" {
		return o, nil
	}
	if s.readOnly {
		return o, web.ErrReadOnly
	}
	if err := owner.Validate(); err != nil {
		return o, web.BadRequest(err)
	}
	if o.export, err = s.world.Export(ctx, admin.OwnerRequest{Owner: owner}, nil); err != nil {
		return o, fmt.Errorf("copy %s: %w", owner, err)
	}
	if len(o.export) > maxStateBytes {
		return o, web.Refused(fmt.Errorf("copy %s: %w", owner, errTooLarge))
	}
	var saved struct{ State record.Owner }
	if json.Unmarshal(o.export, &saved) == nil && cmp.Or(len(saved.State.Vars), len(saved.State.Trees), len(saved.State.Finished)) == 0 {
		return o, web.NotFound(fmt.Errorf("%s has nothing saved to copy: check the name", owner))
	}
	shared, err := s.world.Shared(ctx, struct{}{}, nil)
	if err != nil {
		return o, fmt.Errorf("copy the world's variables: %w", err)
	}
	o.world = map[string]events.Value{}
	for _, v := range shared.Variables {
		if !v.Changed.At.IsZero() {
			o.world[v.Name] = v.Value
		}
	}
	return o, nil
}

func (s *section) close(r *web.Request) (web.Answer, error) {
	s.sandboxes.remove(r.Query("id"))
	return web.Answer{Goto: "/preview"}, nil
}
