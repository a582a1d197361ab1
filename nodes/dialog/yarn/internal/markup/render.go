package markup

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/feature/plural"
	"golang.org/x/text/language"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

// Line is a text as the player sees it.
type Line struct {
	Speaker string
	// Prefix is what was taken from the start of the line to name the speaker, such as "Mae: ".
	Prefix string
	Text   string
	// Spans is in the order that the spans open.
	Spans []Span
}

// Span is a marked part of a Line's Text. Start and Length count Unicode characters.
type Span struct {
	Name          string
	Start, Length int
	Properties    map[string]value.Value
}

// Speaker is the speaker's name as written, with any placeholder left in.
func (t *Template) Speaker() string { return t.Render(language.Und, nil).Speaker }

// Render puts the values in the text, and chooses plurals by the rules of lang. A placeholder with no value stays as written.
func (t *Template) Render(lang language.Tag, args []value.Value) Line {
	var (
		line   Line
		out    strings.Builder
		length int // of out, in characters
		prefix int // in bytes
	)
	for _, m := range t.markers {
		line.Spans = append(line.Spans, Span{Name: m.name, Properties: m.values(args)})
	}
	for _, p := range t.pieces {
		s := p.text
		switch p.role {
		case placeholder:
			s = p.value(args).String()
		case replacement:
			s = p.marker.choose(lang, args)
		case colon:
			line.Speaker, prefix = strings.TrimSpace(out.String()), out.Len()+1
		case opening:
			line.Spans[p.n].Start = length
		case closing:
			span := &line.Spans[p.n]
			span.Length = length - span.Start
			if name, ok := span.Properties["name"]; ok && span.Name == "character" {
				if line.Speaker = name.String(); span.Start == 0 && strings.HasSuffix(strings.TrimSpace(out.String()), ":") {
					prefix = out.Len()
				}
			}
		}
		out.WriteString(s)
		length += utf8.RuneCountInString(s)
	}
	line.Text = out.String()
	if prefix > 0 {
		line.cutPrefix(prefix)
	}
	return line
}

// cutPrefix moves the first size bytes of Text, and the space after them, to Prefix. A span that marks only those is dropped.
func (l *Line) cutPrefix(size int) {
	text := strings.TrimLeftFunc(l.Text[size:], unicode.IsSpace)
	l.Prefix, l.Text = l.Text[:len(l.Text)-len(text)], text
	cut := utf8.RuneCountInString(l.Prefix)
	l.Spans = slices.DeleteFunc(l.Spans, func(s Span) bool { return s.Length > 0 && s.Start+s.Length <= cut })
	for i, s := range l.Spans {
		start := max(s.Start-cut, 0)
		l.Spans[i].Start, l.Spans[i].Length = start, max(s.Start+s.Length-cut, 0)-start
	}
}

func (p piece) value(args []value.Value) value.Value {
	if p.n >= len(args) {
		return value.OfString("{" + strconv.Itoa(p.n) + "}")
	}
	return args[p.n]
}

// value returns the property's value, with forPercent in place of each %.
func (prop property) value(args []value.Value, forPercent string) value.Value {
	if prop.fixed.Kind != value.None {
		return prop.fixed
	}
	if prop.bare {
		return prop.pieces[0].value(args)
	}
	var b strings.Builder
	for _, p := range prop.pieces {
		switch p.role {
		case placeholder:
			b.WriteString(p.value(args).String())
		case percent:
			b.WriteString(forPercent)
		default:
			b.WriteString(p.text)
		}
	}
	return value.OfString(b.String())
}

func (m *marker) values(args []value.Value) map[string]value.Value {
	if len(m.properties) == 0 {
		return nil
	}
	values := make(map[string]value.Value, len(m.properties))
	for key, prop := range m.properties {
		values[key] = prop.value(args, "%")
	}
	return values
}

// choose returns the case of a select, plural or ordinal for its value, else its "other", else the value itself.
func (m *marker) choose(lang language.Tag, args []value.Value) string {
	shown := m.properties["value"].value(args, "%").String()
	key := shown
	switch m.name {
	case "plural":
		key = form(plural.Cardinal, lang, shown)
	case "ordinal":
		key = form(plural.Ordinal, lang, shown)
	}
	if _, exact := m.properties[key]; !exact || key == "value" {
		keys := slices.Sorted(maps.Keys(m.properties))
		if i := slices.IndexFunc(keys, func(k string) bool { return k != "value" && strings.EqualFold(k, key) }); i >= 0 {
			key = keys[i]
		} else {
			key = "other"
		}
	}
	if prop, ok := m.properties[key]; ok {
		return prop.value(args, shown).String()
	}
	return shown
}

var forms = [...]string{plural.Other: "other", plural.Zero: "zero", plural.One: "one", plural.Two: "two", plural.Few: "few", plural.Many: "many"}

// form returns the plural form of a number as it is shown: in English, 1 is "one" but 1.0 is "other".
func form(rules *plural.Rules, lang language.Tag, shown string) string {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(shown, "-"), ".")
	if whole == "" || strings.Trim(whole+fraction, "0123456789") != "" {
		return "other"
	}
	// The rules read only the last digits of a long number. MatchDigits would lose those, and take 1000001 for a million.
	last := func(digits string) int {
		if len(digits) > 7 {
			digits = "1" + digits[len(digits)-6:]
		}
		n, _ := strconv.Atoi(digits) // No digits are 0.
		return n
	}
	trimmed := strings.TrimRight(fraction, "0")
	return forms[rules.MatchPlural(lang, last(whole), len(fraction), len(trimmed), last(fraction), last(trimmed))]
}
