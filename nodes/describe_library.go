package nodes

import (
	"fmt"
	"maps"

	"github.com/throughline-engine/throughline/events"
)

// This file has the descriptions of the library's nodes. An action's is in its constructor.

func (a action) Describe(Surroundings) Description { return a.describe() }

func labels(titles ...string) []Branch {
	branches := make([]Branch, len(titles))
	for i, title := range titles {
		branches[i].Title = title
	}
	return branches
}

// describe puts the template's data below a title.
func (t *template) describe(title string) Description {
	data := events.Data{}
	maps.Copy(data, t.fixed)
	for name, read := range t.computed {
		data[name] = read
	}
	maps.Copy(data, t.variables)
	d := Description{Title: title, Code: CodeOf(data)}
	if len(data) > 0 {
		d.Details = []string{Plain(data)}
	}
	return d
}

func (a *await) Describe(Surroundings) Description {
	d := Description{Title: "Wait for " + Plain(a.on), Code: CodeOf(a.on, a.handlers)}
	if a.times > 1 {
		d.Title = fmt.Sprintf("Wait for %d × %s", a.times, Plain(a.on))
	}
	if len(a.handlers) > 0 {
		d.Details = []string{"Runs its code on each, which may reject it"}
	}
	return d
}

func (c cooldown) Describe(Surroundings) Description {
	return Description{Title: "At most once every " + Plain(c.rest), Details: []string{"Fails until that has passed since the last success"}}
}

func (n finally) Describe(Surroundings) Description {
	return Description{Title: "Clean up afterwards, however this ends", Code: CodeOf(n.cleanUp)}
}

func (wrapper) Describe(Surroundings) Description { return Description{Title: "Section"} }

func (g guard) Describe(Surroundings) Description {
	return Description{Title: "Only while " + Plain(g.test), Code: CodeOf(g.test)}
}

func (b branch) Describe(Surroundings) Description {
	d := Description{Title: "If " + Plain(b.test), Code: CodeOf(b.test)}
	if len(b.spec.Children) > 1 {
		d.Branches = labels("Then", "Otherwise")
	}
	return d
}

func (invert) Describe(Surroundings) Description {
	return Description{Title: "Swap success and failure"}
}

func (p *parallel) Describe(Surroundings) Description {
	return Description{Title: "Side by side: " + map[string]string{
		"race":     "the first to end decides",
		"any":      "any one must succeed",
		"all":      "all must succeed",
		"at_least": fmt.Sprintf("%d of %d must succeed", p.need.successes, len(p.spec.Children)),
		"exhaust":  "each runs to its end",
	}[p.spec.Kind]}
}

func (p poll) Describe(Surroundings) Description {
	if p.test != nil {
		return Description{Title: "Wait until " + Plain(p.test), Details: []string{"Checks every " + Plain(p.interval)}, Code: CodeOf(p.test)}
	}
	return Description{Title: "Check every " + Plain(p.interval) + " until there is a result", Code: CodeOf(p.check)}
}

func (r *random) Describe(Surroundings) Description {
	d := Description{Title: "Draw one at random, and another if it fails"}
	if r.noRepeats {
		d.Details = []string{"None comes up again until all have"}
	}
	var total float64
	for _, o := range r.options {
		total += o.weight
	}
	for _, o := range r.options {
		d.Branches = append(d.Branches, labels(fmt.Sprintf("%s: %.3g%% chance", o.name, 100*o.weight/total))...)
	}
	return d
}

func (l loop) Describe(Surroundings) Description {
	return Description{Title: "Repeat " + map[string]string{
		"repeat":        fmt.Sprintf("%d ×", l.times),
		"forever":       "for ever, unless it fails",
		"until_success": "until it succeeds",
		"until_fail":    "until it fails",
	}[l.kind]}
}

func (r *request) Describe(Surroundings) Description {
	d := r.describe("Ask the game for " + r.name)
	d.Details = append(d.Details, "Fails if refused, or unanswered for "+Plain(r.timeout))
	d.Code = append(d.Code, CodeOf(r.onReply)...)
	return d
}

func (s series) Describe(Surroundings) Description {
	if s.goOn == Failure {
		return Description{Title: "Try each until one succeeds"}
	}
	return Description{Title: "In order"}
}

func (s *subtree) Describe(Surroundings) Description {
	return s.describe("Run the steps of " + s.tree.Name)
}

func (s switchNode[T]) Describe(Surroundings) Description {
	d := Description{Title: "Choose by " + Plain(s.pick), Code: CodeOf(s.pick)}
	for _, c := range s.cases {
		title := "If it is " + Plain(c.value)
		if c.isDefault {
			title = "Otherwise"
		}
		d.Branches = append(d.Branches, labels(title)...)
	}
	return d
}

func (t timeout) Describe(Surroundings) Description {
	if t.inPlay {
		return Description{Title: "Within " + Plain(t.limit) + " of play"}
	}
	return Description{Title: "Within " + Plain(t.limit)}
}

func (w wait) Describe(Surroundings) Description {
	switch {
	case w.length != nil:
		return Description{Title: "Wait for " + Plain(w.length), Code: CodeOf(w.length)}
	case w.shortest == w.longest:
		return Description{Title: "Wait " + Plain(w.shortest)}
	}
	return Description{Title: "Wait " + Plain(w.shortest) + " to " + Plain(w.longest)}
}

func (w waitUntil) Describe(Surroundings) Description {
	return Description{Title: "Wait until " + Plain(w.test), Code: CodeOf(w.test)}
}
