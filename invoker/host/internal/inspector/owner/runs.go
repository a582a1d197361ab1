package owner

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
)

// A standing is where an owner stands, which both pages start from.
type standing struct {
	Owner  events.Owner
	State  invoker.State
	Online bool
	Runs   []*run
	// Expired names the quests that are saved as running, though their period or season is over.
	Expired []string
	// Problems are why some part of the page is missing.
	Problems []error

	outlines []invoker.Outline
}

// A run is a tree that the owner is in.
type run struct {
	invoker.TreeState
	exec.RunDetails
	Owner events.Owner
	// Pause is who paused it, and why.
	Pause admin.Origin

	// outline has no nodes if today's definitions lack the tree.
	outline invoker.Outline
	nodes   []exec.ActiveNode
	// at is when the nodes' timers were read.
	at time.Time
}

func (s section) readStanding(r *web.Request) (*standing, error) {
	owner, err := r.Owner("name")
	if err != nil {
		return nil, err
	}
	ctx, st := r.Context(), &standing{Owner: owner, outlines: s.Game.Outlines()}
	if err := s.query(ctx, owner, "state", &st.State); err != nil {
		return nil, err
	}
	// A broken owner is the one that most needs looking at, so the rest may fail in part.
	seen, err := s.Owners.View(ctx, owner)
	st.note("the trees", err)
	st.Online = seen.Online
	for _, state := range st.State.Trees {
		// A process of an older release does not say when it read the timers.
		in := &run{TreeState: state, RunDetails: seen.Runs[state.Tree], Owner: owner, at: cmp.Or(seen.At, time.Now())}
		in.outline, _ = drawing.Find(st.outlines, state.Tree)
		for _, a := range seen.Nodes {
			if a.Tree == in.Tree && a.Index < len(in.outline.Nodes) { // a reload may have come between
				in.nodes = append(in.nodes, a)
			}
		}
		st.Runs = append(st.Runs, in)
	}
	for _, tree := range slices.Sorted(maps.Keys(seen.Runs)) {
		if seen.Runs[tree].Expired {
			st.Expired = append(st.Expired, tree)
		}
	}
	if slices.ContainsFunc(st.Runs, func(in *run) bool { return in.Paused }) {
		shared, err := s.Shared.Get(ctx, struct{}{}, nil)
		st.note("the pauses", err)
		for _, p := range shared.Paused {
			if in := st.Run(p.Quest); in != nil {
				in.Pause = p.Changed
			}
		}
	}
	return st, nil
}

func (st *standing) note(part string, err error) {
	if err != nil {
		st.Problems = append(st.Problems, fmt.Errorf("read %s: %w", part, err))
	}
}

// Run returns the owner's run of a tree, or nil.
func (st *standing) Run(tree string) *run {
	if i := slices.IndexFunc(st.Runs, func(in *run) bool { return in.Tree == tree }); i >= 0 {
		return st.Runs[i]
	}
	return nil
}

// Category is as in package drawing, or "tree" for one that today's definitions lack.
func (in *run) Category() string { return drawing.Category(in.outline) }

// Drawing shows the tree with the counts and the time left on its active nodes.
func (in *run) Drawing() template.HTML {
	marks := map[int]drawing.Mark{}
	for _, a := range in.nodes {
		mark := drawing.Mark{Active: true}
		if c, counts := in.Counts[a.Index]; counts {
			mark.Progress = humanize.Comma(c.Done) + " of " + humanize.Comma(c.Target)
		}
		switch left := web.Length(a.Timer); {
		case a.Timer == 0:
		case in.Paused:
			mark.Note = "paused with " + left + " left"
		case a.Play:
			mark.Note = left + " of play left"
		default:
			mark.Until = in.at.Add(a.Timer)
		}
		marks[a.Index] = mark
	}
	return drawing.Draw(in.outline, marks)
}

// A board is the variables that a tree, or a subtree of it, keeps for this run.
type board struct {
	Of     string
	Values map[string]events.Value
}

// Boards leaves out what extensions keep there.
func (in *run) Boards() (boards []board) {
	for _, a := range in.nodes {
		values := maps.Collect(a.Board.Fields())
		maps.DeleteFunc(values, func(name string, _ events.Value) bool { return strings.HasPrefix(name, "$") })
		if len(values) > 0 {
			boards = append(boards, board{cmp.Or(in.outline.Nodes[a.Index].ID, in.Tree), values})
		}
	}
	return boards
}
