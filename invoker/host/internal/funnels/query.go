// Package funnels reads the counts that partitions have saved, and adds them up under the names
// of today's definitions.
package funnels

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/keyspace"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Query asks one partition for a [Page] of the counts that a request needs.
type Query struct {
	admin.FunnelRequest
	// Fresh waits for the commit under way, since counts reach the store only with it.
	Fresh bool `json:"fresh,omitempty"`
	// Resume is the Next of the page before.
	Resume string `json:"resume,omitempty"`
}

// A Page has keys of funnels with their values. Next is empty on the last.
type Page struct {
	Counts []record.Change `json:"counts"`
	Next   string          `json:"next,omitempty"`
}

const (
	// pageBytes of keys and values fit the smallest payload that the host accepts, even as JSON.
	pageBytes = 64 << 10
	scanKeys  = 256
)

// Check refuses a request that cannot be answered.
func Check(q admin.FunnelRequest) error {
	for _, day := range []string{q.From, q.To} {
		if _, err := time.Parse(time.DateOnly, day); day != "" && err != nil {
			return refuse("%.64q is not a day such as 2030-01-31", day)
		}
	}
	switch {
	case q.To != "" && q.From > q.To:
		return refuse("the first day, %s, is after the last, %s", q.From, q.To)
	case q.ByDay && q.Tree == "":
		return refuse("a funnel for each day needs the name of a quest or tree")
	case q.Skip < 0:
		return refuse("skip is %d: want the next of an earlier answer", q.Skip)
	}
	return nil
}

func refuse(format string, args ...any) error {
	return &invoker.QueryError{Code: "bad_request", Message: fmt.Sprintf(format, args...)}
}

// Read answers a query from one partition's store.
func (q Query) Read(c *catalog.Catalog, store keyspace.Source) (page Page, _ error) {
	size := 0
	for _, tree := range q.savedNames(c) {
		from, to := q.keysOf(tree)
		for from = max(from, q.Resume); from < to; {
			found, err := store.Scan(from, to, scanKeys)
			if err != nil {
				return Page{}, err
			}
			for _, count := range found {
				if size += len(count.Key) + len(count.Value); size > pageBytes {
					page.Next = count.Key
					return page, nil
				}
				page.Counts = append(page.Counts, count)
			}
			if len(found) < scanKeys {
				break
			}
			from = keyspace.After(found[scanKeys-1].Key)
		}
	}
	return page, nil
}

// savedNames returns the sorted names, former ones too, under which the wanted trees are counted.
func (q Query) savedNames(c *catalog.Catalog) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(c.Successors)), maps.Keys(c.ByName))
	if q.Tree != "" {
		names = slices.DeleteFunc(append(names, q.Tree), func(name string) bool { return currentName(c, name) != currentName(c, q.Tree) })
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// currentName follows a tree's renames. A retired tree keeps its name.
func currentName(c *catalog.Catalog, tree string) string { return cmp.Or(c.Successor(tree), tree) }

// keysOf returns the range of a tree's totals if those will do, and otherwise that of the days.
func (q Query) keysOf(tree string) (from, to string) {
	first, last := record.FunnelKey{Tree: tree}, record.FunnelKey{Tree: tree}
	if q.From != "" || q.To != "" || q.Version != 0 || q.ByDay || q.ByVersion {
		first.Day, last.Day = cmp.Or(q.From, "0000-01-01"), cmp.Or(q.To, "9999-12-31")
	}
	return first.Prefix(), record.End(last.Prefix())
}
