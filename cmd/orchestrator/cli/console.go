package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/throughline-engine/throughline/invoker/host"
)

// progressInterval is how long work runs before its first line of progress, and between lines.
const progressInterval = time.Second

// A console is where commands write. Players choose much of what is shown, so
// its methods escape every character that is not printable.
type console struct{ out, err io.Writer }

func (c console) printf(format string, args ...any) error {
	_, err := fmt.Fprintln(c.out, printable(fmt.Sprintf(format, args...)))
	return err
}

func (c console) lines(lines []string) error {
	for _, line := range lines {
		if err := c.printf("%s", line); err != nil {
			return err
		}
	}
	return nil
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
	w := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable(cell)
		}
		if _, err := fmt.Fprintln(w, strings.Join(cells, "\t")); err != nil {
			return err
		}
	}
	return w.Flush()
}

// note writes a line to standard error. If that fails, there is nowhere left to report it.
func (c console) note(format string, args ...any) {
	_, _ = fmt.Fprintln(c.err, printable(fmt.Sprintf(format, args...)))
}

func (c console) warn(warning string) { c.note("warning: %s", warning) }

// fail reports err on one line, however many errors it joins.
func (c console) fail(err error) {
	c.note("error: %s", strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n", "; "))
}

// A logWriter makes each line that a slog handler writes printable. The JSON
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

// progress writes a line to standard error now and then. Short work writes none.
func (c console) progress() host.Progress {
	last := time.Now()
	return func(stage string, done int) {
		if time.Since(last) < progressInterval {
			return
		}
		if last = time.Now(); done == 0 {
			c.note("%s", stage)
		} else {
			c.note("%s: %s", stage, comma(done))
		}
	}
}

func comma(n int) string { return humanize.Comma(int64(n)) }

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func counted(n int, noun string) string { return comma(n) + " " + english.PluralWord(n, noun, "") }

// asTyped undoes the escapes that encoders add to JSON for the sake of HTML. Its first pair
// keeps an escaped backslash whole.
var asTyped = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace
