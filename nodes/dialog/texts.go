package dialog

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"golang.org/x/text/language"

	"github.com/throughline-engine/throughline/nodes"
)

// Texts are the words of dialogs in every language. They do not change once loaded.
type Texts struct {
	folder   *Translations
	fallback language.Tag
	// lastResort is the fallback and its parents.
	lastResort []locale
	err        error
}

// LoadTexts reads the JSON files and the translators' sheets in files, at any depth. A JSON file
// is in go-i18n's format and is named for its language, as de.json or merchant.de-AT.json are.
// The language fallback stands in for missing ones. If a file cannot be used,
// registration refuses the dialogs that have these texts, and names it.
func LoadTexts(files fs.FS, fallback string) *Texts {
	t, err := loadTexts(files, fallback)
	if err != nil {
		return &Texts{folder: &Translations{}, err: fmt.Errorf("load texts: %w", err)}
	}
	return t
}

func loadTexts(files fs.FS, fallback string) (*Texts, error) {
	tag, err := language.Parse(fallback)
	if err != nil {
		return nil, fmt.Errorf("fallback %q: %w", fallback, err)
	}
	folder, err := LoadTranslations(files)
	if err != nil {
		return nil, err
	}
	t := &Texts{folder: folder, fallback: tag, lastResort: lineage(tag)}
	if tag.IsRoot() {
		t.lastResort = []locale{localeOf(tag)}
	}
	if len(t.keys()) == 0 {
		return nil, fmt.Errorf("no file has texts in the fallback language %s", tag)
	}
	return t, nil
}

// NewTexts is [LoadTexts] for texts that are written in the content that uses them, in the
// language lang. Their translations come from the [Translations] that are registered.
func NewTexts(lang string, sources ...SourceText) *Texts {
	tag, err := parseLanguage(lang)
	if err != nil {
		return &Texts{folder: &Translations{}, err: fmt.Errorf("texts: %w", err)}
	}
	t := &Texts{folder: &Translations{}, fallback: tag, lastResort: lineage(tag)}
	c := t.folder.catalog(tag)
	for _, s := range sources {
		if s.Text != "" {
			c.fromJSON[s.Key] = &entry{catalog: c, file: s.File, line: s.Line, forms: [...]string{other: s.Text}, description: s.Comment}
		}
	}
	return t
}

// Speaker returns a maker of lines that have these texts. The game is told name as it is.
func (t *Texts) Speaker(name string) Speaker { return NewSpeaker(name, t) }

// Say implements [Words]. It tries the player's language, its parents and the fallback, and at
// last gives the key: a fault in a text never stops a conversation.
func (t *Texts) Say(c nodes.Context, p Phrase) Speech {
	lang := language.Und
	if p.Lang != "" {
		lang = language.Make(p.Lang)
	}
	return t.say(t.library(textsIn(c)), lang, p)
}

func (t *Texts) say(lib library, lang language.Tag, p Phrase) Speech {
	args := p.Args.Any(templateArg)
	for e := range lib.entries(p.Key, append(lineage(lang), t.lastResort...)...) {
		f := other
		if p.Plural != "" && e.inflected() {
			f = e.catalog.plural.formOf(p.Args.Get(p.Plural))
		}
		if text, ok := e.fill(f, args); ok {
			return Speech{Text: text}
		}
	}
	return Speech{Text: p.Key}
}

// Sources implements [Words]. Of a text with plural forms it gives the form "other".
func (t *Texts) Sources() (all []SourceText) {
	lib := t.library(nil)
	for _, key := range t.keys() {
		all = append(all, lib.first(key, lib.source).sourceText(key))
	}
	return all
}

func (e *entry) sourceText(key string) SourceText {
	return SourceText{Key: key, Text: e.forms[other], File: e.file, Line: e.line, Comment: e.description}
}

// keys returns those that the fallback language has, sorted.
func (t *Texts) keys() (keys []string) {
	for _, c := range t.folder.catalogs {
		if c.locale == t.lastResort[0] {
			keys = slices.AppendSeq(slices.AppendSeq(keys, maps.Keys(c.fromJSON)), maps.Keys(c.fromSheets))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// library puts the registered translations before the texts' own. x may be nil.
func (t *Texts) library(x *textIndex) library {
	lib := library{folders: []*Translations{t.folder}}
	if x != nil {
		lib.folders = slices.Concat(x.registered, lib.folders)
	}
	if t.err == nil {
		lib.source = t.lastResort[0]
	}
	return lib
}
