package dialog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/language"
	"golang.org/x/text/transform"

	"github.com/throughline-engine/throughline/nodes/dialog/internal/sheet"
)

// This file reads a folder of texts.

const maxFileBytes = 32 << 20

func loadFolder(files fs.FS, withJSON bool) (*Translations, error) {
	t := &Translations{}
	var errs []error
	err := fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case name != "." && hiddenName(path.Base(name)):
			if d.IsDir() {
				return fs.SkipDir
			}
			return nil
		case err != nil || d.IsDir():
			return err
		}
		switch strings.ToLower(path.Ext(name)) {
		case ".json":
			if withJSON {
				err = t.readJSON(files, name)
			}
		case ".csv", ".tsv", ".txt": // Excel saves UTF-16 only as .txt.
			err = t.readSheet(files, name)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
		return nil
	})
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, err
	}
	return t, nil
}

// hiddenName is true of what editors, archivers and Excel leave beside a person's files.
func hiddenName(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || name == "__MACOSX"
}

// readText decodes a file by its byte-order mark. One that has none is returned as it is.
func readText(files fs.FS, name string) ([]byte, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	raw, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxFileBytes {
		return nil, errTooLarge
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return text, err
}

var errTooLarge = fmt.Errorf("is over the limit of %d MiB: split it", maxFileBytes>>20)

// nameLanguage returns the language in which a file's name ends.
func nameLanguage(name string) (language.Tag, error) {
	words := strings.Split(path.Base(name), ".")
	return language.Parse(words[len(words)-2])
}

func (t *Translations) catalog(tag language.Tag) *catalog {
	for _, c := range t.catalogs {
		if c.tag == tag {
			return c
		}
	}
	c := &catalog{tag: tag, locale: localeOf(tag), fromJSON: map[string]*entry{}, fromSheets: map[string]*entry{}}
	c.plural, _ = newPluralRules(tag)
	t.catalogs = append(t.catalogs, c)
	return c
}

// A sheetFile is kept whole, so that an export can write it again and lose nothing.
type sheetFile struct {
	sheet.Sheet
	name   string
	locale locale
}

func (t *Translations) readSheet(files fs.FS, name string) error {
	// Most words of three letters are the code of some rare language, so a name counts only if CLDR knows it.
	named, err := nameLanguage(name)
	if _, known := newPluralRules(named); err != nil || !known {
		named = language.Und
	}
	t.tables = append(t.tables, name)
	var s sheet.Sheet
	text, err := readText(files, name)
	if err == nil {
		s, err = sheet.Read(string(text))
	}
	expected := !named.IsRoot() && !strings.EqualFold(path.Ext(name), ".txt")
	if !expected && (errors.Is(err, sheet.ErrNoHeader) || errors.Is(err, errTooLarge) && strings.EqualFold(path.Ext(name), ".txt")) {
		return nil // It is a note, or a table of something else.
	} else if err != nil {
		return err
	}
	tag, err := sheetLanguage(s, named)
	if err != nil || tag.IsRoot() {
		return err
	}
	c := t.catalog(tag)
	t.sheets = append(t.sheets, sheetFile{s, name, c.locale})
	for i := range s.Rows {
		if err := c.addRow(name, &s.Rows[i]); err != nil {
			return fmt.Errorf("line %d: %w", s.Rows[i].Line, err)
		}
	}
	return nil
}

// sheetLanguage returns the one language on which a sheet's name and its rows agree.
func sheetLanguage(s sheet.Sheet, tag language.Tag) (language.Tag, error) {
	agreed := ""
	for _, row := range s.Rows {
		if row.Language == "" || row.Language == agreed {
			continue
		}
		own, err := language.Parse(row.Language)
		switch {
		case err != nil:
			return tag, fmt.Errorf("line %d: want a language such as de-AT, got %.40q", row.Line, row.Language)
		case tag.IsRoot():
			tag = own
		case localeOf(own) != localeOf(tag):
			return tag, fmt.Errorf("line %d: the row is in %s, but the sheet is in %s: correct the column \"language\" or the file's name", row.Line, own, tag)
		}
		agreed = row.Language
	}
	if tag.IsRoot() && len(s.Rows) > 0 {
		return tag, errors.New(`names no language: fill in the column "language", or give it a name such as de.csv`)
	}
	return tag, nil
}

func (c *catalog) addRow(file string, row *sheet.Row) error {
	if row.Text == "" { // It has yet to be translated.
		return nil
	}
	key, f := parseRowID(row.ID)
	e := c.fromSheets[key]
	switch {
	case e == nil:
		e = &entry{catalog: c, file: file, line: row.Line}
		c.fromSheets[key] = e
	case e.file != file:
		return fmt.Errorf("duplicate id %q, also in %s", row.ID, e.file)
	case e.rows[f] != nil && e.forms[f] != row.Text:
		return fmt.Errorf("duplicate id %q, also on line %d", row.ID, e.rows[f].Line)
	}
	e.forms[f], e.rows[f] = row.Text, row
	return nil
}
