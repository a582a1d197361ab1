package inspector

import (
	"context"
	"fmt"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/census"
	"github.com/throughline-engine/throughline/persist"
)

type overviewView struct {
	Status admin.Status
	Census census.Recent
	Runs   int
	Groups []group
}

// A group is the definitions of one category.
type group struct {
	Title, category string
	Trees           []summary
}

type summary struct {
	Name        string
	Version     uint64
	Nodes, Runs int
}

func (in *inspector) overview(ctx context.Context, _ string) (any, error) {
	v := overviewView{Status: in.world.Status(ctx), Census: in.world.LatestCensus(), Groups: []group{
		{Title: "Quests", category: "quest"}, {Title: "Dialogs", category: "dialog"}, {Title: "Trees", category: "tree"}, {Title: "Brains", category: "brain"},
	}}
	runs := v.Census.Runs()
	for _, n := range runs {
		v.Runs += n
	}
	for _, o := range in.world.Outlines() {
		for i := range v.Groups {
			if g := &v.Groups[i]; g.category == categoryOf(o) {
				g.Trees = append(g.Trees, summary{o.Name, o.Version, len(o.Nodes), runs[o.Name]})
			}
		}
	}
	return v, nil
}

type savesView struct {
	Saves  []persist.Save
	Census census.Recent
}

func (in *inspector) saves(ctx context.Context, _ string) (any, error) {
	saves, err := in.world.Saves(ctx)
	if err != nil {
		return nil, fmt.Errorf("list saves: %w", err)
	}
	return savesView{saves, in.world.LatestCensus()}, nil
}
