package dialog

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/nodes/dialog/internal/sheet"
)

// ExportOptions say where and how [Inventory.Export] writes.
type ExportOptions struct {
	// Folder is what the folder holds now, or nil if it is new.
	Folder *Translations
	// Semicolons separate the cells of a new sheet, in place of commas.
	Semicolons bool
}

// Export returns the bytes of a language's sheets, by their paths in the folder.
// They have a row for every text, with any translation that is registered. A row that the folder
// has already stays in its file, and a new one goes to its first sheet, or else to "<lang>.csv".
func (v *Inventory) Export(lang string, options ExportOptions) (map[string][]byte, error) {
	tag, err := parseLanguage(lang)
	if err != nil {
		return nil, err
	}
	x := exporter{
		lang: tag.String(), locale: localeOf(tag), folder: cmp.Or(options.Folder, &Translations{}),
		earlier: map[string]placedRow{}, written: map[string]bool{}, locks: map[string]string{},
	}
	x.needed = library{folders: v.index.all}.neededForms(tag)
	if err := x.open(options.Semicolons); err != nil {
		return nil, err
	}
	for _, o := range v.originals() {
		if err := x.add(o); err != nil {
			return nil, err
		}
	}
	x.keepUnused()
	files := map[string][]byte{}
	for _, f := range x.files {
		if files[f.name], err = f.Bytes(); err != nil {
			return nil, fmt.Errorf("%s: %w", f.name, err)
		}
	}
	return files, nil
}

// An exporter makes the sheets of one language.
type exporter struct {
	lang   string
	locale locale
	folder *Translations
	needed [other + 1]bool
	// before are the sheets as they were read, and files are their successors, in the same order.
	before, files []sheetFile
	// earlier and written go by the id that rowKey gives. earlier also has a row of each text under its key.
	earlier map[string]placedRow
	written map[string]bool
	// locks are those of the texts added so far, by key.
	locks map[string]string
}

type placedRow struct {
	sheet.Row
	file int
}

// rowKey is the same for the two ways to name the form other.
func rowKey(id string) string {
	key, f := parseRowID(id)
	return f.rowID(key)
}

func (x *exporter) open(semicolons bool) error {
	x.before = slices.DeleteFunc(slices.Clone(x.folder.sheets), func(f sheetFile) bool { return f.locale != x.locale })
	for i, f := range x.before {
		for _, row := range f.Rows {
			key, _ := parseRowID(row.ID)
			for _, id := range []string{rowKey(row.ID), key} {
				if x.earlier[id].Text == "" {
					x.earlier[id] = placedRow{row, i}
				}
			}
		}
		f.Rows = nil
		x.files = append(x.files, f)
	}
	if len(x.files) > 0 {
		return nil
	}
	first := sheetFile{name: x.lang + ".csv"}
	if semicolons {
		first.Separator = ';'
	}
	x.files = append(x.files, first)
	if slices.ContainsFunc(x.folder.tables, func(name string) bool { return strings.EqualFold(name, first.name) }) {
		return fmt.Errorf("%s exists, and is not a sheet in this language: rename it", first.name)
	}
	return nil
}

func (x *exporter) add(o original) error {
	lock := o.entry.lock()
	if earlier, again := x.locks[o.Key]; again && earlier != lock {
		return fmt.Errorf("%s: the key %q also names another text, so a sheet could not tell them apart: rename one", o.File, o.Key)
	} else if again {
		return nil
	}
	x.locks[o.Key] = lock
	o.library.folders = slices.Concat([]*Translations{x.folder}, o.library.folders)
	translated := o.entry
	if x.locale != o.library.source {
		translated = cmp.Or(o.library.first(o.Key, x.locale), &entry{})
	} else if err := o.editedInSheet(); err != nil {
		return err
	}
	inflected := o.entry.inflected() || translated.inflected() || o.showsCount()
	file := &x.files[x.earlier[o.Key].file]
	for f := range other + 1 {
		if f != other && translated.forms[f] == "" && (!inflected || !x.needed[f]) {
			continue
		}
		row := o.row(f)
		row.Language, row.Text, row.Lock = x.lang, translated.forms[f], lock
		if inflected {
			row.ID = f.rowID(o.Key)
		}
		if was := translated.rows[f]; was != nil && translated != o.entry {
			row.NeedsUpdate = was.Outdated(lock)
		}
		if was := x.earlier[f.rowID(o.Key)]; file == &x.files[was.file] {
			row.Extra, row.Comment = was.Extra, cmp.Or(row.Comment, was.Comment)
		}
		file.Rows, x.written[f.rowID(o.Key)] = append(file.Rows, row), true
	}
	return nil
}

// keepUnused keeps a translator's work on texts that are gone, or were not loaded this time.
func (x *exporter) keepUnused() {
	for i, f := range x.before {
		for _, row := range f.Rows {
			if !x.written[rowKey(row.ID)] && row.Text+strings.Join(row.Extra, "") != "" {
				x.files[i].Rows = append(x.files[i].Rows, row)
			}
		}
	}
}

// showsCount is true of a text such as "{{.n}} gold", which has one form but needs several in other languages.
func (o original) showsCount() bool {
	return o.use != nil && o.use.line.plural != "" && strings.Contains(o.Text, "."+o.use.line.plural)
}

// row holds what a translator is told of one form of the text.
func (o original) row(f form) sheet.Row {
	row := sheet.Row{ID: o.Key, File: o.File, Node: o.Node, Speaker: o.Speaker, Source: cmp.Or(o.entry.forms[f], o.Text)}
	if o.Line > 0 {
		row.LineNumber = strconv.Itoa(o.Line)
	}
	notes, tags := []string{o.Comment}, o.Tags
	if o.use != nil && o.entry.catalog != nil { // A file of texts does not say how they are used.
		var role string
		row.Node = o.use.dialog
		row.Speaker, role, tags = o.use.describe()
		notes = append(notes, role)
	}
	if len(tags) > 0 {
		notes = append(notes, "Line metadata: "+strings.Join(tags, " "))
	}
	row.Comment = strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), " ")
	return row
}

// describe gives no role for a line's own text.
func (u placedUse) describe() (speaker, role string, tags []string) {
	if u.key == u.line.textKey(u.dialog) {
		return u.speaker.name, u.role, u.line.tags
	}
	for _, o := range u.line.choices {
		if u.key == u.line.choiceKey(u.dialog, o) {
			return o.speaker.name, fmt.Sprintf("The player's choice at the line %s.", u.line.id), o.tags
		}
	}
	return "", fmt.Sprintf("Why a choice at the line %s is disabled.", u.line.id), nil
}
