// Package saves is the page of the world's saves with its forms, and the downloads of a backup and of an export.
package saves

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	store "github.com/throughline-engine/throughline/invoker/host/internal/saves"
	"github.com/throughline-engine/throughline/persist"
)

// A World is what the section works on.
type World struct {
	Saves  store.Store
	Export func(context.Context, admin.OwnerRequest, rpc.Progress) (json.RawMessage, error)
	// Cluster says that the world cannot load.
	Cluster bool
}

const pageSize = 50

//go:embed *.html *.css
var files embed.FS

var bundle = &web.Bundle{Name: "saves", Files: files, Funcs: template.FuncMap{
	"usableName": func(name string) bool { return persist.CheckSaveName(name) == nil },
	"automatic":  func(name string) bool { return strings.HasPrefix(name, "before-load-") },
}}

type section struct {
	world World
	site  *web.Site
	jobs  *jobs
}

// Mount adds the section to a site.
func Mount(site *web.Site, world World) {
	s := section{world, site, &jobs{life: site.Lifetime}}
	site.Page("/saves", web.Page{Bundle: bundle, Template: "saves.html", Tab: web.Saves, View: s.page})
	site.Form("/saves/save", web.Form{Ask: s.askSave, Do: s.save})
	site.Form("/saves/load", web.Form{Ask: s.askLoad, Do: s.load})
	site.Form("/saves/delete", web.Form{Ask: s.askDelete, Do: s.delete})
	site.Form("/saves/check", web.Form{Do: s.check})
	site.Download("/saves/download", s.download(s.sendBackup))
	site.Download("/export", s.download(s.sendExport))
}

type view struct {
	Saves web.Paged[persist.Save]
	// Job is the latest, or nil. Made is the save that it made, if that is still there.
	Job  *job
	Made *persist.Save

	Cluster, ReadOnly bool
}

// Busy reports whether a job is running.
func (v view) Busy() bool { return v.Job != nil && v.Job.Ended.IsZero() }

func (s section) page(r *web.Request) (any, error) {
	// The job is read first, so that one that has ended finds its save in the list.
	v := view{Job: s.jobs.latest(), Cluster: s.world.Cluster, ReadOnly: s.site.ReadOnly}
	all, err := s.list(r.Context())
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b persist.Save) int { return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.Name, b.Name)) })
	if v.Saves = web.Paginate(r, "page", all, pageSize); v.Job != nil {
		v.Made = named(all, v.Job.Made)
	}
	return v, nil
}

func (s section) list(ctx context.Context) ([]persist.Save, error) {
	all, err := s.world.Saves.List(ctx)
	if err != nil {
		return nil, fmt.Errorf("list saves: %w", err)
	}
	return all, nil
}

// find fails with [persist.ErrBadName] or [persist.ErrNoSave] if there is no such save.
func (s section) find(ctx context.Context, name string) (persist.Save, error) {
	if err := persist.CheckSaveName(name); err != nil {
		return persist.Save{}, err
	}
	all, err := s.list(ctx)
	if err != nil {
		return persist.Save{}, err
	}
	if save := named(all, name); save != nil {
		return *save, nil
	}
	return persist.Save{}, fmt.Errorf("save %q: %w", name, persist.ErrNoSave)
}

func named(all []persist.Save, name string) *persist.Save {
	if i := slices.IndexFunc(all, func(s persist.Save) bool { return s.Name == name }); i >= 0 && name != "" {
		return &all[i]
	}
	return nil
}
