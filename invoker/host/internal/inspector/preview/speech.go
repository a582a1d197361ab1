package preview

import (
	"fmt"
	"html/template"
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/language"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

const (
	// maxSpeech bounds the characters shown of a line, and maxSpans its markup and its tags.
	maxSpeech, maxSpans = 2000, 20
	// maxLabel bounds the characters shown of a speaker's name, a tag or a span's name.
	maxLabel = 80
)

// A speech is a line or a choice as the player gets it.
type speech struct {
	Speaker string
	Text    template.HTML
	Tags    []string
	// Lang and Dir are those of the text, which may not be the player's.
	Lang, Dir string
	// Place is where the source is written, and Source is set if its translation needs work.
	Place, Source     string
	Missing, Outdated bool
}

// speech describes the line of a prompt, or one of its choices if that is not nil.
func (t *transcript) speech(prompt, choice events.Value) *speech {
	said := choice
	if choice.IsNil() {
		said = prompt
	}
	s := &speech{Speaker: label(said.Get("speaker")), Text: markUp(said.Get("text").Text(), said.Get("markup")), Dir: "auto"}
	for tag := range said.Get("tags").Items() {
		if len(s.Tags) < maxSpans {
			s.Tags = append(s.Tags, label(tag))
		}
	}
	shown, found := t.texts.Lookup(prompt.Get("dialog").Text(), prompt.Get("line").Text(), choice.Get("id").Text(), t.lang)
	if !found {
		return s
	}
	s.Lang, s.Dir, s.Missing, s.Outdated = shown.Lang, direction(shown.Lang), shown.Missing, shown.Outdated
	if s.Place = shown.Source.File; shown.Source.Line > 0 {
		s.Place = fmt.Sprintf("%s:%d", path.Base(s.Place), shown.Source.Line)
	}
	if s.Outdated {
		s.Source = web.Clip(shown.Source.Text)
	}
	return s
}

func label(v events.Value) string { return fmt.Sprintf("%.*s", maxLabel, v.Text()) }

// rightToLeft are the scripts of living languages that run that way, by their ISO 15924 codes.
var rightToLeft = []string{"Adlm", "Arab", "Hebr", "Mand", "Mend", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa", "Yezi"}

// direction goes by the language, since a line of Arabic may well begin with a Latin name.
func direction(lang string) string {
	if script, _ := language.Make(lang).Script(); slices.Contains(rightToLeft, script.String()) {
		return "rtl"
	}
	return "ltr"
}

// styled are the names of markup that have an element of their own. Any other is only marked,
// since the game decides what it means.
var styled = []string{"b", "i", "u", "s"}

// markUp returns a text with its spans as elements. Spans may overlap, so each stretch between two
// of their ends gets all the elements that apply to it.
func markUp(text string, markup events.Value) template.HTML {
	letters := []rune(text)
	if len(letters) > maxSpeech {
		letters = append(letters[:maxSpeech], '…')
	}
	type span struct {
		name       string
		start, end int
	}
	var spans []span
	cuts := []int{0, len(letters)}
	for i := range min(markup.Len(), maxSpans) {
		m := markup.Index(i)
		start := min(max(int(m.Get("start").Int()), 0), len(letters))
		end := min(start+max(int(m.Get("length").Int()), 0), len(letters))
		spans, cuts = append(spans, span{label(m.Get("name")), start, end}), append(cuts, start, end)
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	var all strings.Builder
	for i, from := range cuts[:len(cuts)-1] {
		html, others := escape(letters[from:cuts[i+1]]), []string(nil)
		for _, s := range spans {
			switch {
			case from < s.start || from >= s.end:
			case slices.Contains(styled, s.name):
				html = "<" + s.name + ">" + html + "</" + s.name + ">"
			default:
				others = append(others, s.name)
			}
		}
		if others != nil {
			html = `<span class="marked" title="` + template.HTMLEscapeString(label(events.String(strings.Join(others, ", ")))) + `">` + html + "</span>"
		}
		all.WriteString(html)
	}
	return template.HTML(all.String())
}

// escape writes the marks that steer the direction of text as references, so that they work as
// they will in the game, and are not spelled out. A line is a block of its own, which they cannot leave.
func escape(letters []rune) string {
	var b strings.Builder
	for _, r := range template.HTMLEscapeString(string(letters)) {
		if unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&b, "&#%d;", r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
