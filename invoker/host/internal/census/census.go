package census

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/persist/record"
)

// maxListedAside bounds the saves that a census names one by one.
const maxListedAside = 1000

// Count takes the census of a walk. Waits are measured up to now or, if that is zero, up to when
// the world was saved. trial tells which saves today's definitions set aside. If it is nil, the
// census goes by the list that the world has saved.
func Count(walk record.Walk, now time.Time, trial *world.World) (admin.Census, error) {
	t := tally{trial: trial, Census: admin.Census{Crowds: []admin.Crowd{}, Aside: []admin.Aside{}}, crowds: map[admin.Crowd]*starts{}}
	if err := record.Owners(walk, t.addOwner)(t.addKey); err != nil {
		return admin.Census{}, err
	}
	present := time.Duration(t.world.Clock).Seconds()
	if !now.IsZero() {
		present = max(present, time.Duration(now.UnixNano()-t.world.Offset).Seconds())
	}
	for crowd, s := range t.crowds {
		crowd.Runs, crowd.MeanSeconds, crowd.LongestSeconds = s.runs, max(0, present-s.sum/float64(s.runs)), max(0, present-s.earliest)
		t.Crowds = append(t.Crowds, crowd)
	}
	slices.SortFunc(t.Crowds, byPlace)
	slices.SortFunc(t.Aside, byOwner)
	return t.Census, nil
}

// A tally is a count under way. It keeps when runs began to wait and not for how long, because
// the world's clock is in the last key of a walk.
type tally struct {
	admin.Census
	crowds map[admin.Crowd]*starts
	world  record.World
	trial  *world.World
}

// starts sums up when the runs of a crowd began to wait, in seconds on the world's clock.
type starts struct {
	runs          int
	sum, earliest float64
}

func (t *tally) addKey(key string, value []byte) (err error) {
	switch {
	case key == record.WorldKey:
		t.world, err = record.DecodeWorld(value)
	case strings.HasPrefix(key, record.AsidePrefix) && t.trial == nil:
		owner, tree := record.ParseAsideKey(key)
		t.addAside(admin.Aside{Owner: owner, Tree: tree, Reason: string(value)})
	}
	return err
}

func (t *tally) addOwner(name events.Owner, o *record.StoredOwner) error {
	t.Owners++
	for i := range o.Trees {
		t.addRun(&o.Trees[i])
	}
	if t.trial == nil {
		return nil
	}
	return t.trial.Incompatible(name, o, func(p patch.Result) { t.addAside(admin.Aside{Owner: name, Tree: p.Tree, Reason: p.Reason}) })
}

func (t *tally) addAside(a admin.Aside) {
	if t.SetAside++; len(t.Aside) < maxListedAside {
		t.Aside = append(t.Aside, a)
	}
}

func (t *tally) addRun(run *record.Tree) {
	for _, n := range run.Nodes {
		since := time.Duration(run.Since - n.Age).Seconds()
		crowd := admin.Crowd{Tree: run.Name, Version: run.Version, Node: n.ID}
		s := t.crowds[crowd]
		if s == nil {
			s = &starts{earliest: since}
			t.crowds[crowd] = s
		}
		s.runs, s.sum, s.earliest = s.runs+1, s.sum+since, min(s.earliest, since)
	}
}

// Merge adds up the counts of one or more partitions. It reuses the memory of the first.
func Merge(parts []admin.Census) admin.Census {
	sum := parts[0]
	for _, part := range parts[1:] {
		sum.Owners += part.Owners
		sum.SetAside += part.SetAside
		sum.Aside = append(sum.Aside, part.Aside...)
		for _, more := range part.Crowds {
			i, found := slices.BinarySearchFunc(sum.Crowds, more, byPlace)
			if !found {
				sum.Crowds = slices.Insert(sum.Crowds, i, more)
				continue
			}
			crowd := &sum.Crowds[i]
			crowd.Runs += more.Runs
			crowd.MeanSeconds += (more.MeanSeconds - crowd.MeanSeconds) * float64(more.Runs) / float64(crowd.Runs)
			crowd.LongestSeconds = max(crowd.LongestSeconds, more.LongestSeconds)
		}
	}
	slices.SortFunc(sum.Aside, byOwner)
	sum.Aside = sum.Aside[:min(len(sum.Aside), maxListedAside)]
	return sum
}

func byOwner(a, b admin.Aside) int {
	return cmp.Or(cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Tree, b.Tree))
}

func byPlace(a, b admin.Crowd) int {
	return cmp.Or(cmp.Compare(a.Tree, b.Tree), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Node, b.Node))
}

// The rest between two counts is restFactor times as long as the last count took, so that watching
// a large world takes a twentieth of a core. maxRest is for a count that only waited for a save.
const (
	restFactor       = 20
	minRest, maxRest = 2 * time.Second, 10 * time.Minute
)

// Recent is the last census that succeeded. Its slices are shared, and must not be changed.
type Recent struct {
	admin.Census
	// At is when it was taken, or zero if none has succeeded yet.
	At time.Time
	// Err is why the latest count failed, if it did.
	Err error
}

// Runs returns how many runs each tree has.
func (r Recent) Runs() map[string]int {
	runs := map[string]int{}
	for _, crowd := range r.Crowds {
		if crowd.Node == "" {
			runs[crowd.Tree] += crowd.Runs
		}
	}
	return runs
}

// A Cache counts in the background, and only while someone asks for the result.
type Cache struct {
	count func() (admin.Census, error)
	// first closes when the first count has ended.
	first chan struct{}

	mu       sync.Mutex
	recent   Recent
	counting bool
	next     time.Time
}

func NewCache(count func() (admin.Census, error)) *Cache {
	return &Cache{count: count, first: make(chan struct{})}
}

// Latest returns the last count at once, and starts the next if that is due.
func (c *Cache) Latest() Recent {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.counting && time.Now().After(c.next) {
		c.counting = true
		go c.recount()
	}
	return c.recent
}

// Await is like Latest, but waits for the first count until ctx ends.
func (c *Cache) Await(ctx context.Context) Recent {
	c.Latest()
	select {
	case <-c.first:
	case <-ctx.Done():
	}
	return c.Latest()
}

func (c *Cache) recount() {
	began := time.Now()
	counted, err := c.count()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recent.Err = err; err == nil {
		c.recent = Recent{Census: counted, At: began}
	}
	if c.next.IsZero() {
		close(c.first)
	}
	c.counting, c.next = false, time.Now().Add(max(minRest, min(restFactor*time.Since(began), maxRest)))
}
