package dialog

import (
	"fmt"
	"hash/fnv"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// A LabelSpec describes a text that is shown outside any dialog, such as the title of a quest.
type LabelSpec struct {
	Key string
	// Args names the arguments that the text may use, and Plural the one that selects its plural form.
	Args   []string
	Plural string
	// Optional lets the fallback language lack the text.
	Optional bool
	// Tree and Role tell a translator what the text belongs to, and what it is for.
	Tree, Role string
	Source     nodes.Source
	// Speaker tells a translator who says it.
	Speaker string
}

// A Label is a text that [Texts.Label] has registered. The zero Label has no text.
type Label struct {
	spec  LabelSpec
	texts *Texts
	index *textIndex
}

// Label registers a text, so that it is checked, translated and reloaded as the lines of dialogs
// are. Call it from a definition's Define. The game can then send dialog.language even if it has
// no dialog.
func (t *Texts) Label(r nodes.Registry, spec LabelSpec) Label {
	extensionIn(r)
	x := textsOf(r)
	line := &Line{id: spec.Key, key: spec.Key, argNames: spec.Args, plural: spec.Plural, source: spec.Source}
	x.add(placedUse{textUse: textUse{t.Speaker(spec.Speaker), spec.Key}, dialog: spec.Tree, line: line, role: spec.Role, optional: spec.Optional})
	return Label{spec, t, x}
}

// Text returns the text in the owner's [Language], as [Texts.Say] does. args is an object. An
// optional text that the fallback language lacks is empty.
func (l Label) Text(c nodes.Context, args events.Value) string {
	if l.texts == nil || l.spec.Optional && !l.Exists() {
		return ""
	}
	return l.texts.Say(c, Phrase{Lang: Language(c), Key: l.spec.Key, Args: args, Plural: l.spec.Plural}).Text
}

// Translations returns the text for readers of many languages at once: in the fallback language, and
// by BCP 47 tag in each language that its folder or a registered one has, with the same stand-ins
// for a missing translation as [Texts.Say]. args is an object.
func (l Label) Translations(args events.Value) (fallback string, byLanguage map[string]string) {
	byLanguage = map[string]string{}
	if l.texts == nil || l.spec.Optional && !l.Exists() {
		return "", byLanguage
	}
	lib, p := l.texts.library(l.index), Phrase{Key: l.spec.Key, Args: args, Plural: l.spec.Plural}
	for _, tag := range lib.languages() {
		byLanguage[tag.String()] = l.texts.say(lib, tag, p).Text
	}
	return l.texts.say(lib, l.texts.fallback, p).Text, byLanguage
}

// Exists reports whether the fallback language has the text.
func (l Label) Exists() bool {
	return l.texts != nil && l.texts.library(l.index).first(l.spec.Key, l.texts.lastResort...) != nil
}

// Digest returns a number that changes when the text does, in any language. It is final once
// every definition has been registered.
func (l Label) Digest() uint64 {
	if l.texts == nil {
		return 0
	}
	sum := fnv.New64a() // which never fails to write
	_, _ = fmt.Fprintln(sum, l.spec.Key, l.spec.Plural, l.texts.fallback)
	for _, folder := range l.texts.library(l.index).folders {
		for _, c := range folder.catalogs {
			for _, e := range []*entry{c.fromJSON[l.spec.Key], c.fromSheets[l.spec.Key]} {
				if e != nil {
					_, _ = fmt.Fprintf(sum, "%s %q %q %q\n", c.tag, e.forms, e.leftDelim, e.rightDelim)
				}
			}
		}
	}
	return sum.Sum64()
}
