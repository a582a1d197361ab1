package rolefile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// read returns a file's text as UTF-8.
func read(fsys fs.FS, path string) ([]byte, error) {
	// Opening a pipe would wait for ever.
	if info, err := fs.Stat(fsys, path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	f, err := fsys.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	raw, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxFileBytes {
		return nil, fmt.Errorf("larger than the limit of %d bytes", maxFileBytes)
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	return decoded, err
}

// A parser turns one file into values.
type parser struct {
	problems *problems
	source   []byte
	// The cursor only moves forward, so that finding all places costs one pass.
	offset int
	cursor place
	broken bool
}

// parse returns nil, having said why, unless the file is well-formed.
func parse(path string, source []byte, problems *problems) *value {
	p := parser{problems: problems, source: source, cursor: place{path, 1, 1}}
	if i := bytes.IndexFunc(source, func(r rune) bool { return r == utf8.RuneError || r == 0 }); i >= 0 {
		p.fail(p.seek(i), "this is not UTF-8 text: save the file as UTF-8")
		return nil
	}
	if bytes.Count(source, []byte("["))+bytes.Count(source, []byte("{")) > maxBrackets {
		p.fail(p.cursor, "more than the limit of %d opening brackets", maxBrackets)
		return nil
	}
	// The parser wants a line comment to end in a newline, even the last.
	if !bytes.HasSuffix(source, []byte("\n")) {
		p.source = append(source, '\n')
	}
	tree, err := hujson.Parse(p.source)
	if err != nil {
		p.syntaxError(err)
		return nil
	}
	root := p.convert(tree, 1)
	if p.broken {
		return nil
	}
	return root
}

func (p *parser) fail(at place, format string, args ...any) {
	p.broken = true
	p.problems.fail(at, nil, format, args...)
}

// syntaxError recovers the place, which hujson gives only as text and in bytes.
func (p *parser) syntaxError(err error) {
	var line, column, offset int
	if _, unread := fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column); unread == nil {
		for range line - 1 {
			offset += bytes.IndexByte(p.source[offset:], '\n') + 1
		}
		offset, err = offset+column-1, errors.Unwrap(err)
	}
	p.fail(p.seek(offset), "invalid JSON: %s", brief(err.Error()))
}

func (p *parser) seek(offset int) place {
	for _, r := range string(p.source[p.offset:offset]) {
		p.cursor.column++
		if r == '\n' {
			p.cursor.line, p.cursor.column = p.cursor.line+1, 1
		}
	}
	p.offset = offset
	return p.cursor
}

func (p *parser) convert(from hujson.Value, depth int) *value {
	v := &value{place: p.seek(from.StartOffset), kind: null}
	if depth > maxDepth {
		if !p.broken {
			p.fail(v.place, "nested deeper than the limit of %d levels", maxDepth)
		}
		return v
	}
	switch from := from.Value.(type) {
	case hujson.Literal:
		p.literal(v, from)
	case *hujson.Array:
		v.kind = list
		for _, item := range from.Elements {
			v.items = append(v.items, p.convert(item, depth+1))
		}
	case *hujson.Object:
		v.kind = object
		seen := map[string]place{}
		for _, m := range from.Members {
			key := p.convert(m.Name, depth)
			if strings.HasPrefix(key.text, "$") {
				continue
			}
			if first, again := seen[key.text]; again {
				p.problems.fail(key.place, nil, "duplicate key %s, first given on line %d", quote(key.text), first.line)
				continue
			}
			seen[key.text] = key.place
			v.members = append(v.members, member{key.text, key.place, p.convert(m.Value, depth+1)})
		}
	}
	return v
}

func (p *parser) literal(v *value, from hujson.Literal) {
	switch from.Kind() {
	case 't', 'f':
		v.kind, v.truth = boolean, from.Bool()
	case '"':
		v.kind, v.text = text, from.String()
	case '0':
		n, err := strconv.ParseFloat(string(from), 64)
		if err != nil || math.IsInf(n, 0) {
			p.fail(v.place, "the number %s is out of range", brief(string(from)))
		}
		v.kind, v.number = number, n
		if math.Abs(n) >= maxExact && !bytes.ContainsAny(from, ".eE") {
			v.digits = string(from)
		}
	}
}

// A kind is a JSON type, spelled for messages.
type kind string

const (
	null    kind = "null"
	boolean kind = "true or false"
	number  kind = "a number"
	text    kind = "text"
	list    kind = "a list"
	object  kind = "an object"
)

// A place is a position in a file. Line and column count from 1, in characters.
type place struct {
	file         string
	line, column int
}

// A value is JSON that knows where it was written. It never changes once made, so
// all the roles that use a file share its values.
type value struct {
	place
	kind   kind
	truth  bool
	number float64
	// digits is the number as it was written, if it is an integer that a float may round.
	digits  string
	text    string
	items   []*value
	members []member
}

type member struct {
	key   string
	at    place
	value *value
}

// get returns nil for an absent key, and for any key of a nil value.
func (v *value) get(key string) *value {
	if v == nil {
		return nil
	}
	if i := slices.IndexFunc(v.members, func(m member) bool { return m.key == key }); i >= 0 {
		return v.members[i].value
	}
	return nil
}

// weight is what reading v costs of the budget, not counting the values in it.
func (v *value) weight() int {
	weight := 1 + len(v.text)/textUnit
	for _, m := range v.members {
		weight += 1 + len(m.key)/textUnit
	}
	return weight
}

func (v *value) String() string {
	switch v.kind {
	case boolean:
		return strconv.FormatBool(v.truth)
	case number:
		return cmp.Or(v.digits, strconv.FormatFloat(v.number, 'g', -1, 64))
	case text:
		return "the text " + quote(v.text)
	}
	return string(v.kind)
}

// maxExact is the size from which a float64 no longer tells all integers apart.
const maxExact = 1 << 53

// longInteger returns the first integer in v that a float may round, or "".
func (v *value) longInteger() string {
	found := v.digits
	for _, item := range v.items {
		found = cmp.Or(found, item.longInteger())
	}
	for _, m := range v.members {
		found = cmp.Or(found, m.value.longInteger())
	}
	return found
}

// toAny returns the value as encoding/json would decode it, but for a long integer,
// which is a [json.Number].
func (v *value) toAny() any {
	switch v.kind {
	case boolean:
		return v.truth
	case number:
		if v.digits != "" {
			return json.Number(v.digits)
		}
		return v.number
	case text:
		return v.text
	case list:
		items := make([]any, len(v.items))
		for i, item := range v.items {
			items[i] = item.toAny()
		}
		return items
	case object:
		members := make(map[string]any, len(v.members))
		for _, m := range v.members {
			members[m.key] = m.value.toAny()
		}
		return members
	}
	return nil
}
