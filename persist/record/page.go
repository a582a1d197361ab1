package record

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/throughline-engine/throughline/events"
)

// A Page holds a range of the variables and finished results of a split owner. It is sorted by
// name, and is never empty.
type Page []PageItem

// A PageItem is a variable, a result, or both. A tree's result goes under [ResultName], which is
// also where a quest keeps its record, so a finished quest is named only once.
type PageItem struct {
	Name  string
	Value events.Value
	// Run and Result are those of a [Finished], or else zero.
	Run    uint64
	Result string
}

// ResultName returns the name of the [PageItem] that holds a tree's result.
func ResultName(tree string) string { return "$" + tree + "/" }

// AppendTo adds the page's variables and results to an owner's. That keeps the variables in
// order if the pages come in order, but not the results.
func (p Page) AppendTo(o *Owner) {
	for _, item := range p {
		if !item.Value.IsNil() {
			o.Vars = append(o.Vars, Var{Name: item.Name, Value: item.Value})
		}
		if item.hasResult() {
			o.Finished = append(o.Finished, Finished{Tree: item.Name[1 : len(item.Name)-1], Run: item.Run, Result: item.Result})
		}
	}
}

func (i *PageItem) hasResult() bool { return i.Run != 0 || i.Result != "" }

// A packedPage is a Page as it is saved, before it is compressed. Many finished quests differ only
// in their names, and the rest of them is then decoded only once.
type packedPage struct {
	// contents are the distinct items, without their names.
	contents []PageItem
	names    []packedName
}

type packedName struct {
	name string
	// content indexes the page's contents.
	content int
}

func codePage(c *codec, p *packedPage) {
	defer c.end(c.begin(2, 0))
	codeList(c, &p.contents, codeContent)
	codeList(c, &p.names, func(c *codec, n *packedName) {
		extra := c.begin(2, 0)
		c.string(&n.name)
		c.int(&n.content)
		c.end(extra)
	})
}

func codeContent(c *codec, item *PageItem) {
	optional := 0
	if item.hasResult() {
		optional = 2
	}
	extra := c.begin(1, optional)
	codeValue(c, &item.Value)
	if extra.take(2) {
		c.uint64(&item.Run)
		c.string(&item.Result)
	}
	c.end(extra)
}

// A sealedPage is the value of a page's key, which ends with a checksum of its own. So damage is
// found when the owner is loaded, and not in the step that first needs the page.
type sealedPage struct {
	first      string
	compressed []byte
}

func codeSealedPage(c *codec, p *sealedPage) {
	defer c.end(c.begin(2, 0))
	c.string(&p.first)
	c.bytes(&p.compressed)
}

// EncodePage returns the value of a [PageKey]. It compares each item with those before it, so a
// page should be short.
func EncodePage(p Page) []byte {
	scratch := pageScratches.Get().(*pageScratch)
	defer pageScratches.Put(scratch)
	packed := &scratch.packed
	packed.contents, packed.names = packed.contents[:0], packed.names[:0]
	for _, item := range p {
		content := slices.IndexFunc(packed.contents, func(other PageItem) bool {
			return other.Run == item.Run && other.Result == item.Result && other.Value.Equal(item.Value)
		})
		if content < 0 {
			content, packed.contents = len(packed.contents), append(packed.contents, item)
		}
		packed.names = append(packed.names, packedName{item.Name, content})
	}
	scratch.plain = appendEncoded(scratch.plain[:0], func(c *codec) { codePage(c, packed) })
	scratch.compressed = s2.EncodeBetter(scratch.compressed[:cap(scratch.compressed)], scratch.plain)
	sealed := sealedPage{p[0].Name, scratch.compressed}
	scratch.plain = appendEncoded(scratch.plain[:0], func(c *codec) { codeSealedPage(c, &sealed) })
	return Seal(nil, scratch.plain)
}

// A pageScratch holds the stages of a page that is being encoded, which are many times its final size.
type pageScratch struct {
	packed            packedPage
	plain, compressed []byte
}

var pageScratches = sync.Pool{New: func() any { return &pageScratch{} }}

// DecodePage reverses [EncodePage].
func DecodePage(data []byte) (Page, error) {
	sealed, err := decodeSealed("page", data, codeSealedPage)
	if err != nil {
		return nil, err
	}
	if data, err = s2.Decode(nil, sealed.compressed); err != nil {
		return nil, fmt.Errorf("decode page: %w", err)
	}
	packed, err := decode("page", data, codePage)
	if err != nil {
		return nil, err
	}
	page := make(Page, len(packed.names))
	for i, n := range packed.names {
		if n.content < 0 || n.content >= len(packed.contents) || packed.contents[n.content].hasResult() && len(n.name) < len(ResultName("")) {
			return nil, fmt.Errorf("decode page: item %.64q is malformed", n.name)
		}
		page[i] = packed.contents[n.content]
		page[i].Name = n.name
	}
	return page, nil
}

// firstName returns the least name in an encoded page, and verifies the page's checksum.
func firstName(data []byte) (first string, _ error) {
	body, ok := Unseal(nil, data)
	if !ok {
		return "", errors.New("decode page: wrong checksum")
	}
	err := decodeWith("page", body, func(c *codec) {
		c.begin(2, 0)
		c.string(&first)
	})
	return first, err
}
