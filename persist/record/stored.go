package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/throughline-engine/throughline/events"
)

// A small owner is one key, which holds its whole [Owner]. A large one is split: that key holds a
// head, and the keys that follow it hold the runs and then the pages, so that a step writes only
// those that it has changed.
const (
	runMark  = 'r'
	pageMark = 'v'
)

// RunKey returns the key of a split owner's running [Tree]. The runs hear events in the order of
// their numbers.
func RunKey(o events.Owner, number uint64) string { return numberedKey(o, runMark, number) }

// PageKey returns the key of a split owner's [Page]. The numbers are in no order.
func PageKey(o events.Owner, number uint64) string { return numberedKey(o, pageMark, number) }

func numberedKey(o events.Owner, mark byte, number uint64) string {
	key := append(append(make([]byte, 0, 64), OwnerPrefix...), o...)
	return string(binary.BigEndian.AppendUint64(append(key, 0, mark), number))
}

// parseOwnerKey takes any key with [OwnerPrefix]. The mark is zero for the owner's own key.
func parseOwnerKey(key string) (o events.Owner, mark byte, number uint64, _ error) {
	name, rest, numbered := strings.Cut(key[len(OwnerPrefix):], "\x00")
	if !numbered {
		return events.Owner(name), 0, 0, nil
	}
	if len(rest) != 9 || rest[0] != runMark && rest[0] != pageMark {
		return "", 0, 0, fmt.Errorf("the key %.80q is neither a run's nor a page's", key)
	}
	return events.Owner(name), rest[0], binary.BigEndian.Uint64([]byte(rest[1:])), nil
}

// A StoredOwner is an owner as its keys hold it.
type StoredOwner struct {
	// Owner has no Vars and no Finished if the owner is split. See [StoredOwner.Whole].
	Owner
	// Split says that the owner has a head, and that the fields below count.
	Split bool
	// Renames identifies the renames of trees and variables that the pages have been through.
	Renames uint64
	// Runs are the numbers of those Trees that are not set aside.
	Runs []uint64
	// Pages are in the order of their names.
	Pages []StoredPage
}

// A StoredPage is a [Page] that has passed its checksum, and has not been decoded.
type StoredPage struct {
	Number uint64
	// First is its least name.
	First string
	Data  []byte
}

// EncodeOwnerHead returns the value of a split owner's own key. o must have no Vars, no Finished,
// and only the Trees that are set aside.
func EncodeOwnerHead(o *Owner, renames uint64) []byte {
	return encode(func(c *codec) { codeOwnerHead(c, o, &renames) })
}

// A head has fewer fields than an Owner, so no release can take it for a whole one.
const headFields = 2

func codeOwnerHead(c *codec, o *Owner, renames *uint64) {
	defer c.end(c.begin(headFields, 0))
	codeOwner(c, o)
	c.uint64(renames)
}

func isHead(data []byte) bool {
	return len(data) > 0 && data[0] >= msgpcode.FixedArrayLow+headFields && data[0] < msgpcode.FixedArrayLow+ownerFields
}

// EncodeRun returns the value of a [RunKey].
func EncodeRun(t *Tree) []byte { return encode(func(c *codec) { codeTree(c, t) }) }

func decodeRun(data []byte, t *Tree) error {
	return decodeWith("run", data, func(c *codec) { codeTree(c, t) })
}

// decodeStored reads the value of an owner's own key.
func decodeStored(data []byte) (*StoredOwner, error) {
	s := &StoredOwner{Split: isHead(data)}
	return s, decodeWith("owner", data, func(c *codec) {
		if s.Split {
			codeOwnerHead(c, &s.Owner, &s.Renames)
		} else {
			codeOwner(c, &s.Owner)
		}
	})
}

// add takes all of the owner's runs and pages, in the order of their keys.
func (s *StoredOwner) add(keys []Change) error {
	if len(keys) == 0 {
		return nil
	}
	if !s.Split {
		return errors.New("it is saved whole, and has runs or pages too")
	}
	runs := 0
	for runs < len(keys) && keys[runs].Key[max(0, len(keys[runs].Key)-9)] == runMark {
		runs++
	}
	trees := make([]Tree, runs, runs+len(s.Trees))
	s.Runs, s.Pages = make([]uint64, 0, runs), make([]StoredPage, 0, len(keys)-runs)
	for i, c := range keys {
		_, _, number, err := parseOwnerKey(c.Key)
		if err != nil {
			return err
		}
		if i < runs {
			s.Runs, err = append(s.Runs, number), decodeRun(c.Value, &trees[i])
		} else {
			page := StoredPage{Number: number, Data: c.Value}
			page.First, err = firstName(c.Value)
			s.Pages = append(s.Pages, page)
		}
		if err != nil {
			return err
		}
	}
	s.Trees = append(trees, s.Trees...)
	slices.SortFunc(s.Pages, func(a, b StoredPage) int { return strings.Compare(a.First, b.First) })
	return nil
}

// Whole returns the owner with its variables and results, whether or not it is split.
func (s *StoredOwner) Whole() (Owner, error) {
	whole := s.Owner
	if !s.Split {
		return whole, nil
	}
	for _, stored := range s.Pages {
		page, err := DecodePage(stored.Data)
		if err != nil {
			return Owner{}, err
		}
		page.AppendTo(&whole)
	}
	slices.SortFunc(whole.Finished, func(a, b Finished) int { return strings.Compare(a.Tree, b.Tree) })
	return whole, nil
}

// ReadOwner reads an owner from a store, or any other saved world. It returns nil if there is none.
func ReadOwner(world interface {
	Get(key string) ([]byte, error)
	Scan(from, to string, limit int) ([]Change, error)
}, o events.Owner,
) (*StoredOwner, error) {
	key := OwnerKey(o)
	data, err := world.Get(key)
	if err != nil || data == nil {
		return nil, err
	}
	s, err := decodeStored(data)
	if err != nil || !s.Split {
		return s, err
	}
	keys, err := world.Scan(key+"\x00", key+"\x01", scanLimit)
	for last := keys; err == nil && len(last) == scanLimit; keys = append(keys, last...) {
		last, err = world.Scan(last[scanLimit-1].Key+"\x00", key+"\x01", scanLimit)
	}
	if err != nil {
		return nil, err
	}
	return s, s.add(keys)
}

// scanLimit takes in most owners at once. It is small because a studio's own store may make room
// for as many keys as it is asked for.
const scanLimit = 128

// Owners returns a walk of the same keys, which also calls each for every owner, once all of
// that owner's keys have been visited.
func Owners(world Walk, each func(events.Owner, *StoredOwner) error) Walk {
	return func(visit Visit) error {
		g := ownerGatherer{each: each}
		return g.walk(world, func(key string, value []byte) error {
			if strings.HasPrefix(key, OwnerPrefix) {
				g.keys = append(g.keys, Change{Key: key, Value: slices.Clone(value)}) // visit will own the value
			}
			return visit(key, value)
		})
	}
}

// joinOwners visits the keys of a world, but each split owner as the one key of a whole Owner.
func joinOwners(world Walk, visit Visit) error {
	g := ownerGatherer{each: func(name events.Owner, s *StoredOwner) error {
		whole, err := s.Whole()
		if err != nil {
			return fmt.Errorf("%w: owner %.80q: %w", ErrBadArchive, name, err)
		}
		return visit(OwnerKey(name), EncodeOwner(&whole))
	}}
	return g.walk(world, func(key string, value []byte) error {
		if len(g.keys) == 0 && (!strings.HasPrefix(key, OwnerPrefix) || !isHead(value)) {
			return visit(key, value)
		}
		g.keys = append(g.keys, Change{Key: key, Value: value})
		return nil
	})
}

// An ownerGatherer puts owners together from the keys of a walk.
type ownerGatherer struct {
	// keys are those of the owner that is being passed, led by its own. The visitor appends them.
	keys []Change
	each func(events.Owner, *StoredOwner) error
}

// walk hands over each gathered owner before it visits the first key past that owner.
func (g *ownerGatherer) walk(world Walk, visit Visit) error {
	err := world(func(key string, value []byte) error {
		if len(g.keys) > 0 && !strings.HasPrefix(key, g.keys[0].Key+"\x00") {
			if err := g.finish(); err != nil {
				return err
			}
		}
		return visit(key, value)
	})
	if err != nil || len(g.keys) == 0 {
		return err
	}
	return g.finish()
}

func (g *ownerGatherer) finish() error {
	name, mark, _, err := parseOwnerKey(g.keys[0].Key)
	var s *StoredOwner
	if err == nil && mark != 0 {
		err = errors.New("it is a run or page of an owner that is missing")
	}
	if err == nil {
		s, err = decodeStored(g.keys[0].Value)
	}
	if err == nil {
		err = s.add(g.keys[1:])
	}
	if err != nil {
		return fmt.Errorf("%w: key %.80q: %w", ErrBadArchive, g.keys[0].Key, err)
	}
	g.keys = g.keys[:0]
	return g.each(name, s)
}

// editOwnerKey returns the new value of a key with [OwnerPrefix]. edit is given an Owner with
// just what that key holds. Pages are left as they are.
func editOwnerKey(key string, value []byte, edit func(*Owner)) ([]byte, error) {
	_, mark, _, err := parseOwnerKey(key)
	switch {
	case err != nil || mark == pageMark:
		return value, err
	case mark == runMark:
		o := Owner{Trees: make([]Tree, 1)}
		err := decodeRun(value, &o.Trees[0])
		edit(&o)
		return EncodeRun(&o.Trees[0]), err
	}
	s, err := decodeStored(value)
	if edit(&s.Owner); s.Split {
		return EncodeOwnerHead(&s.Owner, s.Renames), err
	}
	return EncodeOwner(&s.Owner), err
}
