package dialog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nicksnyder/go-i18n/v2/i18n"
	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"
)

// This file reads texts in go-i18n's JSON format.

// maxBrackets bounds the recursion of the parser for comments, which has no limit of its own.
const maxBrackets = 200_000

func (t *Translations) readJSON(files fs.FS, name string) error {
	tag, err := nameLanguage(name)
	if err != nil {
		return fmt.Errorf("want a name that ends in its language, such as merchant.de.json: %w", err)
	}
	text, err := readText(files, name)
	if err != nil {
		return err
	}
	messages, lines, err := parseMessages(text)
	if err != nil {
		return err
	}
	c := t.catalog(tag)
	for _, m := range messages {
		if earlier := c.fromJSON[m.ID]; earlier != nil {
			return fmt.Errorf("duplicate key %q, also in %s", m.ID, earlier.file)
		}
		e := &entry{
			catalog: c, file: name, line: lines[m.ID], forms: [...]string{m.Zero, m.One, m.Two, m.Few, m.Many, m.Other},
			description: m.Description, leftDelim: m.LeftDelim, rightDelim: m.RightDelim,
		}
		if e.inflected() || m.Other != "" { // An empty text has yet to be translated.
			c.fromJSON[m.ID] = e
		}
	}
	return nil
}

// parseMessages also returns the line of each key.
func parseMessages(text []byte) ([]*i18n.Message, map[string]int, error) {
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, nil, errors.New("is not UTF-8: save it in that encoding")
	}
	text, err := standardJSON(text)
	if err != nil {
		return nil, nil, err
	}
	messages, err := i18n.ParseMessageBytes(text, json.Unmarshal)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, nil, fmt.Errorf("line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
	}
	keys := keyWalker{text: text, line: 1, lines: map[string]int{}}
	if fault := keys.walk(gjson.ParseBytes(text), "", err != nil); fault != nil {
		return nil, nil, fault
	}
	slices.SortFunc(messages, func(a, b *i18n.Message) int { return strings.Compare(a.ID, b.ID) })
	return messages, keys.lines, err
}

// standardJSON blanks out comments and trailing commas, so everything else stays on its line.
func standardJSON(text []byte) ([]byte, error) {
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return nil, nil
	case json.Valid(text):
		return text, nil
	case bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets:
		return nil, fmt.Errorf("is not standard JSON, and has over %d opening brackets: split it", maxBrackets)
	}
	// The parser wants a line comment to end in a newline, even the last.
	text, err := hujson.Standardize(append(text, '\n'))
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return text, nil
}

// A keyWalker visits the keys of a file in order, and notes their lines.
type keyWalker struct {
	text []byte
	// line is that of offset, the place of the last key visited.
	offset, line int
	lines        map[string]int
}

// walk finds a key written twice, of which decoding would quietly keep the last.
// If decoding failed it also looks for the invalid key, which go-i18n does not name.
func (w *keyWalker) walk(object gjson.Result, prefix string, findInvalid bool) error {
	if !object.IsObject() {
		return nil
	}
	seen := map[string]bool{}
	for key, value := range object.ForEach {
		if seen[key.Str] {
			return fmt.Errorf("duplicate key %q", key.Str)
		}
		seen[key.Str] = true
		w.line += bytes.Count(w.text[w.offset:key.Index], []byte("\n"))
		w.offset, w.lines[prefix+key.Str] = key.Index, w.line
		err := w.walk(value, prefix+key.Str+".", false)
		if err == nil && findInvalid {
			_, err = i18n.ParseMessageBytes([]byte(`{"key":`+value.Raw+`}`), json.Unmarshal)
		}
		if err != nil {
			return fmt.Errorf("key %q: %w", key.Str, err)
		}
	}
	return nil
}
