// Package markup turns the text of a Yarn line, or of its translation, into what the player sees.
// The markup is parsed before any value is put in, so a value is always plain text: a player named "[b]" opens no span.
package markup

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

// The limits of a text.
const (
	MaxPlaceholders = 10_000
	MaxSpans        = 1000
)

// Template is a parsed text. It is never changed, so goroutines can share it.
type Template struct {
	pieces []piece
	// markers has one for each span, in the order that they open.
	markers []*marker
	args    int
}

type role uint8

const (
	text        role = iota
	placeholder      // of the value with index n
	percent          // the % in a case of select, plural or ordinal
	colon            // the one that ends the speaker's name
	opening          // of the span with index n
	closing          // of the span with index n
	replacement      // select, plural or ordinal
)

type piece struct {
	role   role
	text   string
	n      int
	marker *marker
}

// marker is what stands between [ and ].
type marker struct {
	name       string
	properties map[string]property
}

// property is a fixed value, or else pieces of text. One bare placeholder keeps its value's kind.
type property struct {
	fixed  value.Value
	pieces []piece
	bare   bool
}

// Args is how many values the text needs: one more than its highest placeholder.
func (t *Template) Args() int { return t.args }

// Parse reads a text with {0} placeholders, markup and backslash escapes.
func Parse(source string) (*Template, error) {
	p := parser{Template: &Template{}, rest: source}
	for p.rest != "" && p.err == nil {
		switch {
		case p.rest[0] == '[':
			p.marker()
		case p.rest[0] == ':' && !p.named && len(p.pieces) > 0 && !p.inTimeOrAddress():
			p.pieces, p.rest, p.named = append(p.pieces, piece{role: colon, text: ":"}), p.rest[1:], true
		default:
			p.pieces = append(p.pieces, p.piece("[:"))
		}
	}
	if len(p.open) > 0 {
		p.fail(`[%s] is never closed: add [/%[1]s], or write \[ for a bracket`, p.markers[p.open[0]].name)
	}
	if p.err != nil {
		return nil, p.err
	}
	return p.Template, nil
}

type parser struct {
	*Template
	rest string
	err  error
	// open has the indexes of the spans that are not yet closed.
	open []int
	// named is set once the speaker is known.
	named bool
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = errors.New("markup: " + fmt.Sprintf(format, args...))
	}
	p.rest = ""
}

// inTimeOrAddress reports whether the next character is a colon like those in 10:30 and https://.
func (p *parser) inTimeOrAddress() bool {
	before := p.pieces[len(p.pieces)-1]
	digit := func(b byte) bool { return '0' <= b && b <= '9' }
	return strings.HasPrefix(p.rest, "://") || len(p.rest) > 1 && (digit(p.rest[1]) || p.rest[1] == '{') &&
		(before.role == placeholder || before.role == text && digit(before.text[len(before.text)-1]))
}

// piece reads a placeholder, an escape, or text up to either or to one of stops.
func (p *parser) piece(stops string) piece {
	s := p.rest
	switch {
	case s[0] == '{':
		digits, rest, closed := strings.Cut(s[1:], "}")
		n, err := strconv.ParseUint(digits, 10, 32)
		if p.rest = rest; !closed || err != nil || n >= MaxPlaceholders {
			p.fail(`%.20q is not a placeholder such as {0}: write \{ for a brace`, s)
		}
		p.args = max(p.args, int(n)+1)
		return piece{role: placeholder, n: int(n)}
	case s[0] == '\\' && len(s) > 1 && strings.Contains(`\{}[]:"%#<>/`, s[1:2]):
		p.rest = s[2:]
		return piece{text: s[1:2]}
	}
	end := 1
	for end < len(s) && s[end] != '{' && s[end] != '\\' && strings.IndexByte(stops, s[end]) < 0 {
		end++
	}
	p.rest = s[end:]
	return piece{text: s[:end]}
}

func (p *parser) take(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(strings.TrimLeftFunc(p.rest, unicode.IsSpace), prefix)
	return ok
}

// word reads letters, digits, _ and the characters of also.
func (p *parser) word(also string) string {
	s := strings.TrimLeftFunc(p.rest, unicode.IsSpace)
	p.rest = strings.TrimLeftFunc(s, func(r rune) bool {
		return r == '_' || unicode.In(r, unicode.L, unicode.N, unicode.M) || strings.ContainsRune(also, r)
	})
	return s[:len(s)-len(p.rest)]
}

func (p *parser) marker() {
	source := p.rest
	if end := strings.IndexByte(source, ']'); end >= 0 {
		source = source[:end+1]
	}
	p.take("[")
	closes := p.take("/")
	m := &marker{name: p.word("-")}
	sound := closes || m.name != "" && p.properties(m)
	alone := !closes && p.take("/")
	switch {
	case strings.HasPrefix(source, "[["):
		p.fail("[[text|Node]] is from Yarn 1: write an option with -> and <<jump Node>>")
	case !sound || !p.take("]"):
		p.fail(`%.40q is not a marker such as [wave size=2]: write \[ for a bracket`, source)
	case closes:
		p.close(m.name)
	case m.name == "select" || m.name == "plural" || m.name == "ordinal":
		p.replacement(m, alone)
	default:
		p.span(m, alone)
	}
}

func (p *parser) properties(m *marker) bool {
	key := p.word("-")
	if key == "" && strings.HasPrefix(p.rest, "=") {
		key = m.name // [size=2] is short for [size size=2].
	}
	for m.properties = map[string]property{}; key != ""; key = p.word("-.") {
		if !p.take("=") {
			return false
		}
		prop, ok := p.property()
		if !ok {
			return false
		}
		m.properties[key] = prop
	}
	return true
}

func (p *parser) property() (prop property, ok bool) {
	if p.take(`"`) {
		for p.rest != "" && p.rest[0] != '"' {
			if p.rest[0] == '%' {
				prop.pieces, p.rest = append(prop.pieces, piece{role: percent, text: "%"}), p.rest[1:]
			} else {
				prop.pieces = append(prop.pieces, p.piece(`"%`))
			}
		}
		return prop, p.take(`"`)
	}
	if strings.HasPrefix(p.rest, "{") {
		return property{pieces: []piece{p.piece("")}, bare: true}, true
	}
	word := p.word("-+.#")
	n, err := strconv.ParseFloat(word, 64)
	switch {
	case err == nil && strings.Trim(word, "-+.0123456789") == "":
		prop.fixed = value.OfNumber(n)
	case strings.EqualFold(word, "true") || strings.EqualFold(word, "false"):
		prop.fixed = value.OfBool(strings.EqualFold(word, "true"))
	default:
		prop.fixed = value.OfString(word)
	}
	return prop, word != ""
}

func (p *parser) replacement(m *marker, alone bool) {
	if _, ok := m.properties["value"]; !ok || !alone {
		p.fail(`write [%s] as in [%[1]s value={0} other="text"/]`, m.name)
	}
	p.pieces = append(p.pieces, piece{role: replacement, marker: m})
}

func (p *parser) span(m *marker, alone bool) {
	if len(p.markers) == MaxSpans {
		p.fail("the text has more than %d spans", MaxSpans)
	}
	// A marker that stands alone between two spaces takes the second, so that the words do not end up two spaces apart.
	trims := alone && p.afterSpace()
	if trim := m.properties["trimwhitespace"].fixed; trim.Kind == value.Bool {
		trims = trim.Bool
	}
	if r, size := utf8.DecodeRuneInString(p.rest); trims && unicode.IsSpace(r) {
		p.rest = p.rest[size:]
	}
	p.pieces = append(p.pieces, piece{role: opening, n: len(p.markers)})
	p.open, p.markers = append(p.open, len(p.markers)), append(p.markers, m)
	p.named = p.named || m.name == "character"
	if alone {
		p.close(m.name)
		return
	}
	for m.name == "nomarkup" && p.rest != "" && !strings.HasPrefix(p.rest, "[/nomarkup]") {
		p.pieces = append(p.pieces, p.piece("["))
	}
}

// afterSpace reports whether the text so far is empty or ends with a space.
func (p *parser) afterSpace() bool {
	for _, last := range slices.Backward(p.pieces) {
		if last.role != opening && last.role != closing {
			r, _ := utf8.DecodeLastRuneInString(last.text)
			return unicode.IsSpace(r)
		}
	}
	return true
}

// close ends the latest open span of that name, or all of them if name is "".
func (p *parser) close(name string) {
	for i, n := range slices.Backward(p.open) {
		if name == "" || p.markers[n].name == name {
			p.pieces, p.open = append(p.pieces, piece{role: closing, n: n}), slices.Delete(p.open, i, i+1)
			if name != "" {
				return
			}
		}
	}
	if name != "" {
		p.fail("[/%s] has no [%[1]s] before it", name)
	}
}
