package eval_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/check"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/eval"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

var errNoVisits = errors.New("no visits are kept")

// world has 7 in every variable, and counts how often they are read.
type world struct {
	random float64
	reads  int
}

func (w *world) Variable(string) (value.Value, error) {
	w.reads++
	return value.OfNumber(7), nil
}
func (w *world) Call(string, []value.Value) (value.Value, error) { return value.Value{}, errNoVisits }
func (w *world) Random() float64                                 { return w.random }

// run evaluates an expression that is written on line 3, with the declarations below it.
func (w *world) run(t *testing.T, expression string, declarations ...string) (string, error) {
	t.Helper()
	file, errs := syntax.Parse("a", []byte("title: A\n---\n{"+expression+"}\n"+strings.Join(declarations, "\n")+"\n==="))
	_, more := check.Check([]*syntax.File{file}, check.Env{})
	require.NoError(t, append(errs, more...).Err())
	v, err := eval.Eval(file.Nodes[0].Body[0].(*syntax.Line).Args[0], w)
	return v.String(), err
}

func TestValues(t *testing.T) {
	for expression, want := range map[string]string{
		`10 - 2 - 3 * -$n % 4`: "9", `"a" + "b"`: "ab", `0 * -1`: "0",
		`true or true and false`: "False", `true xor true`: "False", `not true == false`: "True",
		`1 < 1`: "False", `1 <= 1`: "True", `2 > 1`: "True", `1 >= 2`: "False", `"a" != "A"`: "True",
		`false and 1 / 0 > 0`: "False", `true or 1 / 0 > 0`: "True",

		`0.1 + 0.2`: "0.3", `0.1 + 0.2 == 0.3`: "True", `1 / 3`: "0.33333334", `floor(4.35 * 100)`: "435",
		`16777216 + 1`: "16777217", `16777217 == 16777216`: "False", `20000000.1 + 0.2`: "20000000.3",

		`min(2, 1)`: "1", `max(2, 1)`: "2", `round(2.5)`: "2", `round(2.6)`: "3", `round_places(1.236, 2)`: "1.24",
		`floor(-1.5)`: "-2", `ceil(1.2)`: "2", `int(-1.5)`: "-1", `decimal(4.51)`: "0.51",
		`inc(1)`: "2", `inc(1.2)`: "2", `dec(1)`: "0", `dec(1.8)`: "1",
		`string(1.5) + string(true)`: "1.5True", `number(" 2.5") + number(true)`: "3.5", `bool("TRUE") and bool(2)`: "True",
		`format_invariant(1234.5)`: "1234.5", `format("{{{0}}}", "a")`: "{a}",
		`format("{0:F2} {0:N0} {0:00000.0#}", 1234.5)`: "1234.50 1,235 01234.5", `format("{0:D3}", 7)`: "007", `format("{0:P0}", 0.25)`: "25%",
	} {
		got, err := new(world).run(t, expression)
		assert.NoError(t, err, expression)
		assert.Equal(t, want, got, expression)
	}
}

func TestDiceReachBothEnds(t *testing.T) {
	for random, want := range map[float64]string{0: "1 -2 2", 0.5: "4 0 2.5", math.Nextafter(1, 0): "6 2 3"} {
		got, err := (&world{random: random}).run(t, `string(dice(6)) + " " + string(random_range(-2, 2)) + " " + string(random_range_float(2, 3))`)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestErrorsSayWhere(t *testing.T) {
	for expression, want := range map[string]string{
		`1 + 1 / 0`:          `a:3:8: division by zero`,
		`-(1 % 0)`:           `a:3:6: division by zero`,
		`number("x")`:        `a:3:2: number: "x" is not a number`,
		`number("NaN")`:      `a:3:2: the result is too large, or is not a number`,
		`bool("yes")`:        `a:3:2: bool: "yes" is neither true nor false`,
		`dice(0)`:            `a:3:2: dice: there is no whole number from 1 to 0`,
		`format("{0:X}", 1)`: `a:3:2: format: "{0:X}" is not a known format`,
	} {
		_, err := new(world).run(t, expression)
		assert.ErrorContains(t, err, want)
	}
	_, err := new(world).run(t, `visited("A")`)
	assert.ErrorIs(t, err, errNoVisits)
}

func doubling(first string) []string {
	list := []string{"<<declare $v0 = " + first + ">>"}
	for i := range 40 {
		list = append(list, fmt.Sprintf("<<declare $v%d = $v%d + $v%[2]d>>", i+1, i))
	}
	return list
}

func TestASmartVariableIsComputedOnce(t *testing.T) {
	w := new(world)
	got, err := w.run(t, "$v40", doubling("$n - 6")...)
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprint(int64(1)<<40), got)
	assert.Equal(t, 1, w.reads)
}

func TestAStringCannotGrowWithoutEnd(t *testing.T) {
	_, err := new(world).run(t, "$v40", doubling(`"a" + "b"`)...)
	assert.ErrorContains(t, err, "the string would be longer than 1048576 bytes")
}
