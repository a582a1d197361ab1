package dialog

import (
	"cmp"
	"slices"
)

// A ShownText says where a text of a prompt comes from, for a player of one language.
type ShownText struct {
	// Source is the text as it was written.
	Source SourceText
	// Lang is the BCP 47 tag of the language that the player gets it in.
	Lang string
	// Missing says that the language has no translation that can be used, or one that lacks a
	// plural form. Outdated says that the source has changed since it was translated.
	Missing, Outdated bool
}

// A shadower is [Words] in which one text may be shown under several keys.
type shadower interface {
	SourceKey(key string) string
}

// Lookup describes the text of a dialog's line, or of its choice if that is not empty. The ids are
// those of dialog.prompt. It reports false if there is no such text.
func (v *Inventory) Lookup(dialog, line, choice, lang string) (shown ShownText, found bool) {
	o, found := v.index.places()[textPlace{dialog, line, choice}]
	if !found {
		return shown, false
	}
	shown = ShownText{Source: o.SourceText, Lang: sourceLanguage(o.use.speaker.words).String()}
	tag, err := parseLanguage(lang)
	if err != nil {
		return shown, true
	}
	progress := v.index.progress(tag, []original{o})
	shown.Missing, shown.Outdated = len(progress.Missing) > 0, len(progress.Outdated) > 0
	languages := lineage(tag)
	if source := slices.Index(languages, o.library.source); source >= 0 {
		languages = languages[:source]
	}
	for e := range o.library.entries(o.Key, languages...) {
		if o.canUse(e) {
			shown.Lang = e.catalog.tag.String()
			return shown, true
		}
		shown.Missing, shown.Outdated = true, false
	}
	return shown, true
}

// canUse reports whether a translation would be shown, and not passed over as broken.
func (o original) canUse(e *entry) bool {
	switch words := o.use.speaker.words.(type) {
	case *Texts:
		e.compile()
		return cmp.Or(e.broken[:]...) == nil && e.fits(o.use.line) == nil
	case Translatable:
		return formulaError(e.forms[other]) == nil && words.CheckTranslation(o.Key, Translation{e.catalog.tag.String(), e.forms[other]}) == nil
	}
	return true
}

// A textPlace names a text as a prompt does.
type textPlace struct{ dialog, line, choice string }

// byPlace returns the text of every line and choice, with that place as its use.
func (x *textIndex) byPlace() map[textPlace]original {
	all := map[textPlace]original{}
	for _, words := range x.words {
		byKey := map[string]original{}
		for _, o := range x.originals(words) {
			byKey[o.Key] = o
		}
		for i := range x.uses[words] {
			use := &x.uses[words][i]
			key := use.key
			if s, ok := words.(shadower); ok {
				key = s.SourceKey(key)
			}
			o, written := byKey[key]
			if !written {
				continue
			}
			o.use = use
			if use.key == use.line.textKey(use.dialog) && use.line.form != offer {
				all[textPlace{use.dialog, use.line.id, ""}] = o
			}
			for _, choice := range use.line.choices {
				if use.key == use.line.choiceKey(use.dialog, choice) {
					all[textPlace{use.dialog, use.line.id, choice.id}] = o
				}
			}
		}
	}
	return all
}
