package persist

import (
	"slices"

	"github.com/throughline-engine/throughline/persist/record"
)

// Walk calls visit for every key of the world, in order, as of the last entry staged
// when it began. Staging and committing go on meanwhile, and wait only for it to
// freeze the active layer.
func (s *Store) Walk(visit record.Visit) error { return record.WorldOf(s.walk)(visit) }

func (s *Store) walk(visit record.Visit) error { return s.WalkAll(func() {}, visit) }

// WalkAll is [Store.Walk] with the store's own keys too. It calls begun once nothing
// that is staged later can be seen, unless it fails first.
func (s *Store) WalkAll(begun func(), visit record.Visit) error {
	if err := s.Err(); err != nil {
		return err
	}
	// visit's error is kept apart, since it is no failure of the store.
	var stopped error
	layers, unpin := s.overlay.pin()
	defer unpin()
	err := s.records.Load().walk("", func(folded source) error {
		unpin()
		begun()
		var sources []source
		for _, l := range slices.Backward(layers) {
			sources = append(sources, sliceSource(l.sortedChanges()))
		}
		return merge(append(sources, folded), "", func(c record.Change) bool {
			stopped = visit(c.Key, c.Value)
			return stopped == nil
		})
	})
	if err != nil {
		return s.fail(err)
	}
	return stopped
}

// A source yields changes in key order, one a call, until ok is false.
type source func() (c record.Change, ok bool, err error)

// below reports whether key comes before the bound to, where empty means none.
func below(key, to string) bool { return to == "" || key < to }

// merge yields the live keys below to. Where sources disagree, the earliest
// wins. There are only a handful, so a heap would not pay.
func merge(sources []source, to string, yield func(record.Change) bool) error {
	type head struct {
		record.Change
		ok bool
	}
	heads := make([]head, len(sources))
	advance := func(i int) (err error) {
		heads[i].Change, heads[i].ok, err = sources[i]()
		return err
	}
	for i := range heads {
		if err := advance(i); err != nil {
			return err
		}
	}

	for {
		var least head
		for _, f := range heads {
			if f.ok && (!least.ok || f.Key < least.Key) {
				least = f
			}
		}
		if !least.ok || !below(least.Key, to) || !least.Delete && !yield(least.Change) {
			return nil
		}
		for i, f := range heads {
			if f.ok && f.Key == least.Key {
				if err := advance(i); err != nil {
					return err
				}
			}
		}
	}
}

func sliceSource(changes []record.Change) source {
	return func() (c record.Change, ok bool, _ error) {
		if ok = len(changes) > 0; ok {
			c, changes = changes[0], changes[1:]
		}
		return c, ok, nil
	}
}
