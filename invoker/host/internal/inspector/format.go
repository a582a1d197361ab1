package inspector

import (
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
)

// maxShown bounds the characters shown of one value, which may have 256 KiB.
const maxShown = 600

var formats = template.FuncMap{
	"ago":      humanize.Time,
	"bytes":    func(n int64) string { return humanize.IBytes(uint64(n)) },
	"count":    func(n int) string { return humanize.Comma(int64(n)) },
	"sequence": func(n uint64) string { return humanize.Comma(int64(n)) },
	"clock":    func(t time.Time) string { return t.UTC().Format(time.TimeOnly) },
	"date":     func(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" },
	"span":     func(d time.Duration) time.Duration { return d.Round(time.Second) },
	"seconds":  func(s float64) time.Duration { return time.Duration(s) * time.Second },
	"clip":     clip,
}

func clip(v any) string {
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

// An excerpt is the head of a list that may be too long for a page.
type excerpt[T any] struct {
	Items []T
	More  int
}

func head[T any](all []T, limit int) excerpt[T] {
	n := min(len(all), limit)
	return excerpt[T]{all[:n], len(all) - n}
}
