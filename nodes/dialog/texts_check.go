package dialog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/language"

	"github.com/throughline-engine/throughline/nodes"
)

// An UnfinishedError is the warning that a language has texts that are missing or outdated. A
// release may go out with one, unlike other warnings, since players get the fallback meanwhile.
type UnfinishedError struct{ Progress Progress }

func (e UnfinishedError) Error() string {
	var parts []string
	for _, kind := range []struct {
		state string
		gaps  []Gap
	}{{"missing", e.Progress.Missing}, {"outdated", e.Progress.Outdated}} {
		if len(kind.gaps) == 0 {
			continue
		}
		part := fmt.Sprintf("text %q is %s in %s", kind.gaps[0].ID, kind.state, e.Progress.Lang)
		if more := len(kind.gaps) - 1; more > 0 {
			part += fmt.Sprintf(", and %d more", more)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

// check reports the flaws in texts, and sums up each unfinished language in one warning.
func (x *textIndex) check(r nodes.Registry) {
	// A language is expected of the texts that have it in their own folder, or in a registered one.
	expected := map[locale][]original{}
	for _, words := range x.words {
		lib := library{folders: x.registered}
		t, isTexts := words.(*Texts)
		switch {
		case isTexts && t.err != nil:
			r.Refuse(t.err)
			continue
		case isTexts:
			lib = t.library(x)
			t.check(r, lib, x.uses[t])
		case !slices.ContainsFunc(x.all, func(t *Translations) bool { return len(t.catalogs) > 0 }):
			continue
		}
		originals := x.originals(words)
		for _, o := range originals {
			r.Warn(o.editedInSheet())
		}
		if !isTexts {
			x.checkForeign(r, words, originals)
		}
		if !slices.Contains(x.toTranslate(), words) {
			continue
		}
		for _, tag := range lib.languages() {
			expected[localeOf(tag)] = append(expected[localeOf(tag)], originals...)
		}
	}
	for _, tag := range (library{folders: x.all}).languages() {
		if p := x.progress(tag, expected[localeOf(tag)]); len(p.Missing)+len(p.Outdated) > 0 {
			r.Warn(UnfinishedError{p})
		}
	}
}

// editedInSheet finds an edit to the sheet of the source language, which no player would see.
func (o original) editedInSheet() error {
	for e := range o.library.entries(o.Key, o.library.source) {
		if !e.inSheet() || o.entry.inSheet() || e.forms == o.entry.forms || e.outdated(o.entry.lock()) {
			continue
		}
		return fmt.Errorf("%s: text %q differs from its source, which is what players get: make the edit in %s", e.place(), o.Key, o.File)
	}
	return nil
}

func (x *textIndex) checkForeign(r nodes.Registry, words Words, originals []original) {
	checker, _ := words.(Translatable)
	for _, tag := range (library{folders: x.all}).languages() {
		lang := localeOf(tag)
		for _, o := range originals {
			e := o.library.first(o.Key, lang)
			if e == nil || lang == o.library.source {
				continue
			}
			err := formulaError(e.forms[other])
			if err == nil && checker != nil {
				err = checker.CheckTranslation(o.Key, Translation{tag.String(), e.forms[other]})
			}
			if err != nil {
				r.Warn(e.flaw(o.Key, o.entry, fmt.Errorf("is broken: %w", err)))
			}
		}
	}
}

// flaw returns nil for an outdated translation. That may well not fit its new source, and is
// reported as outdated.
func (e *entry) flaw(key string, source *entry, err error) error {
	if source != nil && source != e && e.outdated(source.lock()) {
		return nil
	}
	return fmt.Errorf("%s: text %q %w", e.place(), key, err)
}

// check tries, in each language, the entry that a player would get.
func (t *Texts) check(r nodes.Registry, lib library, uses []placedUse) {
	lines := map[string][]*Line{}
	for _, use := range uses {
		lines[use.key] = append(lines[use.key], use.line)
		if !use.optional && lib.first(use.key, t.lastResort...) == nil {
			r.Warn(use.line.source.Wrap(fmt.Errorf("%s: text %q is missing in %s", use.dialog, use.key, t.fallback)))
		}
	}
	keys := slices.AppendSeq(t.keys(), maps.Keys(lines))
	slices.Sort(keys)
	keys = slices.Compact(keys)
	for _, tag := range lib.languages() {
		t.checkLanguage(r, lib, tag, keys, lines)
	}
}

func (t *Texts) checkLanguage(r nodes.Registry, lib library, tag language.Tag, keys []string, lines map[string][]*Line) {
	lang := localeOf(tag)
	needed := lib.neededForms(tag)
	for _, key := range keys {
		e := lib.first(key, lang)
		if e == nil {
			continue
		}
		e.compile()
		var flaw error
		if err := cmp.Or(e.broken[:]...); err != nil {
			flaw = fmt.Errorf("is broken: %w", err)
		}
		for _, l := range lines[key] {
			flaw = cmp.Or(flaw, e.fits(l))
		}
		if lacking := e.lacks(needed); flaw == nil && lang == lib.source && len(lines[key]) > 0 && len(lacking) > 0 {
			flaw = fmt.Errorf("has no plural form %q", lacking[0])
		}
		if flaw != nil {
			r.Warn(e.flaw(key, lib.first(key, t.lastResort...), flaw))
		}
	}
}

// lacks returns those of the needed forms that a text with plural forms does not have.
func (e *entry) lacks(needed [other + 1]bool) (forms []form) {
	for f := range other + 1 {
		if needed[f] && e.forms[f] == "" && e.inflected() {
			forms = append(forms, f)
		}
	}
	return forms
}

// fits tries a compiled text on made-up arguments. Their types are a guess, so of the
// errors only one counts, which package template tells apart by its words alone.
func (e *entry) fits(l *Line) error {
	if e.inflected() && l.plural == "" {
		return fmt.Errorf("has plural forms, but the line %q has no Plural", l.id)
	}
	args := map[string]any{}
	for _, name := range l.argNames {
		args[name] = integer(1)
	}
	for _, fill := range e.fillers {
		if fill == nil {
			continue
		}
		if _, err := fill(args); err != nil && strings.Contains(err.Error(), "no entry for key") {
			return fmt.Errorf("wants an argument that the line %q does not give: %w", l.id, err)
		}
	}
	return nil
}
