package main

import (
	"errors"
	"fmt"
)

// A comparison prepares a measure for the present orchestrator. It returns a title, and a
// function that takes one run in events a second.
type comparison func(*bench) (title string, run func() float64)

var comparisons = map[string]comparison{
	"hunt":   compareDrain(twoHunts),
	"cellar": compareDrain(ratCellar),
	"live": func(b *bench) (string, func() float64) {
		players := b.size(livePlayers)
		return fmt.Sprintf("Live wolf hunts, publishing included: %s players", count(players)), func() float64 { return b.work.liveRate(players) }
	},
}

func compareDrain(s story) comparison {
	return func(b *bench) (string, func() float64) {
		l := b.backlog(s)
		return l.title(), func() float64 { return b.orchestratorRate(l) }
	}
}

func (b *bench) validateAgainst() error {
	if b.Soak > 0 || b.Profile != "" {
		return errors.New("--against goes with neither --soak nor --profile")
	}
	if len(b.Only) == 0 {
		b.Only = []string{"hunt", "cellar", "live"}
	}
	for _, name := range b.Only {
		if comparisons[name] == nil {
			return fmt.Errorf("--against takes hunt, cellar and live, not %s", name)
		}
	}
	return nil
}

// against gives the same load to the orchestrators of this code and of another commit.
func (b *bench) against() {
	programs := [2]string{b.work.orchestrator, b.work.build(b.Against)}
	for _, name := range b.Only {
		var title string
		var runs [2]func() float64
		for side, program := range programs {
			b.work.orchestrator = program
			title, runs[side] = comparisons[name](b)
		}
		first := 0
		b.repeat(title, func(t *table) {
			var rates [2]float64
			for _, side := range []int{first, 1 - first} {
				b.work.orchestrator = programs[side]
				rates[side] = runs[side]()
			}
			// They take turns to go first, so that a drift in the machine's speed favours neither.
			first = 1 - first
			t.compare("this code, events/s", rates[0], b.Against+", events/s", rates[1], "ratio")
		})
	}
}
