package players

import (
	"slices"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/bulk"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/steps"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

type ownersView struct {
	Filter             steps.Filter
	Defined, HasFunnel bool
	Waits              steps.Table
	Statuses           []statusTab
	// Nodes are those that the filter offers.
	Nodes  []steps.Row
	Owners []listedOwner
	Sequel sequel
	Repair bulk.Form
	At     time.Time
}

type statusTab struct {
	Label, Link string
	// Owners are counted over the whole tree, as they are saved.
	Owners  int
	Current bool
}

type listedOwner struct {
	admin.ListedOwner
	Waited time.Duration
}

func (s section) owners(r *web.Request) (any, error) {
	f := steps.ReadFilter(r.Query)
	filter, err := f.Request()
	if err != nil {
		return nil, err
	}
	page, err := s.world.Index.SomeOwners(r.Context(), admin.OwnersRequest{OwnerFilter: filter, Limit: pageOwners, After: r.Query("after")})
	if err != nil {
		return nil, err
	}
	o, defined := s.outline(f.Tree)
	waits, err := steps.Read(r.Context(), s.world.Index, o)
	if err != nil {
		return nil, err
	}
	v := ownersView{
		Filter: f, Defined: defined, HasFunnel: defined && steps.HasFunnel(o),
		Waits: waits, Statuses: statusTabs(f, waits.Totals), Nodes: slices.Concat(waits.Steps, waits.Containers),
		Sequel: sequel{List: "owner-rows", Wanted: pageOwners - len(page.Owners)}, Repair: bulk.NewForm(f, o), At: time.Now(),
	}
	if chosen := waits.At(f.Node); f.Node != "" && chosen.Owners == 0 {
		v.Nodes = append(v.Nodes, chosen)
	}
	if r.Query("after") != "" {
		v.Sequel.First = f.Link()
	}
	if page.Next != "" {
		v.Sequel.Next = r.Link("after", page.Next)
	}
	for _, owner := range page.Owners {
		v.Owners = append(v.Owners, listedOwner{owner, time.Duration(owner.WaitedSeconds * float64(time.Second))})
	}
	return v, nil
}

func statusTabs(f steps.Filter, t steps.Totals) []statusTab {
	tab := func(label string, status admin.OwnerStatus, owners int) statusTab {
		current := f.Status == string(status) || status == "" && f.Status == string(admin.OwnerActive)
		return statusTab{label, steps.Filter{Tree: f.Tree, Status: string(status)}.Link(), owners, current}
	}
	return []statusTab{
		tab("Under way", "", t.Runs), tab("Set aside", admin.OwnerSetAside, t.SetAside),
		tab("Completed", admin.OwnerCompleted, t.Completed), tab("Failed or abandoned", admin.OwnerFailed, t.Failed),
	}
}
