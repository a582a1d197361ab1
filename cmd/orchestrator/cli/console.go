package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"
)

// A console is where commands write. Players choose much of what is shown, so
// all that goes through its methods is made printable.
type console struct{ out, err io.Writer }

func (c console) printf(format string, args ...any) error {
	_, err := fmt.Fprintln(c.out, printable(fmt.Sprintf(format, args...)))
	return err
}

// json writes v on one line.
func (c console) json(v any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return fmt.Errorf("encode JSON: %w", err)
	}
	return c.printf("%s", text)
}

// table writes rows in aligned columns. An empty row starts a new table.
func (c console) table(rows [][]string) error {
	var text strings.Builder
	for _, row := range rows {
		for i, cell := range row {
			if i > 0 {
				text.WriteByte('\t')
			}
			text.WriteString(printable(cell))
		}
		text.WriteByte('\n')
	}
	w := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(w, text.String()); err != nil {
		return err
	}
	return w.Flush()
}

// note writes a line to standard error, where a failure has nobody to be told.
func (c console) note(format string, args ...any) {
	_, _ = fmt.Fprintln(c.err, printable(fmt.Sprintf(format, args...)))
}

// fail reports err on one line, however many errors it joins.
func (c console) fail(err error) {
	c.note("error: %s", strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n", "; "))
}

// logWriter takes the records of a slog handler, one line a Write. The JSON
// handler by itself lets DEL, C1 controls and direction overrides through.
type logWriter struct{ to io.Writer }

func (w logWriter) Write(line []byte) (int, error) {
	_, err := fmt.Fprintln(w.to, printable(strings.TrimSuffix(string(line), "\n")))
	return len(line), err
}

// printable escapes what a terminal would obey or hide. The escapes are those of
// JSON, so compact JSON keeps its meaning.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}
