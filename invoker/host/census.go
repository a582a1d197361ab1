package host

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// maxListedAside bounds the saves that a census names one by one.
const maxListedAside = 1000

// Census counts the live world, without holding up play.
func (h *Host) Census(ctx context.Context, p Progress) (Census, error) {
	parts, err := censusVerb.everywhere(ctx, h, order{}, p)
	if err != nil {
		return Census{}, err
	}
	for _, part := range parts[1:] {
		addCensus(&parts[0], part)
	}
	return parts[0], nil
}

var censusVerb = newVerb("census", func(p *partition, ctx context.Context, _ order, progress Progress) (census Census, err error) {
	err = p.alone(ctx, func(ctx context.Context) error {
		// An Invoker of its own tries the saves that no owner's load has tried yet, beside play.
		trial, err := world.NewPartition(p.cfg.Definitions, p.engine.share, world.Config{Source: p.store})
		if err == nil {
			census, err = count(progress.watch(ctx, "counting", p.store.Walk), time.Now(), trial)
		}
		return err
	})
	return census, err
})

// add counts another partition too.
func addCensus(c *Census, other Census) {
	c.Owners, c.SetAside = c.Owners+other.Owners, c.SetAside+other.SetAside
	c.Aside = append(c.Aside, other.Aside...)
	slices.SortFunc(c.Aside, byOwner)
	c.Aside = c.Aside[:min(len(c.Aside), maxListedAside)]
	for _, more := range other.Crowds {
		i, found := slices.BinarySearchFunc(c.Crowds, more, byPlace)
		if !found {
			c.Crowds = slices.Insert(c.Crowds, i, more)
			continue
		}
		crowd := &c.Crowds[i]
		crowd.Runs += more.Runs
		crowd.MeanSeconds += (more.MeanSeconds - crowd.MeanSeconds) * float64(more.Runs) / float64(crowd.Runs)
		crowd.LongestSeconds = max(crowd.LongestSeconds, more.LongestSeconds)
	}
}

func byOwner(a, b Aside) int {
	return cmp.Or(cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Tree, b.Tree))
}

func byPlace(a, b Crowd) int {
	return cmp.Or(cmp.Compare(a.Tree, b.Tree), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Node, b.Node))
}

// CensusOf counts the world in a backup, as of when it was made.
func CensusOf(ctx context.Context, backup string, p Progress) (Census, error) {
	return count(p.watch(ctx, "counting", persist.ReadArchive(backup)), time.Time{}, nil)
}

// A tally holds times on the world's clock, whose present is in the last key of all.
type tally struct {
	Census
	crowds map[Crowd]*gathering
	world  record.World
	// trial tells which saves today's definitions set aside. Without it, the tally goes by
	// those that the world lists.
	trial *world.World
}

type gathering struct {
	runs          int
	sum, earliest float64
}

func count(walk record.Walk, now time.Time, trial *world.World) (Census, error) {
	t := tally{trial: trial, Census: Census{Crowds: []Crowd{}, Aside: []Aside{}}, crowds: map[Crowd]*gathering{}}
	if err := walk(t.addKey); err != nil {
		return Census{}, err
	}
	present := time.Duration(t.world.Clock).Seconds()
	if !now.IsZero() {
		present = max(present, time.Duration(now.UnixNano()-t.world.Offset).Seconds())
	}
	for crowd, g := range t.crowds {
		crowd.Runs, crowd.MeanSeconds, crowd.LongestSeconds = g.runs, max(0, present-g.sum/float64(g.runs)), max(0, present-g.earliest)
		t.Crowds = append(t.Crowds, crowd)
	}
	slices.SortFunc(t.Crowds, byPlace)
	slices.SortFunc(t.Aside, byOwner)
	return t.Census, nil
}

func (t *tally) addKey(key string, value []byte) (err error) {
	switch {
	case key == record.WorldKey:
		t.world, err = record.DecodeWorld(value)
	case strings.HasPrefix(key, record.AsidePrefix) && t.trial == nil:
		owner, tree := record.ParseAsideKey(key)
		t.addAside(Aside{Owner: owner, Tree: tree, Reason: string(value)})
	case strings.HasPrefix(key, record.OwnerPrefix):
		var o record.Owner
		o, err = record.DecodeOwner(value)
		t.Owners++
		for i := range o.Trees {
			t.addRun(&o.Trees[i])
		}
		if name := events.Owner(key[len(record.OwnerPrefix):]); err == nil && t.trial != nil {
			err = t.trial.Incompatible(name, &o, func(p patch.Result) { t.addAside(Aside{Owner: name, Tree: p.Tree, Reason: p.Reason}) })
		}
	}
	return err
}

func (t *tally) addAside(a Aside) {
	if t.SetAside++; len(t.Aside) < maxListedAside {
		t.Aside = append(t.Aside, a)
	}
}

func (t *tally) addRun(run *record.Tree) {
	since := time.Duration(run.Since).Seconds()
	for _, n := range run.Nodes {
		crowd := Crowd{Tree: run.Name, Version: run.Version, Node: n.ID}
		g := t.crowds[crowd]
		if g == nil {
			g = &gathering{earliest: since}
			t.crowds[crowd] = g
		}
		g.runs, g.sum, g.earliest = g.runs+1, g.sum+since, min(g.earliest, since)
	}
}
