package commands

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/internal/ownerindex"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/persist/record"
)

// Index lists and counts owners, from each partition's index.
type Index struct {
	find  route.Call[world.Search, world.Found]
	count route.Call[countRequest, placeCounts]
}

type countRequest struct {
	admin.CountOwnersRequest
	Waits bool `json:"waits,omitzero"`
}

type placeCounts struct {
	Counts              []world.Count
	KnownTree, Complete bool
}

func newIndex(r *route.Router) *Index {
	find := func(ctx context.Context, run *runner.Runner, s world.Search, _ rpc.Progress) (world.Found, error) {
		return readIndex(ctx, run, func(x *world.Indexer) (world.Found, error) { return x.Find(s) })
	}
	count := func(ctx context.Context, run *runner.Runner, q countRequest, _ rpc.Progress) (placeCounts, error) {
		return readIndex(ctx, run, func(x *world.Indexer) (placeCounts, error) {
			counts, known, err := x.Count(q.Tree)
			if err == nil && q.Waits {
				err = x.AddWaits(counts, time.Now())
			}
			return placeCounts{counts, known, x.Complete()}, err
		})
	}
	return &Index{route.Register(r, "owners", find), route.Register(r, "owners.count", count)}
}

// readIndex lets play go on between the steps by which the index catches up.
func readIndex[A any](ctx context.Context, run *runner.Runner, read func(*world.Indexer) (A, error)) (answer A, err error) {
	for done := false; !done && err == nil; {
		err = run.Read(ctx, func(w *world.World) (err error) {
			if done, err = w.Index.CatchUp(); done && err == nil {
				answer, err = read(w.Index)
			}
			return err
		})
	}
	return answer, err
}

const (
	defaultPageOwners, maxPageOwners = 100, 1000
	// maxWaited keeps the arithmetic on times from overflowing.
	maxWaited = 100 * 365 * 24 * time.Hour
)

// Owners returns one page. It is short only if it is the last.
func (h *Index) Owners(ctx context.Context, q admin.OwnersRequest, p rpc.Progress) (admin.OwnersAnswer, error) {
	return h.list(ctx, q, math.MaxInt, p)
}

// SomeOwners is Owners with a bound on the saves that it tries, so any page may be short or empty.
func (h *Index) SomeOwners(ctx context.Context, q admin.OwnersRequest) (admin.OwnersAnswer, error) {
	const rounds = 4
	return h.list(ctx, q, rounds, nil)
}

// list asks the partitions up to so many times. Each time they try a few hundred saves.
func (h *Index) list(ctx context.Context, q admin.OwnersRequest, rounds int, p rpc.Progress) (none admin.OwnersAnswer, _ error) {
	search, err := newSearch(q)
	if err != nil {
		return none, rpc.BadRequest("%v", err)
	}
	answer := admin.OwnersAnswer{Owners: []admin.ListedOwner{}}
	for ; search.Limit > 0 && rounds > 0; rounds-- {
		parts, err := h.find.OnAll(ctx, search, nil)
		if err != nil {
			return none, err
		}
		found := mergeFound(parts, search.Limit)
		if err := checkNames(q, found); err != nil {
			return none, err
		}
		for _, m := range found.Matches {
			answer.Owners = append(answer.Owners, admin.ListedOwner{
				Owner: ownerindex.Position(m.At).Owner(), Tree: m.Tree, Status: admin.OwnerStatus(m.Status), Node: m.Node,
				Version: m.Version, Run: m.Run, Since: m.Since, WaitedSeconds: m.Waited.Seconds(), Reason: m.Reason, Expired: m.Expired,
			})
		}
		if answer.Incomplete = answer.Incomplete || !found.Complete; ownerindex.Position(found.Through) == ownerindex.End {
			return answer, nil
		}
		search.After, search.Until, search.Limit = found.Through, &found.Until, search.Limit-len(found.Matches)
		p.Report("searching", len(answer.Owners))
	}
	answer.Next = encodeCursor(*search.Until, search.After)
	return answer, nil
}

func newSearch(q admin.OwnersRequest) (s world.Search, err error) {
	s = world.Search{
		Tree: q.Tree, Node: q.Node, Status: ownerindex.Status(q.Status), Limit: cmp.Or(q.Limit, defaultPageOwners),
		Now: time.Now(), Waited: time.Duration(min(q.WaitedSeconds, maxWaited.Seconds()) * float64(time.Second)),
	}
	statuses := []admin.OwnerStatus{admin.OwnerActive, admin.OwnerSetAside, admin.OwnerCompleted, admin.OwnerFailed}
	switch {
	case q.Tree == "":
		return s, errors.New("name the tree whose owners to list")
	case q.Status != "" && !slices.Contains(statuses, q.Status):
		return s, fmt.Errorf("unknown status %.64q: want one of %s", q.Status, statuses)
	case s.Status.Finished() && (q.Node != "" || q.WaitedSeconds != 0):
		return s, fmt.Errorf("a run that has %s waits at no node, so it cannot be found by a node or a time waited", q.Status)
	case !(q.WaitedSeconds >= 0):
		return s, fmt.Errorf("the time waited is %v seconds: want zero or more", q.WaitedSeconds)
	case s.Limit < 0 || s.Limit > maxPageOwners:
		return s, fmt.Errorf("the limit is %d: want 1 to %d", q.Limit, maxPageOwners)
	case q.After != "":
		s.Until, s.After, err = decodeCursor(q.After)
	}
	return s, err
}

// checkNames tells a misspelt name from one at which nobody waits.
func checkNames(q admin.OwnersRequest, found world.Found) error {
	switch {
	case !found.Complete || q.After != "":
		return nil
	case !found.KnownTree:
		return unknownTree(q.Tree)
	case !found.KnownNode:
		return rpc.BadRequest("no definition or save of %.64s has a node %.64q", q.Tree, q.Node)
	}
	return nil
}

func unknownTree(name string) error {
	return rpc.BadRequest("no definition or save has a tree named %.64q", name)
}

// mergeFound keeps the first matches among those that every partition has looked as far as.
func mergeFound(parts []world.Found, limit int) world.Found {
	all := parts[0]
	for _, part := range parts[1:] {
		all.Matches = append(all.Matches, part.Matches...)
		if bytes.Compare(part.Through, all.Through) < 0 {
			all.Through = part.Through
		}
		all.Until, all.Complete = max(all.Until, part.Until), all.Complete && part.Complete
		all.KnownTree, all.KnownNode = all.KnownTree || part.KnownTree, all.KnownNode || part.KnownNode
	}
	all.Matches = slices.DeleteFunc(all.Matches, func(m world.Match) bool { return bytes.Compare(m.At, all.Through) > 0 })
	slices.SortStableFunc(all.Matches, func(a, b world.Match) int { return bytes.Compare(a.At, b.At) })
	if len(all.Matches) > limit {
		all.Matches, all.Through = all.Matches[:limit], all.Matches[limit-1].At
	}
	return all
}

// A cursor starts with a zero byte, so that its text never looks like a flag. It has a checksum, so
// that one that was cut short in copying is refused.
func encodeCursor(until int64, after []byte) string {
	return base64.RawURLEncoding.EncodeToString(record.Seal(nil, append(binary.BigEndian.AppendUint64([]byte{0}, uint64(until)), after...)))
}

func decodeCursor(cursor string) (until *int64, after []byte, _ error) {
	sealed, err := base64.RawURLEncoding.DecodeString(cursor)
	data, intact := record.Unseal(nil, sealed)
	if err != nil || !intact || len(data) < 9 {
		return nil, nil, fmt.Errorf("%.64q is not the cursor of a page of owners", cursor)
	}
	return new(int64(binary.BigEndian.Uint64(data[1:]))), data[9:], nil
}

// Places returns each partition's counts for a tree, with their longest waits, or else for all trees
// without them. complete is false while the index is being built.
func (h *Index) Places(ctx context.Context, tree string) (counts []world.Count, complete bool, _ error) {
	parts, err := h.count.OnAll(ctx, countRequest{admin.CountOwnersRequest{Tree: tree}, tree != ""}, nil)
	complete = true
	for _, part := range parts {
		counts, complete = append(counts, part.Counts...), complete && part.Complete
	}
	return counts, complete, err
}

// Count adds up the partitions' counts.
func (h *Index) Count(ctx context.Context, q admin.CountOwnersRequest, _ rpc.Progress) (answer admin.CountOwnersAnswer, _ error) {
	parts, err := h.count.OnAll(ctx, countRequest{CountOwnersRequest: q}, nil)
	if err != nil {
		return answer, err
	}
	if q.Tree != "" && !slices.ContainsFunc(parts, func(p placeCounts) bool { return p.KnownTree || !p.Complete }) {
		return answer, unknownTree(q.Tree)
	}
	sums := map[admin.OwnerCount]admin.OwnerCount{}
	add := func(c world.Count, node string) {
		key := admin.OwnerCount{Tree: c.Tree, Node: node, Status: admin.OwnerStatus(c.Status), Version: c.Version}
		sum := cmp.Or(sums[key], key)
		if sum.Owners += c.Owners; c.Outdated {
			sum.Unpatched += c.Owners
		}
		sums[key] = sum
	}
	for _, part := range parts {
		answer.Incomplete = answer.Incomplete || !part.Complete
		for _, c := range part.Counts {
			if add(c, c.Node); c.Leaf && c.Node != "" {
				add(c, "")
			}
		}
	}
	answer.Counts = slices.AppendSeq([]admin.OwnerCount{}, maps.Values(sums))
	slices.SortFunc(answer.Counts, func(a, b admin.OwnerCount) int {
		return cmp.Or(cmp.Compare(a.Tree, b.Tree), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Status, b.Status), cmp.Compare(a.Version, b.Version))
	})
	return answer, nil
}
