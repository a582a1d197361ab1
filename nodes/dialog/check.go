package dialog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/nodes"
)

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
	keys := []string{l.textKey(dialog)}
	for _, o := range l.choices {
		keys = append(keys, l.choiceKey(dialog, o))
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
