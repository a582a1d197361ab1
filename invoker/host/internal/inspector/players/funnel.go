package players

import (
	"errors"
	"fmt"
	"html/template"
	"slices"
	"strconv"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/steps"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

type funnelView struct {
	Funnel                      admin.Funnel
	Request                     admin.FunnelRequest
	Defined, HasFunnel, IsQuest bool
	Steps                       web.Paged[stage]
	Ends                        []stage
	Waits                       steps.Table
	WaitsTable                  template.HTML
	// Pause is nil unless the quest is paused or withdrawn.
	Pause *admin.PausedQuest
}

// A stage is a row of the funnel.
type stage struct {
	Name, Note, Caption string
	// Tone is the class of its bar.
	Tone       string
	Count, Of  uint64
	Median     time.Duration
	Ninetieth  time.Duration
	WaitingNow steps.Row
}

// Share is the stage's part of the attempts that started.
func (s stage) Share() string { return steps.Share(s.Count, s.Of) }

// pageSteps is how many steps a funnel shows at once.
const pageSteps = 100

func (s section) funnel(r *web.Request) (any, error) {
	q, err := funnelRequest(r)
	if err != nil {
		return nil, web.BadRequest(err)
	}
	f := admin.Funnel{Tree: q.Tree}
	if o, _ := s.outline(q.Tree); steps.HasFunnel(o) {
		found, err := s.world.Funnels.Whole(r.Context(), q)
		if err != nil {
			return nil, err
		}
		f = found[0] // There is just one, since the request is not by day or version. It has the tree's latest name.
	}
	o, defined := s.outline(f.Tree)
	v := funnelView{Funnel: f, Request: q, Defined: defined, HasFunnel: steps.HasFunnel(o), IsQuest: drawing.Category(o) == "quest"}
	if v.Waits, err = steps.Read(r.Context(), s.world.Index, o); err != nil {
		return nil, err
	}
	if v.WaitsTable, err = v.Waits.HTML(); err != nil {
		return nil, err
	}
	if v.Pause, err = s.pauseOf(r.Context(), f.Tree); err != nil {
		return nil, err
	}
	row := func(name, tone string, c admin.FunnelCount) stage {
		seconds := func(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
		return stage{Name: name, Tone: tone, Count: c.Count, Of: f.Started, Median: seconds(c.P50Seconds), Ninetieth: seconds(c.P90Seconds)}
	}
	var reached []stage
	for _, step := range f.Steps {
		at := row(step.Node, "", step.FunnelCount)
		if at.WaitingNow = v.Waits.At(step.Node); step.Removed {
			at.Note = "removed"
		}
		reached = append(reached, at)
	}
	v.Steps, v.Ends = web.Paginate(r, "page", reached, pageSteps), []stage{row("Completed", "completed", f.Completed)}
	for _, n := range o.Nodes {
		if i := slices.IndexFunc(v.Steps.Items, func(s stage) bool { return s.Name == n.ID }); i >= 0 {
			v.Steps.Items[i].Caption = steps.Caption(n)
		}
	}
	for _, failure := range f.Failures {
		v.Ends = append(v.Ends, row("Failed: "+failure.Reason, "failed", failure.FunnelCount))
	}
	v.Ends = append(v.Ends, row("Abandoned", "abandoned", f.Abandoned))
	return v, nil
}

func funnelRequest(r *web.Request) (q admin.FunnelRequest, err error) {
	q = admin.FunnelRequest{Tree: r.Query("name"), From: r.Query("from"), To: r.Query("to")}
	if q.Tree == "" {
		return q, errors.New("name the quest or tree whose funnel to show")
	}
	if version := r.Query("version"); version != "" {
		if q.Version, err = strconv.ParseUint(version, 10, 64); err != nil {
			return q, fmt.Errorf("%.64q is not the number of a version", version)
		}
	}
	return q, nil
}
