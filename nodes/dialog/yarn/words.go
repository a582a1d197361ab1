package yarn

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/language"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/markup"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
)

// words are the texts of a project's lines. They implement [dialog.Translatable], and a line's key is its id.
// A text is parsed each time that it is said, which costs less than keeping every line parsed.
type words struct {
	program *program
	lang    language.Tag
	// prefix is what Options.Folder has put before the names of files.
	prefix string
}

func newWords(p *program, lang language.Tag, folder string) *words {
	return &words{p, lang, strings.TrimSuffix(path.Join(folder, "_"), "_")}
}

func (w *words) Language() string { return w.lang.String() }

// Caption returns the start of a line as it is written, for drawings.
func (w *words) Caption(key string) string {
	const longest = 60
	line := w.program.Lines[key]
	switch {
	case line == nil: // The scripts have a mistake.
		return ""
	case utf8.RuneCountInString(line.Text) > longest:
		return string([]rune(line.Text)[:longest-1]) + "…"
	}
	return line.Text
}

// SourceKey returns the key of the line that a shadow line repeats, or else the line's own.
func (w *words) SourceKey(key string) string { return cmp.Or(w.program.Lines[key].Shadow, key) }

func (w *words) Say(c nodes.Context, p dialog.Phrase) dialog.Speech {
	line := w.program.Lines[p.Key]
	args := w.program.inPrompt(c, line.ID).values(line.Args)
	for t := range dialog.Translate(c, p.Lang, w.Language(), cmp.Or(line.Shadow, line.ID)) {
		if template, err := parseTranslation(line, t); err == nil {
			said := speech(template.Render(language.Make(t.Lang), args))
			if said.Speaker == "" { // Translators often leave the name out.
				said.Speaker = parseSource(line).Render(w.lang, args).Speaker
			}
			return said
		}
	}
	return speech(parseSource(line).Render(w.lang, args))
}

func parseSource(line *syntax.Line) *markup.Template {
	template, _ := markup.Parse(line.Text) // Load has refused a text that does not parse.
	return template
}

func parseTranslation(line *syntax.Line, t dialog.Translation) (*markup.Template, error) {
	template, err := markup.Parse(t.Text)
	if err == nil && template.Args() > len(line.Args) {
		err = fmt.Errorf("the line has no value for {%d}", template.Args()-1)
	}
	return template, err
}

func (w *words) CheckTranslation(key string, t dialog.Translation) error {
	_, err := parseTranslation(w.program.Lines[key], t)
	return err
}

func speech(line markup.Line) dialog.Speech {
	said := dialog.Speech{Speaker: line.Speaker, Text: line.Text}
	for _, s := range line.Spans {
		span := dialog.Span{Name: s.Name, Start: s.Start, Length: s.Length, Properties: map[string]events.Value{}}
		for name, v := range s.Properties {
			span.Properties[name] = toSent(v)
		}
		said.Markup = append(said.Markup, span)
	}
	return said
}

func (w *words) Sources() (all []dialog.SourceText) {
	for _, title := range w.program.Titles {
		for _, n := range w.program.Nodes[title] {
			for line := range n.Lines() {
				if line.Shadow == "" {
					all = append(all, dialog.SourceText{
						Key: line.ID, Text: line.Text, Speaker: parseSource(line).Speaker(), Comment: line.Comment, Tags: tagsOf(line),
						File: strings.TrimPrefix(line.File, w.prefix), Node: title, Line: line.Line,
					})
				}
			}
		}
	}
	return all
}

// tagsOf leaves out the line's id, so that tagging a script changes nothing for the game.
func tagsOf(line *syntax.Line) []string {
	return slices.DeleteFunc(slices.Clone(line.Tags), func(tag string) bool { return tag == line.ID })
}
