package history

import (
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/commands"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

const (
	// pageRows is the length of a page of the timeline.
	pageRows = 25
	// searchedEntries is how many entries are read to fill a page, if a filter may turn some away.
	searchedEntries = 200
)

// A filter is one kind of row.
type filter struct {
	Name, Label string
	source      commands.Source
	// keeps is nil if every entry of the source is wanted.
	keeps func(row) bool
}

var filters = []filter{
	{"", "Everything", "", nil},
	{"events", "Events", commands.OnlyEvents, nil},
	{"uncounted", "Did not count", commands.OnlyEvents, row.uncounted},
	{"repeats", "Repeats", commands.OnlyEvents, row.repeat},
	{"steps", "Steps", "", row.step},
	{"repairs", "Repairs", commands.OnlyRepairs, nil},
	{"rewards", "Rewards", commands.OnlyRewards, nil},
	{"commands", "Commands", commands.OnlyCommands, nil},
}

// A Panel is one page of an owner's timeline, with its controls.
type Panel struct {
	Owner events.Owner
	// Path is that of the page which holds the panel.
	Path string
	// Show, Text and Before are what was asked for.
	Show, Text, Before string

	Rows []row
	// Earlier and Newest are addresses, and empty if there is nowhere to go.
	Earlier, Newest string
	// SearchedTo is set if the filter went through all that was read and left the page short.
	SearchedTo       time.Time
	Events, Commands streams.Reach
	// Err stands in place of the rows, so that the form which may have caused it stays.
	Err error
}

// Read returns the panel that a page's address asks for, by the parameters show, q, before and from.
func Read(r *web.Request, world World, owner events.Owner) Panel {
	p := Panel{Owner: owner, Path: r.URL.Path, Show: r.Query("show"), Text: r.Query("q"), Before: r.Query("before")}
	if p.Before != "" || r.Query("from") != "" {
		p.Newest = p.link(p.Show, "", "")
	}
	p.Err = p.fill(r, world)
	return p
}

func (p *Panel) fill(r *web.Request, world World) error {
	i := slices.IndexFunc(filters, func(f filter) bool { return f.Name == p.Show })
	if i < 0 {
		return fmt.Errorf("there is no filter %.64q", p.Show)
	}
	from, err := parsePosition(r.Query("from"))
	if err != nil {
		return err
	}
	f := filters[i]
	q := commands.TimelineRequest{Owner: p.Owner, Source: f.source, Limit: pageRows, Before: p.Before, From: from}
	if f.keeps != nil || p.Text != "" {
		q.Limit = searchedEntries
	}
	t, err := world.Timeline(r.Context(), q)
	if err != nil {
		return err
	}
	p.Events, p.Commands = t.Events, t.Commands

	all := rowsOf(t.Entries)
	p.Rows = slices.DeleteFunc(slices.Clone(all), func(x row) bool { return f.keeps != nil && !f.keeps(x) || !x.mentions(p.Text) })
	switch {
	case len(p.Rows) > pageRows:
		p.Rows = p.Rows[:pageRows]
		p.Earlier = p.link(p.Show, p.Before, formatPosition(p.Rows[pageRows-1].rest))
	case t.More:
		last := all[len(all)-1]
		p.Earlier = p.link(p.Show, p.Before, formatPosition(last.rest))
		if len(p.Rows) < min(len(all), pageRows) {
			p.SearchedTo = last.At
		}
	}
	markDays(p.Rows)
	return nil
}

// A choice is a filter as a link.
type choice struct {
	filter
	Address string
}

// Choices returns the filters, each with the rest of the question as it is.
func (p Panel) Choices() (all []choice) {
	for _, f := range filters {
		all = append(all, choice{f, p.link(f.Name, p.Before, "")})
	}
	return all
}

func (p Panel) link(show, before, from string) string {
	query := url.Values{}
	for name, value := range map[string]string{"name": string(p.Owner), "show": show, "q": p.Text, "before": before, "from": from} {
		if value != "" {
			query.Set(name, value)
		}
	}
	return p.Path + "?" + query.Encode() + "#history"
}

func formatPosition(p commands.Position) string { return fmt.Sprintf("%d-%d", p.Event, p.Command) }

func parsePosition(text string) (p commands.Position, _ error) {
	if text == "" {
		return p, nil
	}
	if _, err := fmt.Sscanf(text, "%d-%d", &p.Event, &p.Command); err != nil {
		return p, fmt.Errorf("the address has from=%.64q, which is no place in a timeline", text)
	}
	return p, nil
}

// markDays gives the first row of each day its date.
func markDays(rows []row) {
	var last string
	for i := range rows {
		if day := rows[i].At.UTC().Format("Monday 2006-01-02"); day != last {
			rows[i].Day, last = day, day
		}
	}
}
