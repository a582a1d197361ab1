package web

import (
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
)

// maxShown bounds the characters shown of one value, which may have 256 KiB.
const maxShown = 600

var formats = template.FuncMap{
	"ago":       humanize.Time,
	"bytes":     func(n int64) string { return humanize.IBytes(uint64(n)) },
	"count":     func(n int) string { return humanize.Comma(int64(n)) },
	"sequence":  func(n uint64) string { return humanize.Comma(int64(n)) },
	"clock":     func(t time.Time) string { return t.UTC().Format(time.TimeOnly) },
	"date":      func(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" },
	"clip":      Clip,
	"length":    Length,
	"until":     until,
	"countdown": func(left time.Duration) template.HTML { return until(time.Now().Add(left)) },
}

// Counted writes a number with its noun, as in "1,200 owners".
func Counted(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

// until returns an element that counts down to a moment by this machine's clock.
func until(t time.Time) template.HTML {
	return template.HTML(fmt.Sprintf(`<span class="countdown" data-until="%d">%s</span>`, t.UnixMilli(), Length(time.Until(t))))
}

// Clip returns a value as text, cut short if it is long.
func Clip(v any) string {
	text := fmt.Sprint(v)
	switch v.(type) {
	case events.Body, events.Value:
		text = rpc.AsTyped(text)
	}
	if short := fmt.Sprintf("%.*s", maxShown, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// visible spells out the characters that would steer a terminal or turn text around.
// It writes them as JSON does, so the data in a form keeps its meaning.
func visible(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	for _, r := range text {
		if r != '\n' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
