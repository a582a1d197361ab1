package invoker_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/persist/record"
)

// A passage is one step of a random quest or dialog. Its serial goes into what it pays, and
// stays the same whatever its id becomes.
type passage struct {
	kind, id, subtree string
	serial, target    int
}

func (p passage) path() string {
	if p.subtree == "" {
		return p.id
	}
	return p.subtree + "/" + p.id
}

func (p passage) node() nodes.Node {
	data, inner := events.Data{"serial": p.serial}, fmt.Sprint("in", p.serial)
	gift, count := nodes.Emit(inner, events.RewardGrant, data), quest.Count(inner, "kill", p.target)
	node := map[string]nodes.Node{
		"count":       quest.Count(p.id, "kill", p.target),
		"reward":      quest.Reward(p.id, data),
		"repeat":      nodes.Repeat(p.id, p.target, count),
		"pick":        quest.Pick(p.id, count, quest.Reward(inner+"b", data)),
		"all":         nodes.All(p.id, count, quest.Reward(inner+"b", data)),
		"line":        innkeeper.Says(p.id),
		"once line":   innkeeper.Asks(p.id, dialog.Choice("yes", gift)).Once(),
		"once choice": innkeeper.Asks(inner+"b", dialog.Choice(p.id, gift).Once(), dialog.Choice("no")),
	}[p.kind]
	if p.subtree != "" {
		return nodes.Subtree(p.subtree, nodes.Tree("sub", node), nil)
	}
	return node
}

// A plot is one release of a random quest or dialog.
type plot struct {
	isQuest        bool
	name           string
	version        uint64
	steps, removed []passage
	// migrations are by version, and formerly are the earlier names that the author has listed.
	migrations [][]nodes.MigrationStep
	formerly   []string
}

func (p plot) release() (r release) {
	var steps []nodes.Node
	for _, s := range p.steps {
		steps = append(steps, s.node())
	}
	if r = append(r, dialog.New(p.name, steps...).Version(p.version)); p.isQuest {
		r[0] = quest.New(p.name, steps...).Version(p.version).FailOn("die")
	}
	for i, m := range p.migrations {
		r = append(r, nodes.Migrate(p.name, uint64(i+1), m...))
	}
	for _, name := range p.formerly {
		r = append(r, nodes.RenameTree(name, p.name))
	}
	return r
}

// An author edits plots, and forgets the migration half of the time.
type author struct {
	t      *rapid.T
	serial int
}

func (a *author) below(n int) int { return rapid.IntRange(0, n-1).Draw(a.t, "n") }

func (a *author) newID() string {
	a.serial++
	return fmt.Sprint("n", a.serial)
}

func (a *author) passage(isQuest bool) passage {
	kinds := []string{"once choice", "once line", "line"}
	if isQuest {
		kinds = []string{"reward", "count", "reward", "repeat", "pick", "all"}
	}
	id := a.newID()
	return passage{kind: kinds[a.below(len(kinds))], id: id, serial: a.serial, target: 1 + a.below(3)}
}

func (a *author) edit(p plot) plot {
	p.steps, p.removed = slices.Clone(p.steps), slices.Clone(p.removed)
	i, j, careful := a.below(len(p.steps)), a.below(len(p.steps)), a.below(2) == 0
	var migration []nodes.MigrationStep
	rename := func(s *passage) {
		was := *s
		if s.id = a.newID(); s.kind != "once choice" {
			migration = append(migration, nodes.RenameNode(was.path(), s.path()))
			return
		}
		line := passage{id: fmt.Sprint("in", s.serial, "b"), subtree: s.subtree}
		migration = append(migration, dialog.RenameChoice(line.path(), was.id, s.id))
	}
	switch s := &p.steps[i]; rapid.SampledFrom([]string{"rename", "remove", "restore", "insert", "swap", "target", "subtree", "name"}).Draw(a.t, "edit") {
	case "rename":
		rename(s)
	case "remove":
		if len(p.steps) > 1 {
			p.removed = append(p.removed, *s)
			p.steps = slices.Delete(p.steps, i, i+1)
		}
	case "restore":
		if len(p.removed) > 0 {
			p.steps, p.removed = slices.Insert(p.steps, i, p.removed[0]), p.removed[1:]
			if a.below(2) == 0 {
				rename(&p.steps[i])
			}
		}
	case "insert":
		p.steps = slices.Insert(p.steps, i, a.passage(p.isQuest))
	case "swap":
		p.steps[i], p.steps[j] = p.steps[j], p.steps[i]
	case "target":
		s.target = 1 + a.below(3)
	case "subtree":
		was := *s
		if s.subtree = a.newID(); was.subtree != "" {
			migration = append(migration, nodes.RenameNode(was.subtree, s.subtree))
		} else {
			migration = append(migration, nodes.RenameNode(was.path(), s.path()))
		}
	case "name":
		if careful {
			p.formerly = append(slices.Clip(p.formerly), p.name)
		}
		p.name = a.newID()
	}
	if careful {
		p.version, p.migrations = p.version+1, append(slices.Clip(p.migrations), migration)
	}
	return p
}

var readers = []events.Owner{ann, bob, "player.cy"}

func (a *author) play(w *driver, p plot) {
	for range a.below(12) {
		o := readers[a.below(len(readers))]
		switch move := a.below(7); {
		case move < 2:
			p.begin(w, o)
		case move < 5:
			p.advance(w, o, a.below(2))
		case !p.isQuest:
			w.send(o, "dialog.end", "")
		case move == 5:
			w.send(o, "die", "")
		default:
			w.send(o, "quest.abandon", events.Body(`{"quest":"`+p.name+`"}`))
		}
	}
}

func (p plot) begin(w *driver, o events.Owner) {
	if p.isQuest {
		w.send(o, "quest.accept", events.Body(`{"quest":"`+p.name+`"}`))
	} else {
		w.send(o, "dialog.start", events.Body(`{"dialog":"`+p.name+`"}`))
	}
}

func (p plot) advance(w *driver, o events.Owner, choice int) {
	if !w.answer(o, choice) {
		w.send(o, "kill", "")
	}
}

// reported says whether check would name an edit, against the manifest of any release so
// far, or the world would refuse it.
func reported(w *driver, r release, manifests []record.Shape) bool {
	inv := embedded(w.t, r...)
	return w.refusal(r) != nil || slices.ContainsFunc(manifests, func(was record.Shape) bool { return len(must(inv.Breaks(was))) > 0 })
}

func TestAnEditIsReportedOrElsePaysOnceAndStrandsNobody(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := &author{t: t}
		p := plot{isQuest: a.below(2) == 0, name: "first", version: 1}
		for range 1 + a.below(4) {
			p.steps = append(p.steps, a.passage(p.isQuest))
		}
		w := hosted(t, p.release()...)
		p.begin(w, ann)
		a.play(w, p)
		if a.below(4) == 0 {
			w.untrack()
			w.restart()
		}
		manifests := w.Shapes()
		for range 1 + a.below(6) {
			next := a.edit(p)
			if a.below(3) == 0 {
				next = a.edit(next)
			}
			if reported(w, next.release(), manifests) {
				continue
			}
			w.restart(next.release()...)
			manifests = append(manifests, w.Shapes()...)
			a.play(w, next)
			if w.commit(); next.version > p.version && a.below(3) == 0 && w.refusal(p.release()) == nil {
				w.restart(p.release()...)
				a.play(w, p)
				w.restart(next.release()...)
			}
			p = next
		}

		for _, o := range readers {
			for range 2 {
				p.begin(w, o)
				for i := 0; i < 200 && len(w.state(o).Trees) > 0; i++ {
					p.advance(w, o, 0)
				}
				require.Empty(t, w.state(o).Trees, "%s cannot finish: %s", o, must(w.store.Get(record.AsideKey(o, p.name))))
			}
			require.Equal(t, "success", w.state(o).Finished[p.name], o)
			if p.isQuest {
				var journal quest.Journal
				require.NoError(t, json.Unmarshal(must(w.Query(o, "journal")), &journal))
				require.Equal(t, quest.Completed, journal.Quests[0].Status)
			}
		}
		paid := map[string]bool{}
		for _, c := range w.sent {
			if what := fmt.Sprint(c.Owner, c.Data); c.Name == events.RewardGrant {
				require.False(t, paid[what], "%s is paid twice", what)
				paid[what] = true
			}
		}
	})
}
