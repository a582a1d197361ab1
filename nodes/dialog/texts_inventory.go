package dialog

import (
	"fmt"
	"slices"

	"golang.org/x/text/language"

	"github.com/throughline-engine/throughline/nodes"
)

// An Inventory lists a game's texts and their translations, for tools. Register it together
// with the game's definitions, and then call its methods.
type Inventory struct{ index *textIndex }

// Define implements [nodes.Definition].
func (v *Inventory) Define(r nodes.Registry) { v.index = textsOf(r) }

// Languages returns the BCP 47 tags of those that the texts are being translated into, sorted.
func (v *Inventory) Languages() (tags []string) {
	words := v.index.toTranslate()
	for _, tag := range (library{folders: v.index.folders(words)}).languages() {
		if slices.ContainsFunc(words, func(w Words) bool { return localeOf(sourceLanguage(w)) != localeOf(tag) }) {
			tags = append(tags, tag.String())
		}
	}
	return tags
}

func (v *Inventory) originals() (all []original) {
	for _, words := range v.index.toTranslate() {
		all = append(all, v.index.originals(words)...)
	}
	return all
}

// Progress says how far the translation into one language has got.
type Progress struct {
	Lang string `json:"language"`
	// Texts is how many there are to translate.
	Texts int `json:"texts"`
	// Missing are the texts that neither the language nor a parent has, or that lack a plural form.
	Missing []Gap `json:"missing"`
	// Outdated are those whose source has changed since they were translated. Players still get them.
	Outdated []Gap `json:"outdated"`
}

// A Gap is a text that needs a translator.
type Gap struct {
	// ID is the text's key, followed by a plural form in brackets if only that is missing.
	ID string `json:"id"`
	// File and Line are where Source is written.
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Source string `json:"source"`
}

// Progress returns that of a language, which need not have any translation yet.
func (v *Inventory) Progress(lang string) (Progress, error) {
	tag, err := parseLanguage(lang)
	if err != nil {
		return Progress{}, err
	}
	return v.index.progress(tag, v.originals()), nil
}

func parseLanguage(lang string) (language.Tag, error) {
	tag, err := language.Parse(lang)
	if err != nil || tag.IsRoot() {
		return tag, fmt.Errorf("want a language such as de or pt-BR, got %.64q", lang)
	}
	return tag, nil
}

// progress leaves out a text that no line shows.
func (x *textIndex) progress(tag language.Tag, originals []original) Progress {
	p := Progress{Lang: tag.String(), Missing: []Gap{}, Outdated: []Gap{}}
	languages := lineage(tag)
	needed := library{folders: x.all}.neededForms(tag)
	for _, o := range originals {
		if o.use == nil && o.entry.catalog != nil {
			continue
		}
		p.Texts++
		gap := Gap{ID: o.Key, File: o.File, Line: o.Line, Source: o.Text}
		// A language such as en-GB has the source as its parent, and needs only the texts that differ.
		source := slices.Index(languages, o.library.source)
		var e *entry
		if source < 0 {
			e = o.library.first(o.Key, languages...)
		} else if e = o.library.first(o.Key, languages[:source]...); e == nil {
			continue
		}
		if e == nil {
			p.Missing = append(p.Missing, gap)
		} else if lacking := e.lacks(needed); len(lacking) > 0 {
			gap.ID = lacking[0].rowID(o.Key)
			p.Missing = append(p.Missing, gap)
		} else if e.outdated(o.entry.lock()) {
			p.Outdated = append(p.Outdated, gap)
		}
	}
	return p
}
