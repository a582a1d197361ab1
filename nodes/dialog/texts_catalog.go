package dialog

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/language"

	"github.com/throughline-engine/throughline/nodes/dialog/internal/sheet"
)

// A catalog is what one folder has in one language.
type catalog struct {
	tag    language.Tag
	locale locale
	plural pluralRules
	// fromJSON and fromSheets hold the entries by key. They hold no empty text.
	fromJSON, fromSheets map[string]*entry
}

// An entry is one text in one language.
type entry struct {
	catalog *catalog
	file    string
	line    int
	forms   [other + 1]string

	// Only a JSON file gives these.
	description, leftDelim, rightDelim string
	// rows are those of a sheet, by form.
	rows [other + 1]*sheet.Row

	// A text is compiled at its first use, since only the lines of a Texts are templates.
	compiled sync.Once
	fillers  [other + 1]filler
	broken   [other + 1]error
}

func (e *entry) inflected() bool { return strings.Join(e.forms[:other], "") != "" }

func (e *entry) inSheet() bool { return e.rows != [other + 1]*sheet.Row{} }

// place is for the start of a message.
func (e *entry) place() string {
	if e.inSheet() {
		return fmt.Sprintf("%s:%d", e.file, e.line)
	}
	return e.file
}

// lock is that of the entry as a source. An edit to any plural form changes it.
func (e *entry) lock() string {
	return sheet.Lock(strings.Join(slices.DeleteFunc(slices.Clone(e.forms[:]), func(text string) bool { return text == "" }), "\n"))
}

// outdated reports whether the entry translates another source than the one with this lock.
func (e *entry) outdated(lock string) bool {
	return slices.ContainsFunc(e.rows[:], func(r *sheet.Row) bool { return r != nil && r.Outdated(lock) })
}

var errFormula = errors.New("a spreadsheet took it for a formula: type it again, after an apostrophe")

// formulaError finds what a spreadsheet saves in place of a text that it tried to compute.
func formulaError(text string) error {
	if slices.Contains([]string{"#NAME?", "#ERROR!", "#VALUE!", "#REF!", "#N/A"}, text) {
		return errFormula
	}
	return nil
}

func (e *entry) compile() {
	e.compiled.Do(func() {
		for f, text := range e.forms {
			if e.broken[f] = formulaError(text); e.broken[f] == nil && text != "" {
				e.fillers[f], e.broken[f] = compileText(text, e.leftDelim, e.rightDelim)
			}
		}
	})
}

// fill tries one form and then the form other.
func (e *entry) fill(f form, args any) (text string, ok bool) {
	e.compile()
	for _, fill := range []filler{e.fillers[f], e.fillers[other]} {
		if fill != nil {
			if text, err := fill(args); err == nil {
				return text, true
			}
		}
	}
	return "", false
}

// A library is where one set of [Words] looks for its texts.
type library struct {
	// folders are in order of precedence.
	folders []*Translations
	// source is the language in which the texts were written.
	source locale
}

// entries yields a key's entries in these languages, the best first. A sheet comes before a
// JSON file, from which it was perhaps exported. In the source language it comes last, so
// that an export never hides the writer's later edits.
func (l library) entries(key string, languages ...locale) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for _, lang := range languages {
			var found, last []*entry
			for _, folder := range l.folders {
				for _, c := range folder.catalogs {
					switch {
					case c.locale != lang:
					case lang == l.source:
						found, last = append(found, c.fromJSON[key]), append(last, c.fromSheets[key])
					default:
						found = append(found, c.fromSheets[key], c.fromJSON[key])
					}
				}
			}
			for _, e := range append(found, last...) {
				if e != nil && !yield(e) {
					return
				}
			}
		}
	}
}

// first returns the best of the entries, or nil.
func (l library) first(key string, languages ...locale) *entry {
	for e := range l.entries(key, languages...) {
		return e
	}
	return nil
}

// languages returns those of the folders, each once, sorted by tag.
func (l library) languages() (tags []language.Tag) {
	seen := map[locale]bool{}
	for _, folder := range l.folders {
		for _, c := range folder.catalogs {
			if !seen[c.locale] {
				seen[c.locale], tags = true, append(tags, c.tag)
			}
		}
	}
	slices.SortFunc(tags, func(a, b language.Tag) int { return strings.Compare(a.String(), b.String()) })
	return tags
}
