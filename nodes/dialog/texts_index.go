package dialog

import (
	"cmp"
	"slices"
	"sync"

	"golang.org/x/text/language"

	"github.com/throughline-engine/throughline/nodes"
)

const textsExtension = "dialog.texts"

// A textIndex holds the texts and translations that one Invoker has registered. It is an
// extension so that a running line can reach it, and so that it is told when all are in.
type textIndex struct {
	// registry takes the findings of Hooks, which is given none.
	registry nodes.Registry
	// registered are the folders that apply to every dialog, in order of precedence.
	registered []*Translations
	// all are the registered folders and then those of each Texts.
	all []*Translations
	// words are in order of first use.
	words []Words
	uses  map[Words][]placedUse
	// samples is how many of the first words are a sample game's.
	samples int
	// places returns byPlace, which it makes at the first call.
	places func() map[textPlace]original
}

// A placedUse is a text as one line of one dialog shows it.
type placedUse struct {
	textUse
	dialog string
	line   *Line
	// role and optional are those of a [Label], whose line is made up.
	role     string
	optional bool
}

func textsOf(r nodes.Registry) *textIndex {
	create := func() nodes.Extension { return &textIndex{registry: r, uses: map[Words][]placedUse{}} }
	return r.Extension(textsExtension, create).(*textIndex)
}

// EndOfSample marks the definitions that are listed before it as a sample game. As soon as later
// ones have any text, the sample's texts are left out of sheets and of what a language lacks.
func EndOfSample() nodes.Definition { return endOfSample{} }

type endOfSample struct{}

func (endOfSample) Define(r nodes.Registry) {
	x := textsOf(r)
	x.samples = len(x.words)
}

// toTranslate returns the words that translators work on.
func (x *textIndex) toTranslate() []Words {
	if x.samples == len(x.words) {
		return x.words
	}
	return x.words[x.samples:]
}

// folders returns the registered folders, and then those of each Texts among some words.
func (x *textIndex) folders(among []Words) []*Translations {
	all := slices.Clone(x.registered)
	for _, words := range among {
		if t, ok := words.(*Texts); ok {
			all = append(all, t.folder)
		}
	}
	return all
}

// textsIn returns nil for a context that is not an Invoker's.
func textsIn(c nodes.Context) (x *textIndex) {
	if invoker, ok := c.(invokerContext); ok {
		x, _ = invoker.Extension(textsExtension).(*textIndex)
	}
	return x
}

func (x *textIndex) addLine(dialog string, l *Line) {
	for _, use := range l.uses(dialog) {
		if use.speaker.words != nil { // registration refuses a line that has none
			x.add(placedUse{textUse: use, dialog: dialog, line: l})
		}
	}
}

func (x *textIndex) add(use placedUse) {
	words := use.speaker.words
	if x.uses[words] == nil {
		x.words = append(x.words, words)
	}
	x.uses[words] = append(x.uses[words], use)
}

// Hooks checks the texts, which it can do only now that every folder is known.
func (x *textIndex) Hooks() (nodes.Hooks, error) {
	x.all, x.places = x.folders(x.words), sync.OnceValue(x.byPlace)
	x.check(x.registry)
	x.registry = nil
	return nodes.Hooks{}, nil
}

// foreignLibrary is for Words other than Texts. They have no folder of their own, so any may translate them.
func (x *textIndex) foreignLibrary(source language.Tag) library {
	return library{folders: x.all, source: localeOf(source)}
}

// An original is a text that translators work from.
type original struct {
	SourceText
	library library
	// entry holds the text. For Words other than Texts, it is made up and has only the form other.
	entry *entry
	// use is the first line that shows the text, or nil.
	use *placedUse
}

// originals lists the texts of one set of Words.
func (x *textIndex) originals(words Words) (all []original) {
	first := map[string]*placedUse{}
	var keys []string
	for i, use := range x.uses[words] {
		if first[use.key] == nil {
			first[use.key], keys = &x.uses[words][i], append(keys, use.key)
		}
	}
	t, isTexts := words.(*Texts)
	if !isTexts {
		lib := x.foreignLibrary(sourceLanguage(words))
		for _, source := range words.Sources() {
			all = append(all, original{source, lib, &entry{forms: [...]string{other: source.Text}}, first[source.Key]})
		}
		return all
	}
	// The order of the dialogs tells a translator more than that of the keys.
	keys = append(keys, slices.DeleteFunc(t.keys(), func(key string) bool { return first[key] != nil })...)
	lib := t.library(x)
	for _, key := range keys {
		if e := lib.first(key, t.lastResort...); e != nil {
			all = append(all, original{e.sourceText(key), lib, e, first[key]})
		}
	}
	return all
}

func sourceLanguage(words Words) language.Tag {
	switch w := words.(type) {
	case *Texts:
		return w.fallback
	case Translatable:
		return language.Make(cmp.Or(w.Language(), "en"))
	}
	return language.English
}
