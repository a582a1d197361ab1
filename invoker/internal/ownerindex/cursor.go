package ownerindex

import "slices"

// A Cursor reads several lists as one, in order. The index must not change meanwhile.
type Cursor struct {
	index *Index
	// heads has what is left of the present page of each list that has more, sorted by first entry.
	heads []head
}

type head struct {
	list *List
	page
}

// After returns a cursor at the first entry after a position. It misses changes that have yet to be merged.
func (x *Index) After(at Position, lists []*List) (*Cursor, error) {
	c := &Cursor{index: x}
	for _, l := range lists {
		if err := c.seek(l, at); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Cursor) seek(l *List, after Position) error {
	p, err := c.index.readPage(l.id, after+"\x00")
	first, _ := slices.BinarySearch(p.entries, after+"\x00")
	if p.entries = p.entries[first:]; len(p.entries) > 0 {
		c.insert(head{l, p})
	}
	return err
}

func (c *Cursor) insert(h head) {
	i := 0
	for i < len(c.heads) && c.heads[i].entries[0] < h.entries[0] {
		i++
	}
	c.heads = slices.Insert(c.heads, i, h)
}

// Next returns [End] after the last entry.
func (c *Cursor) Next() (*List, Position, error) {
	if len(c.heads) == 0 {
		return nil, End, nil
	}
	h := c.heads[0]
	at := h.entries[0]
	if c.heads, h.entries = slices.Delete(c.heads, 0, 1), h.entries[1:]; len(h.entries) == 0 {
		return h.list, at, c.seek(h.list, at)
	}
	c.insert(h)
	return h.list, at, nil
}
