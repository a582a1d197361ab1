package quest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/nodes"
)

// This file says what quests and their steps do, for drawings.

func (a attempt) Describe(in nodes.Surroundings) nodes.Description {
	d := nodes.Description{Title: "Quest", Details: slices.Concat(a.requirements(), a.rules()), Code: nodes.CodeOf(a.tests)}
	for _, on := range a.failOn {
		d.Code = append(d.Code, nodes.CodeOf(on)...)
	}
	if l := a.listingIn(in); l != nil {
		if title := l.title.Written(); title != "" {
			d.Title = title
		}
		if d.Text = l.description.Written(); l.locked.Exists() {
			d.Details = append(d.Details, "While locked it reads: "+l.locked.Written())
		}
	}
	return d
}

// StepText returns what the quest log says of a step. Outlines reach it by type assertion.
func (a attempt) StepText(in nodes.Surroundings, node string) string {
	if l := a.listingIn(in); l != nil {
		if i := slices.IndexFunc(l.steps, func(s listedStep) bool { return s.node == node }); i >= 0 {
			return l.steps[i].text.Written()
		}
	}
	return ""
}

func (q *quest) listingIn(in nodes.Surroundings) *listing {
	if reg, ok := in.Extensions[extensionName].(*registry); ok && reg.byName[q.name] == q {
		return reg.log.listings[q.place]
	}
	return nil
}

// requirements say who may take the quest, and when.
func (d *Def) requirements() (lines []string) {
	if d.kind != playerKind {
		lines = append(lines, "For a "+d.kind)
	}
	for _, p := range d.after {
		line := "Opens after " + strings.Join(p.quests, " or ") + " is completed"
		if p.kind == LockAfterFailure {
			line = "Opens after " + p.quests[0] + " has failed"
		}
		if len(p.endings) > 0 {
			line += " as " + strings.Join(p.endings, " or ")
		}
		lines = append(lines, line)
	}
	for _, test := range d.tests {
		lines = append(lines, "Open only while "+nodes.Plain(test))
	}
	for _, group := range d.groups {
		lines = append(lines, "Rules out the other quests of the group "+group)
	}
	if s := d.season; s != nil {
		const date = "2 Jan 2006 15:04"
		zone, _ := loadZone(s.zone) // Registration has refused any other.
		lines = append(lines, fmt.Sprintf("In the season %s, from %s to %s (%s)", s.name, s.start.In(zone).Format(date), s.end.In(zone).Format(date), s.zone))
	}
	return lines
}

// rules say how the quest begins, ends and comes back.
func (d *Def) rules() (lines []string) {
	add := func(applies bool, line string) {
		if applies {
			lines = append(lines, line)
		}
	}
	if d.period != nil {
		lines = append(lines, "Resets "+d.period.describe())
	}
	add(d.streak, "Keeps a streak")
	add(d.auto, "Accepted automatically")
	add(d.cooldown > 0, "Can be taken again "+nodes.Plain(d.cooldown)+" after it is completed")
	add(d.repeatable && d.cooldown == 0, "Can be taken again at once")
	add(d.oneAttempt, "One attempt only")
	add(d.limit > 0 && !d.playLimit, "Time limit: "+nodes.Plain(d.limit))
	add(d.limit > 0 && d.playLimit, "Time limit: "+nodes.Plain(d.limit)+" of play")
	for _, on := range d.failOn {
		lines = append(lines, "Fails on "+nodes.Plain(on))
	}
	add(d.logged.category != "", "Listed under "+d.logged.category)
	add(d.logged.hidden, "Left out of the log while locked")
	add(len(d.logged.hiddenSteps) > 0, "Steps left out of the log: "+strings.Join(d.logged.hiddenSteps, ", "))
	return lines
}

func (p Period) describe() string {
	days := "every day"
	switch {
	case p.weekly:
		days = "every " + p.day.String()
	case p.date > 0:
		days = fmt.Sprintf("on day %d of every month", p.date)
	}
	return fmt.Sprintf("%s at %s (%s)", days, time.Date(0, 1, 1, p.hour, p.minute, 0, 0, time.UTC).Format("15:04"), p.zone)
}

func worth(field string) []string {
	if field == "" {
		return nil
	}
	return []string{"Each counts for its " + field}
}

// Describe implements [nodes.Describer].
func (c *Counter) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: fmt.Sprintf("Count %d × %s", c.target, nodes.Plain(c.on)), Details: worth(c.amount), Code: nodes.CodeOf(c.on)}
}

func (d *distinct) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{
		Title: fmt.Sprintf("Count %d × %s", d.target, nodes.Plain(d.on)), Details: []string{"Each with a different " + d.field}, Code: nodes.CodeOf(d.on),
	}
}

func (n *fact) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: "Done as soon as " + nodes.Plain(n.test), Code: nodes.CodeOf(n.test)}
}

// Describe implements [nodes.Describer].
func (h Holding) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: fmt.Sprintf("Have %d × %s", h.target, h.itemName())}
}

// Describe implements [nodes.Describer].
func (d Delivery) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: "Hand in on " + nodes.Plain(d.on), Details: []string{"The game is asked to take the items"}, Code: nodes.CodeOf(d.on)}
}

func (c *collection) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: fmt.Sprintf("Collect %d from all players toward %s", c.target, c.goal.Name)}
}

func (c *contribution) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{
		Title:   "Add each " + nodes.Plain(c.on) + " to the shared goal " + c.goal.Name,
		Details: append(worth(c.goal.By), fmt.Sprintf("Done when all players together reach %d", c.goal.Target)), Code: nodes.CodeOf(c.on),
	}
}

func (acceptance) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: "The quest counts as accepted from here"}
}

func (o outcome) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: "Set the outcome to " + o.spec.ID}
}

func (n failure) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: "Fail with the reason " + n.reason}
}

func (w withOptional) Describe(nodes.Surroundings) nodes.Description {
	optional := nodes.Branch{Description: nodes.Description{Title: "Optional"}}
	required := nodes.Branch{Description: nodes.Description{Title: "Required"}}
	return nodes.Description{
		Title: "Side by side, until the required part ends", Branches: append(slices.Repeat([]nodes.Branch{optional}, len(w.optional)), required),
	}
}

func (p pick) Describe(nodes.Surroundings) nodes.Description {
	if p.byStreak == nil {
		return nodes.Description{Title: "Draw one at random", Details: []string{"The draw stands until the quest is completed or resets"}}
	}
	d := nodes.Description{Title: "Choose by the length of the streak"}
	last := len(p.names) - 1
	for i := range p.names {
		d.Branches = append(d.Branches, nodes.Branch{Description: nodes.Description{Title: fmt.Sprint("Period ", i+1)}})
	}
	if p.byStreak(last+1) == last {
		d.Branches[last].Title += " and later"
	} else {
		d.Details = []string{"Starts again after the last"}
	}
	return d
}

// Describe implements [nodes.Describer].
func (g Grant) Describe(nodes.Surroundings) nodes.Description {
	d := nodes.Description{Title: "Reward", Code: nodes.CodeOf(g.written)}
	if len(g.written) > 0 {
		d.Title += " " + nodes.Plain(g.written)
	}
	switch {
	case g.eachTime:
		d.Details = []string{"To every member of the party, each time"}
	case g.toMembers:
		d.Details = []string{"To every member of the party who has not had it"}
	}
	if g.held {
		d.Details = append(d.Details, "Held until the game confirms that it was given")
	}
	return d
}

// asBranch describes a grant that is one of several.
func (g Grant) asBranch(label string) nodes.Branch {
	d := g.Describe(nodes.Surroundings{})
	d.Title = label + " → " + nodes.Plain(g.written)
	return nodes.Branch{Description: d, Empty: true, Source: g.source}
}

func (c rewardChoice) Describe(nodes.Surroundings) nodes.Description {
	d := nodes.Description{Title: "The player chooses one reward"}
	for _, g := range c.options {
		d.Branches = append(d.Branches, g.asBranch(g.id))
	}
	return d
}

func (t tiers) Describe(nodes.Surroundings) nodes.Description {
	d := nodes.Description{Title: "Reward by how much the player added to " + t.goal.Name}
	for _, level := range t.levels {
		d.Branches = append(d.Branches, level.Reward.asBranch(fmt.Sprint("From ", level.AtLeast)))
	}
	return d
}

func (o rewardOfferer) Describe(nodes.Surroundings) nodes.Description {
	return nodes.Description{Title: "Offer held rewards to the game until it confirms them", Hidden: o.depth > 0}
}

// unwrapped returns the node inside [nodes.Explain] or [nodes.Source.Locate], which hide its methods.
func unwrapped(n nodes.Node) nodes.Node {
	if l, ok := n.(interface{ Located() nodes.Node }); ok {
		return l.Located()
	}
	return n
}
