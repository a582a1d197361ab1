// Package sheet reads and writes translators' sheets: CSV files that have Yarn Spinner's
// columns, in the forms in which spreadsheets save them.
package sheet

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/csv"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Sheet is the rows of one file.
type Sheet struct {
	// Separator stands between cells. It is a comma if left out.
	Separator rune
	// Extra are the headings of the columns that a translator has added.
	Extra []string
	Rows  []Row
}

// A Row is one text, or one plural form of a text.
type Row struct {
	Language, ID, Text, File, Node, LineNumber, Lock, Comment string
	// Speaker and Source follow Yarn Spinner's columns, whose tools pass over them.
	Speaker, Source string
	// NeedsUpdate says that the text is marked as the translation of an earlier source.
	NeedsUpdate bool
	// Extra holds a cell for each of [Sheet.Extra], or is nil.
	Extra []string
	// Line is where the row starts in the file that it was read from.
	Line int
}

// headings and cells are in the same order.
var headings = []string{"language", "id", "text", "file", "node", "lineNumber", "lock", "comment", "speaker", "source"}

func (r *Row) cells() []*string {
	return []*string{&r.Language, &r.ID, &r.Text, &r.File, &r.Node, &r.LineNumber, &r.Lock, &r.Comment, &r.Speaker, &r.Source}
}

// needsUpdate is the mark that Yarn Spinner's tools put before an outdated translation.
const needsUpdate = "(NEEDS UPDATE)"

// Bytes returns the sheet as UTF-8. It has a byte-order mark, without which Excel would
// read it in the computer's own code page.
func (s Sheet) Bytes() ([]byte, error) {
	records := [][]string{slices.Concat(headings, s.Extra)}
	for _, row := range s.Rows {
		if row.NeedsUpdate {
			row.Text = needsUpdate + " " + row.Text
		}
		record := make([]string, len(records[0]))
		for i, cell := range row.cells() {
			record[i] = *cell
		}
		copy(record[len(headings):], row.Extra)
		records = append(records, record)
	}
	for _, record := range records {
		for i, cell := range record {
			if needsGuard(cell) {
				record[i] = guard + cell
			}
		}
	}
	file := bytes.NewBufferString("\uFEFF")
	w := csv.NewWriter(file)
	w.Comma, w.UseCRLF = cmp.Or(s.Separator, ','), true
	err := w.WriteAll(records)
	return file.Bytes(), err
}

// guard keeps a spreadsheet from taking a cell for a formula. Some save it again and some
// drop it, so a cell that starts with an apostrophe of its own is guarded too.
const guard = "'"

func needsGuard(cell string) bool {
	cell = strings.TrimSpace(cell)
	return cell != "" && strings.ContainsRune("=+-@"+guard, rune(cell[0]))
}

func unguard(cell string) string {
	if rest, guarded := strings.CutPrefix(cell, guard); guarded && needsGuard(rest) {
		return rest
	}
	return cell
}

// Lock identifies a source text as Yarn Spinner does, by the first eight hex digits of its SHA-256.
func Lock(source string) string {
	sum := sha256.Sum256([]byte(source))
	return hex.EncodeToString(sum[:4])
}

// Outdated reports whether the row translates another source than the one with this lock.
// A row that has no lock is taken to be current.
func (r Row) Outdated(lock string) bool {
	return r.NeedsUpdate || r.Lock != "" && !strings.EqualFold(r.Lock, lock) && !sameNumber(r.Lock, lock)
}

// sameNumber allows for a spreadsheet that took a lock for a number, and saved 00123456 as
// 123456, or 12345e12 with three digits as 1.23E+16.
func sameNumber(saved, lock string) bool {
	a, errA := strconv.ParseFloat(strings.Replace(saved, ",", ".", 1), 64)
	b, errB := strconv.ParseFloat(lock, 64)
	rounded := strings.Contains(saved, "E+")
	return errA == nil && errB == nil && (a == b || rounded && math.Abs(a-b) <= b/200)
}
