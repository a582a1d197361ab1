package funnels

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Report adds up the pages that answer one request.
type Report struct {
	catalog *catalog.Catalog
	request admin.FunnelRequest
	groups  map[group]tallies
	// currentIDs remembers where the migrations have led each step.
	currentIDs map[savedStep]string
}

// A group is the attempts of one [admin.Funnel].
type group struct {
	tree, day string
	version   uint64
}

type savedStep struct {
	tree, id string
	version  uint64
}

// tallies are by stage, and then by the step's id or the failure's reason.
type tallies map[record.FunnelStage]map[string]*record.Tally

// NewReport returns an empty one.
func NewReport(c *catalog.Catalog, request admin.FunnelRequest) *Report {
	return &Report{catalog: c, request: request, groups: map[group]tallies{}, currentIDs: map[savedStep]string{}}
}

// Add takes a page from any partition.
func (r *Report) Add(page Page) error {
	for _, count := range page.Counts {
		key, err := record.ParseFunnelKey(count.Key)
		if err != nil {
			return err
		}
		saved, err := record.DecodeTally(count.Value)
		if err != nil {
			return err
		}
		if r.request.Version == 0 || r.request.Version == key.Version {
			r.tallyFor(key).Merge(&saved)
		}
	}
	return nil
}

func (r *Report) tallyFor(key record.FunnelKey) *record.Tally {
	g := group{tree: currentName(r.catalog, key.Tree)}
	if r.request.ByDay {
		g.day = key.Day
	}
	if r.request.ByVersion {
		g.version = key.Version
	}
	if t := r.catalog.ByName[g.tree]; t != nil && key.Stage == record.FunnelReached {
		step := savedStep{g.tree, key.Name, key.NamedIn}
		if r.currentIDs[step] == "" {
			r.currentIDs[step] = patch.FollowNode(t, key.NamedIn, key.Name)
		}
		key.Name = r.currentIDs[step]
	}
	if r.groups[g] == nil {
		r.groups[g] = tallies{}
	}
	all := r.groups[g]
	if all[key.Stage] == nil {
		all[key.Stage] = map[string]*record.Tally{}
	}
	if all[key.Stage][key.Name] == nil {
		all[key.Stage][key.Name] = &record.Tally{}
	}
	return all[key.Stage][key.Name]
}

// Funnels returns what has been added, in order. It refuses a name that has no funnel and no counts.
func (r *Report) Funnels() ([]admin.Funnel, error) {
	if q := r.request; q.Tree != "" && len(r.groups) == 0 {
		name := currentName(r.catalog, q.Tree)
		_, formerly := r.catalog.Successors[q.Tree]
		switch t := r.catalog.ByName[name]; {
		case t == nil && !formerly:
			return nil, refuse("no quest or tree is named %.64q", q.Tree)
		case t != nil && !t.HasFunnel:
			return nil, refuse("%s has no funnel: only quests and plain trees do", name)
		case !q.ByDay && !q.ByVersion:
			r.groups[group{tree: name}] = nil
		}
	}
	funnels := []admin.Funnel{}
	for _, g := range slices.SortedFunc(maps.Keys(r.groups), func(a, b group) int {
		return cmp.Or(cmp.Compare(a.tree, b.tree), cmp.Compare(a.day, b.day), cmp.Compare(a.version, b.version))
	}) {
		funnels = append(funnels, r.funnel(g))
	}
	return funnels, nil
}

func (r *Report) funnel(g group) admin.Funnel {
	all := r.groups[g]
	sum := func(stage record.FunnelStage) admin.FunnelCount {
		var total record.Tally
		for _, t := range all[stage] {
			total.Merge(t)
		}
		return describe(&total)
	}
	f := admin.Funnel{
		Tree: g.tree, Day: g.day, Version: g.version, Started: sum(record.FunnelStarted).Count,
		Steps:     steps(r.catalog.ByName[g.tree], all[record.FunnelReached]),
		Completed: sum(record.FunnelCompleted), Failed: sum(record.FunnelFailed), Abandoned: sum(record.FunnelAbandoned),
	}
	// A load between two pages could leave more ends than starts.
	f.Active = f.Started - min(f.Started, f.Completed.Count+f.Failed.Count+f.Abandoned.Count)
	for reason, t := range all[record.FunnelFailed] {
		f.Failures = append(f.Failures, admin.FunnelFailure{Reason: reason, FunnelCount: describe(t)})
	}
	slices.SortFunc(f.Failures, func(a, b admin.FunnelFailure) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Reason, b.Reason))
	})
	return f
}

// steps takes a nil tree for one that is no longer defined.
func steps(t *catalog.Tree, reached map[string]*record.Tally) (steps []admin.FunnelStep) {
	removed := maps.Clone(reached)
	for i := 0; t != nil && i < len(t.Steps); i++ {
		id := t.Nodes[t.Steps[i]].FullID
		steps = append(steps, admin.FunnelStep{Node: id, FunnelCount: describe(reached[id])})
		delete(removed, id)
	}
	for _, id := range slices.Sorted(maps.Keys(removed)) {
		steps = append(steps, admin.FunnelStep{Node: id, Removed: true, FunnelCount: describe(removed[id])})
	}
	return steps
}

func describe(t *record.Tally) admin.FunnelCount {
	if t == nil || t.Count() == 0 {
		return admin.FunnelCount{}
	}
	return admin.FunnelCount{
		Count: t.Count(), TotalSeconds: t.Seconds(), MeanSeconds: math.Round(1000*t.Seconds()/float64(t.Count())) / 1000,
		P50Seconds: t.Percentile(50), P90Seconds: t.Percentile(90), P99Seconds: t.Percentile(99),
	}
}
