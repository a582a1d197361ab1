package eval

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/number"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

var (
	formatItem   = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}`)
	namedFormat  = regexp.MustCompile(`^\{0:([DFNPdfnp])(\d{0,2})\}$`)
	digitsFormat = regexp.MustCompile(`^\{0:(0+)(?:\.(0*)(#*))?\}$`)
)

// format is Yarn's format("{0:F2}", 1.5). It knows the formats of .NET that games use most, and writes numbers as English does.
func format(args []value.Value, _ Env) (v value.Value, err error) {
	size := 0
	text := formatItem.ReplaceAllStringFunc(args[0].Str, func(item string) string {
		if item == "{{" || item == "}}" || err != nil {
			return item[:1]
		}
		text, ok := formatted(item, args[1])
		if size += len(text); !ok {
			err = fmt.Errorf("%.40q is not a known format: use {0}, {0:F2}, {0:N0}, {0:D3}, {0:P0} or {0:00.0#}", item)
		} else if size > MaxString {
			err = fmt.Errorf("the string would be longer than %d bytes", MaxString)
		}
		return text
	})
	return value.OfString(text), err
}

func formatted(item string, v value.Value) (string, bool) {
	if item == "{0}" || v.Kind != value.Number && strings.HasPrefix(item, "{0:") {
		return v.String(), true
	}
	// write gives n at least whole digits before its point, and from least to most after it.
	write := func(n float64, whole, least, most int, more ...number.Option) string {
		if scale := math.Pow10(most); math.Abs(n*scale) < 1<<53 {
			n = math.Round(n*scale) / scale // .NET rounds a half away from zero here.
		}
		more = append(more, number.MinIntegerDigits(whole), number.MinFractionDigits(least), number.MaxFractionDigits(most))
		return message.NewPrinter(language.English).Sprint(number.Decimal(n, more...))
	}
	n := value.Rounded(v.Num)
	if m := digitsFormat.FindStringSubmatch(item); m != nil && len(item) < 40 {
		return write(n, len(m[1]), len(m[2]), len(m[2])+len(m[3]), number.NoSeparator()), true
	}
	m := namedFormat.FindStringSubmatch(item)
	if m == nil {
		return "", false
	}
	digits, _ := strconv.Atoi(cmp.Or(m[2], "2"))
	switch strings.ToUpper(m[1]) {
	case "D":
		digits, _ = strconv.Atoi(m[2])
		return write(n, max(digits, 1), 0, 0, number.NoSeparator()), true
	case "F":
		return write(n, 1, digits, digits, number.NoSeparator()), true
	case "N":
		return write(n, 1, digits, digits), true
	}
	return write(n*100, 1, digits, digits) + "%", true
}
