package dialog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/nicksnyder/go-i18n/v2/i18n"
	"github.com/nicksnyder/go-i18n/v2/i18n/template"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/language"
	"golang.org/x/text/transform"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// maxLangBytes bounds what a session keeps of dialog.start.
const maxLangBytes = 64

// parser makes an unknown argument an error, so that another language is tried.
var parser = &template.TextParser{Option: "missingkey=error"}

// Texts are the words of dialogs in every language. They do not change once loaded.
type Texts struct {
	// languages begin with the fallback.
	languages []*catalog
	matcher   language.Matcher
	err       error
}

// A catalog is one language. It has a bundle to itself, since a shared one would
// fall back from de-AT to the default and pass over de.
type catalog struct {
	tag       language.Tag
	bundle    *i18n.Bundle
	localizer *i18n.Localizer
	entries   map[string]entry
	// family is this catalog and then those of its parent languages.
	family []*catalog
}

type entry struct {
	*i18n.Message
	file string
}

// LoadTexts reads every JSON file in files, at any depth. Each is in go-i18n's
// format and is named for its language, as de.json or merchant.de-AT.json are.
// The language fallback stands in for missing ones. If a file cannot be used,
// registration refuses the dialogs that have these texts, and names it.
func LoadTexts(files fs.FS, fallback string) *Texts {
	t := &Texts{}
	if err := t.load(files, fallback); err != nil {
		return &Texts{err: fmt.Errorf("load texts: %w", err)}
	}
	return t
}

// Speaker returns a maker of lines that have these texts. The game is told name as it is.
func (t *Texts) Speaker(name string) Speaker { return NewSpeaker(name, t) }

// Say implements [Words].
func (t *Texts) Say(_ nodes.Context, p Phrase) Speech {
	return Speech{Text: t.translator(p.Lang, p.Args, p.Plural)(p.Key)}
}

// Sources implements [Words]. Of a text with plural forms it gives the form "other".
func (t *Texts) Sources() (all []SourceText) {
	if t.err != nil {
		return nil
	}
	entries := t.languages[0].entries
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		e := entries[key]
		all = append(all, SourceText{Key: key, Text: e.Other, File: e.file, Comment: e.Description})
	}
	return all
}

func (t *Texts) load(files fs.FS, fallback string) error {
	tag, err := language.Parse(fallback)
	if err != nil {
		return fmt.Errorf("fallback %q: %w", fallback, err)
	}
	t.catalog(tag)
	var errs []error
	err = fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || strings.HasPrefix(d.Name(), ".") || !strings.EqualFold(path.Ext(name), ".json") {
			return err
		}
		if err := t.read(files, name); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
		return nil
	})
	if err := errors.Join(append(errs, err)...); err != nil {
		return err
	}
	if len(t.languages[0].entries) == 0 {
		return fmt.Errorf("no file has texts in the fallback language %s", tag)
	}
	var tags []language.Tag
	for _, c := range t.languages {
		tags = append(tags, c.tag)
		for up := c.tag; !up.IsRoot(); up = up.Parent() {
			if parent := t.find(up); parent != nil {
				c.family = append(c.family, parent)
			}
		}
	}
	t.matcher = language.NewMatcher(tags)
	return nil
}

func (t *Texts) find(tag language.Tag) *catalog {
	if i := slices.IndexFunc(t.languages, func(c *catalog) bool { return c.tag == tag }); i >= 0 {
		return t.languages[i]
	}
	return nil
}

func (t *Texts) catalog(tag language.Tag) *catalog {
	c := t.find(tag)
	if c == nil {
		bundle := i18n.NewBundle(tag)
		c = &catalog{tag: tag, bundle: bundle, localizer: i18n.NewLocalizer(bundle), entries: map[string]entry{}}
		t.languages = append(t.languages, c)
	}
	return c
}

func (t *Texts) read(files fs.FS, name string) error {
	words := strings.Split(path.Base(name), ".")
	tag, err := language.Parse(words[len(words)-2])
	if err != nil {
		return fmt.Errorf("want a name that ends in its language, such as merchant.de.json: %w", err)
	}
	raw, err := fs.ReadFile(files, name)
	if err != nil {
		return err
	}
	messages, err := parseMessages(raw)
	if err != nil {
		return err
	}
	c := t.catalog(tag)
	for _, m := range messages {
		if earlier, taken := c.entries[m.ID]; taken {
			return fmt.Errorf("duplicate key %q, also in %s", m.ID, earlier.file)
		}
		if i18n.NewMessageTemplate(m) != nil { // An empty text has yet to be translated.
			c.entries[m.ID] = entry{m, name}
		}
	}
	return c.bundle.AddMessages(tag, messages...)
}

func parseMessages(raw []byte) ([]*i18n.Message, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(text) {
		return nil, errors.New("is not UTF-8: save it in that encoding")
	}
	messages, err := i18n.ParseMessageBytes(text, json.Unmarshal)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
	}
	if fault := checkKeys(gjson.ParseBytes(text), err != nil); fault != nil {
		return nil, fault
	}
	slices.SortFunc(messages, func(a, b *i18n.Message) int { return strings.Compare(a.ID, b.ID) })
	return messages, err
}

// checkKeys finds a key written twice, of which decoding would quietly keep the last.
// If decoding failed it also looks for the invalid key, which go-i18n does not name.
func checkKeys(object gjson.Result, findInvalid bool) error {
	if !object.IsObject() {
		return nil
	}
	seen := map[string]bool{}
	for key, value := range object.ForEach {
		if seen[key.Str] {
			return fmt.Errorf("duplicate key %q", key.Str)
		}
		seen[key.Str] = true
		err := checkKeys(value, false)
		if err == nil && findInvalid {
			_, err = i18n.ParseMessageBytes([]byte(`{"key":`+value.Raw+`}`), json.Unmarshal)
		}
		if err != nil {
			return fmt.Errorf("key %q: %w", key.Str, err)
		}
	}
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

// translator returns a function from keys to words. It tries the nearest language,
// its parents and the fallback, and at last gives the key: a fault in a text never
// stops a conversation. Arguments are only ever the templates' data.
func (t *Texts) translator(lang string, args events.Value, plural string) func(key string) string {
	_, nearest, confidence := t.matcher.Match(language.Make(lang))
	if confidence == language.No {
		nearest = 0
	}
	chain := slices.Concat(t.languages[nearest].family, t.languages[0].family)
	data := args.Any(printable)
	var count any
	if n := args.Get(plural); plural != "" && n.Kind() == events.KindInt {
		count = n.Int()
	} else if plural != "" && n.Kind() == events.KindFloat {
		count = strconv.FormatFloat(n.Float(), 'f', -1, 64)
	}
	return func(key string) string {
		for _, c := range chain {
			// A missing plural form is an error that comes with the form "other".
			if text, err := c.localize(key, data, count); err == nil || text != "" {
				return text
			}
		}
		return key
	}
}

func (c *catalog) localize(key string, data, count any) (string, error) {
	return c.localizer.Localize(&i18n.LocalizeConfig{MessageID: key, TemplateData: data, PluralCount: count, TemplateParser: parser})
}

// printable has a template print null as nothing, and an integer beyond an int64 in all its digits.
func printable(v events.Value) any {
	if v.IsNil() {
		return ""
	}
	if v.Kind() == events.KindFloat && !strings.ContainsAny(v.String(), ".e") {
		return v.String()
	}
	return nil
}

// counts fall in every plural form that a language commonly has for whole numbers.
var counts = []int{0, 1, 2, 3, 5, 11, 21, 100}

func (e entry) forms() []string { return []string{e.Other, e.Zero, e.One, e.Two, e.Few, e.Many} }

// check reports what is wrong with the files themselves.
func (t *Texts) check(r nodes.Registry) {
	r.Refuse(t.err)
	for _, c := range t.languages {
		for _, key := range slices.Sorted(maps.Keys(c.entries)) {
			e := c.entries[key]
			for _, form := range e.forms() {
				if _, err := parser.Parse(form, e.LeftDelim, e.RightDelim); err != nil {
					r.Warn(fmt.Errorf("%s: text %q is broken: %w", e.file, key, err))
					break
				}
			}
		}
	}
}

// checkLine reports, for each language, the texts that a line lacks or cannot fill in.
func (t *Texts) checkLine(r nodes.Registry, dialog string, l Line) {
	var keys []string
	for _, use := range l.uses(dialog) {
		if use.speaker.words == t {
			keys = append(keys, use.key)
		}
	}
	for _, c := range t.languages {
		for _, key := range keys {
			has := func(c *catalog) bool { return c.entries[key].Message != nil }
			if !slices.ContainsFunc(c.family, has) {
				r.Warn(l.source.Wrap(fmt.Errorf("%s: text %q is missing in %s", dialog, key, c.tag)))
			} else if has(c) {
				r.Warn(l.source.Wrap(c.tryText(key, l)))
			}
		}
	}
}

// tryText tries a text on made-up arguments. Their types are a guess, so of the
// errors only two count, which the libraries tell apart by their words alone.
func (c *catalog) tryText(key string, l Line) error {
	e, data := c.entries[key], map[string]any{}
	for _, name := range l.argNames {
		data[name] = 1
	}
	inflected := strings.Join(e.forms()[1:], "") != ""
	if inflected && l.plural == "" {
		return fmt.Errorf("%s: text %q has plural forms, but the line %q has no Plural", e.file, key, l.id)
	}
	for _, count := range counts {
		switch _, err := c.localize(key, data, count); {
		case err == nil:
		case strings.Contains(err.Error(), "no entry for key"):
			return fmt.Errorf("%s: text %q wants an argument that the line %q does not give: %w", e.file, key, l.id, err)
		case inflected && strings.Contains(err.Error(), "has no plural form"):
			return fmt.Errorf("%s: %w", e.file, err)
		}
	}
	return nil
}
