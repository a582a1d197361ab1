package dialog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/text/language"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// This file is the player's language, and the languages that stand in for it.

const (
	languageEvent = "dialog.language"
	languageName  = "$dialog.lang"
	// maxLangBytes bounds what an owner keeps of an event's field "lang".
	maxLangBytes = 64
)

// Language returns the BCP 47 tag that the game last gave for the owner, or "" if it gave none.
func Language(c nodes.Context) string {
	// A save from before languages were remembered has it only in the open conversation.
	return cmp.Or(c.Load(nodes.OwnerState, languageName).Text(), c.Load(nodes.OwnerState, sessionName).Get("lang").Text())
}

// rememberLanguage forgets the owner's language if lang is empty.
func rememberLanguage(c nodes.Context, lang string) {
	var saved events.Value
	if lang != "" {
		saved = events.String(lang)
	}
	c.Store(nodes.OwnerState, languageName, saved)
}

// changeLanguage handles dialog.language, and sends the open prompt again under the same token.
func (x *extension) changeLanguage(s nodes.Scope, e events.Event) error {
	lang, err := events.Field[string](e.Data, "lang")
	if err := cmp.Or(err, validateLang(lang)); err != nil {
		return err
	}
	rememberLanguage(s, lang)
	if now := sessionVar.Get(s); now.Lang != "" {
		now.Lang = ""
		now.save(s)
	}
	// The prompt runs the author's conditions, whose fault is no reason to reject the event.
	_ = s.Try(func() error {
		if open := x.openPrompt(s); open != nil {
			s.Emit(promptCommand, open)
		}
		return nil
	})
	return nil
}

// validateLang accepts any well-formed tag, also of a language that nobody knows.
func validateLang(lang string) error {
	if len(lang) > maxLangBytes {
		return fmt.Errorf(`field "lang": over %d bytes`, maxLangBytes)
	}
	_, err := language.Parse(lang)
	if _, unknown := errors.AsType[language.ValueError](err); err != nil && !unknown && lang != "" {
		return fmt.Errorf(`field "lang": want a BCP 47 tag such as de-AT, got %q`, lang)
	}
	return nil
}

// A locale is a language tag with its script spelled out, so that zh-TW and zh-Hant-TW are equal.
type locale struct {
	base     language.Base
	script   language.Script
	region   language.Region
	variants string
}

func localeOf(tag language.Tag) (l locale) {
	l.base, _, l.region = tag.Raw()
	l.script, _ = tag.Script()
	for _, v := range tag.Variants() {
		l.variants += "-" + v.String()
	}
	return l
}

// lineage returns a language and then its parents. A language.Matcher would go on to
// whichever language its speakers are thought to know, such as Russian for Armenian.
func lineage(tag language.Tag) (all []locale) {
	for ; !tag.IsRoot(); tag = parent(tag) {
		all = append(all, localeOf(tag))
	}
	return slices.Compact(all)
}

var bokmal, norwegian = language.MustParse("nb"), language.MustParse("no")

// parent adds a relation that is newer than the tables of package language.
func parent(tag language.Tag) language.Tag {
	if tag == bokmal {
		return norwegian
	}
	return tag.Parent()
}
