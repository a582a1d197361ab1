package dialog

import (
	"io/fs"
	"iter"
	"slices"

	"golang.org/x/text/language"

	"github.com/throughline-engine/throughline/nodes"
)

// Translations are the texts of one folder, in all its languages. They do not change once loaded.
//
// As a [nodes.Definition] they apply to every dialog, and come before the texts that the dialog
// was built with. Of several, the one that is registered last comes first.
type Translations struct {
	catalogs []*catalog
	sheets   []sheetFile
	// tables are the names of all files that were tried as sheets.
	tables []string
}

// LoadTranslations reads the JSON files and the sheets in files, as [LoadTexts] does. Its
// error has a line for each file that cannot be used.
func LoadTranslations(files fs.FS) (*Translations, error) { return loadFolder(files, true) }

// LoadSheets is [LoadTranslations] for a folder whose JSON files are not texts.
func LoadSheets(files fs.FS) (*Translations, error) { return loadFolder(files, false) }

// Define implements [nodes.Definition].
func (t *Translations) Define(r nodes.Registry) {
	x := textsOf(r)
	x.registered = slices.Insert(x.registered, 0, t)
}

// A Translation is a text as a translator wrote it.
type Translation struct {
	// Lang is the BCP 47 tag of the language that it is in, which may be a parent of the one asked for.
	Lang string
	Text string
}

// Translate is for [Words] that hold their own source texts, written in the language source.
// It yields the registered translations of a key: those in lang, and then those in its parents.
// The caller takes the first that it can use, or else its source text.
func Translate(c nodes.Context, lang, source, key string) iter.Seq[Translation] {
	return func(yield func(Translation) bool) {
		x := textsIn(c)
		if x == nil || lang == "" || lang == source {
			return
		}
		lib := x.foreignLibrary(language.Make(source))
		languages := lineage(language.Make(lang))
		if i := slices.Index(languages, lib.source); i >= 0 {
			languages = languages[:i]
		}
		for e := range lib.entries(key, languages...) {
			if text := e.forms[other]; text != "" && formulaError(text) == nil && !yield(Translation{e.catalog.tag.String(), text}) {
				return
			}
		}
	}
}

// Translatable is implemented by [Words] that use [Translate], so that their translations are
// checked. Other Words are taken to be written in English.
type Translatable interface {
	Words
	// Language returns the BCP 47 tag of the source texts.
	Language() string
	// CheckTranslation says why Say could not use a translation of the key, or returns nil.
	CheckTranslation(key string, t Translation) error
}
