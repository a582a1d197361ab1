package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ErrNoHeader says that a file is some other kind of table, or no table at all.
var ErrNoHeader = errors.New(`has no header row with the columns "id" and "text"`)

// maxTitleRows is how many rows may stand above the header.
const maxTitleRows = 20

var (
	newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// separatorHint is a first line that tells Excel the separator.
	separatorHint = regexp.MustCompile(`^"?(?i:sep)=([^"\n])`)
)

// Read parses a sheet. Its separator is the one that makes a header of one of the first rows.
func Read(text string) (Sheet, error) {
	text = newlines.Replace(strings.TrimRight(text, "\x1a"))
	separators := ",;\t|"
	if hint := separatorHint.FindStringSubmatch(text); hint != nil {
		separators = hint[1] + separators
	}
	for _, separator := range separators {
		r := newReader(text, separator)
		for range maxTitleRows + 1 {
			if header, _, _ := r.next(); isHeader(header) {
				return r.rows(header)
			}
		}
	}
	return Sheet{}, ErrNoHeader
}

// column returns a heading's index in headings, or -1.
func column(heading string) int {
	heading = strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, heading)
	return slices.IndexFunc(headings, func(known string) bool { return strings.EqualFold(known, heading) })
}

func has(header []string, heading string) bool {
	want := column(heading)
	return slices.ContainsFunc(header, func(cell string) bool { return column(cell) == want })
}

// isHeader also accepts one that has lost a column, so that its sheet is not passed over in silence.
func isHeader(record []string) bool {
	return has(record, "id") && has(record, "text") || has(record, "language") && has(record, "lock")
}

type reader struct {
	text string
	csv  *csv.Reader
}

func newReader(text string, separator rune) reader {
	r := reader{text, csv.NewReader(strings.NewReader(text))}
	r.csv.Comma, r.csv.FieldsPerRecord = separator, -1
	return r
}

// next returns a record and its first line. It allows a quote inside an unquoted cell.
// LazyQuotes for the whole file would also let an unclosed quote swallow the rows below it.
func (r reader) next() (record []string, line int, err error) {
	start := r.csv.InputOffset()
	record, err = r.csv.Read()
	bad, malformed := errors.AsType[*csv.ParseError](err)
	switch {
	case err == nil:
		line, _ = r.csv.FieldPos(0)
		return record, line, nil
	case !malformed:
		return nil, 0, err
	case errors.Is(err, csv.ErrBareQuote):
		lazy := newReader(r.text[start:r.csv.InputOffset()], r.csv.Comma).csv
		lazy.LazyQuotes, lazy.TrimLeadingSpace = true, r.csv.TrimLeadingSpace || r.csv.Comma != '\t' && r.spacedQuote(start)
		record, err = lazy.Read()
		return record, bad.StartLine, err
	}
	return nil, 0, fmt.Errorf("line %d: a quoted cell is not closed, or has a quote inside it that is not doubled", bad.StartLine)
}

// spacedQuote reports whether the record just read opens a quote after a separator and a space.
func (r reader) spacedQuote(start int64) bool {
	return strings.Contains(r.text[start:r.csv.InputOffset()], string(r.csv.Comma)+` "`)
}

func (r reader) rows(header []string) (Sheet, error) {
	s := Sheet{Separator: r.csv.Comma}
	if !has(header, "id") || !has(header, "text") {
		return s, errors.New(`its header row needs the columns "id" and "text"`)
	}
	if !utf8.ValidString(r.text) {
		return s, errors.New(`is not UTF-8: in Excel, save it as "CSV UTF-8"`)
	}
	columns := make([]int, len(header))
	// Spaces around a heading show that the file was laid out by hand, and are then no part of any cell.
	padded := false
	for i, heading := range header {
		known := column(heading)
		switch {
		case known < 0:
			s.Extra = append(s.Extra, unguard(heading))
		case slices.Contains(columns[:i], known):
			return s, fmt.Errorf("has two columns called %q: rename one", headings[known])
		default:
			padded = padded || heading != strings.TrimSpace(heading)
		}
		columns[i] = known
	}
	r.csv.TrimLeadingSpace = padded && s.Separator != '\t'
	for {
		record, line, err := r.next()
		if errors.Is(err, io.EOF) {
			return s, nil
		} else if err != nil {
			return s, err
		}
		row := newRow(record, columns, padded)
		row.Line = line
		switch {
		case row.ID == "" && row.Text == "" || strings.EqualFold(row.ID, "id") && isHeader(record):
		case row.ID == "":
			return s, fmt.Errorf("line %d: the text %.40q has no id", line, row.Text)
		case len(record) > len(header) && shifted(row, record[len(header):]):
			return s, fmt.Errorf("line %d: has more cells than the header: put quotes around a text that contains %q", line, s.Separator)
		default:
			s.Rows = append(s.Rows, row)
		}
	}
}

// shifted tells a row whose text has been cut in two from one that only ends in spare separators.
func shifted(row Row, surplus []string) bool {
	return strings.TrimSpace(strings.Join(surplus, "")) != "" || strings.ContainsFunc(row.LineNumber, unicode.IsLetter)
}

func newRow(record []string, columns []int, padded bool) (row Row) {
	cells := row.cells()
	for i, cell := range record[:min(len(record), len(columns))] {
		if columns[i] < 0 {
			row.Extra = append(row.Extra, unguard(cell))
			continue
		}
		to := cells[columns[i]]
		if trimmed := strings.TrimSpace(cell); to != &row.Text || padded || trimmed == "" {
			cell = trimmed
		}
		*to = unguard(cell)
	}
	if rest, marked := strings.CutPrefix(row.Text, needsUpdate); marked {
		row.Text, row.NeedsUpdate = strings.TrimPrefix(rest, " "), true
	}
	return row
}
