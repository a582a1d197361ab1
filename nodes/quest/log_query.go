package quest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A LogPage is the answer to the query "quest.log". Its arguments are all optional: "status",
// "category" and "quest" select entries, "limit" is the most to give, and "after" takes Next.
type LogPage struct {
	Quests []LogEntry `json:"quests"`
	// Next is empty on the last page.
	Next string    `json:"next,omitempty"`
	Now  time.Time `json:"now"`
}

// The number of entries on a page.
const (
	defaultPageSize = 50
	maxPageSize     = 500
)

type logQuery struct {
	Status   Status `json:"status"`
	Category string `json:"category"`
	Quest    string `json:"quest"`
	Limit    int    `json:"limit"`
	After    string `json:"after"`
}

// Answers implements [nodes.Answerer].
func (reg *registry) Answers() map[string]nodes.Answer {
	return map[string]nodes.Answer{logName: reg.queryLog}
}

func (reg *registry) parseLogQuery(args events.Body) (q logQuery, _ error) {
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(strings.TrimSpace(string(args)), "{}")))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&q); {
	case err != nil:
		return q, fmt.Errorf("%.200s: want any of the texts status, category, quest and after, and the number limit", strings.TrimPrefix(err.Error(), "json: "))
	case !slices.Contains([]Status{"", Active, Completed, Failed, Available, Locked}, q.Status):
		return q, fmt.Errorf("status %.64q: want active, completed, failed, available or locked", q.Status)
	case q.Limit < 0 || q.Limit > maxPageSize:
		return q, fmt.Errorf("limit %d: want 1 to %d", q.Limit, maxPageSize)
	case q.Quest != "" && reg.byName[q.Quest] == nil:
		return q, fmt.Errorf("unknown quest %.64q", q.Quest)
	case q.After != "" && reg.byName[q.After] == nil:
		return q, fmt.Errorf("after %.64q: no quest has that name now, so begin again with the first page", q.After)
	}
	q.Limit = cmp.Or(q.Limit, defaultPageSize)
	return q, nil
}

// candidates returns, in order, some listings among which are all that the query asks for.
func (reg *registry) candidates(s nodes.Scope, q logQuery) []*listing {
	all := reg.log.byCategory[category{s.Owner().Kind(), q.Category}]
	from := func(place int) []*listing {
		i, _ := slices.BinarySearchFunc(all, place, func(l *listing, place int) int { return l.place - place })
		return all[i:]
	}
	if q.After != "" {
		all = from(reg.byName[q.After].place + 1)
	}
	var few []*quest
	switch {
	case q.Quest != "":
		few = []*quest{reg.byName[q.Quest]}
	case q.Status == Active:
		few = reg.mayRun(s)
	default:
		return all
	}
	var found []*listing
	for _, wanted := range few {
		if rest := from(wanted.place); len(rest) > 0 && rest[0].quest == wanted {
			found = append(found, rest[0])
		}
	}
	return found
}

func (reg *registry) queryLog(s nodes.Scope, args events.Body) (any, error) {
	q, err := reg.parseLogQuery(args)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", nodes.ErrBadArguments, err)
	}
	// This is a LogPage whose entries have been encoded, to learn their sizes.
	page := struct {
		Quests []json.RawMessage `json:"quests"`
		LogPage
	}{[]json.RawMessage{}, LogPage{Now: s.Now()}}
	owed, size, last := pending.Get(s), 0, ""
	for _, l := range reg.candidates(s, q) {
		var d draft
		// Try reports a fault in the author's lambdas, which costs the log only that quest.
		fault := s.Try(func() error {
			if d = l.standing(s, reg); q.Status == "" || d.Status == q.Status {
				l.complete(s, &d)
			}
			return nil
		})
		if fault != nil || d.Status == "" || q.Status != "" && d.Status != q.Status {
			continue
		}
		if len(page.Quests) == q.Limit || size >= maxPageBytes {
			page.Next = last
			break
		}
		entry := l.finish(s, d, owed).encode()
		page.Quests, size, last = append(page.Quests, entry), size+len(entry), l.name
	}
	return page, nil
}
