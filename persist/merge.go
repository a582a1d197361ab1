package persist

import "github.com/throughline-engine/throughline/persist/record"

// A source yields changes in key order, one a call, until ok is false.
type source func() (c record.Change, ok bool, err error)

// below reports whether key comes before the bound to, where empty means none.
func below(key, to string) bool { return to == "" || key < to }

// merge returns the first limit live keys below to.
func merge(sources []source, to string, limit int) (found []record.Change, err error) {
	if limit > 0 {
		err = mergeEach(sources, to, func(c record.Change) bool {
			found = append(found, c)
			return len(found) < limit
		})
	}
	return found, err
}

// mergeEach yields the live keys below to. Where sources disagree, the earliest
// wins. There are only a handful, so a heap would not pay.
func mergeEach(sources []source, to string, yield func(record.Change) bool) error {
	type front struct {
		record.Change
		ok bool
	}
	fronts := make([]front, len(sources))
	advance := func(i int) (err error) {
		fronts[i].Change, fronts[i].ok, err = sources[i]()
		return err
	}
	for i := range fronts {
		if err := advance(i); err != nil {
			return err
		}
	}

	for {
		var least front
		for _, f := range fronts {
			if f.ok && (!least.ok || f.Key < least.Key) {
				least = f
			}
		}
		if !least.ok || !below(least.Key, to) || !least.Delete && !yield(least.Change) {
			return nil
		}
		for i, f := range fronts {
			if f.ok && f.Key == least.Key {
				if err := advance(i); err != nil {
					return err
				}
			}
		}
	}
}
