package check_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/language"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/eval"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/markup"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/tagger"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

// ones is an eval.Env in which every variable is 1.
type ones struct{}

func (ones) Variable(string) (value.Value, error) { return value.OfNumber(1), nil }
func (ones) Random() float64                      { return 0.5 }
func (ones) Call(string, []value.Value) (value.Value, error) {
	return value.Value{}, errors.New("not bound")
}

// FuzzScript requires that any input is either refused with positions, or can be shown, and tagged with no change to its lines.
func FuzzScript(f *testing.F) {
	f.Add(scene(0))
	f.Add("\ufeff#tag\r\nwhen: once if $a\r\nsubtitle: s\r\n" + node("Hi #line:a\r\nHi #shadow:a // again\r\n<<once>><<else>><<endonce>>"))
	f.Add(node("<<enum E>>\n<<case A = -1>>\n<<endenum>>\n<<declare $e = .A as E>>\n<<declare $s = $e == E.A>>\n{$s}\\\\"))
	f.Add(node(`[a=1 b="\"{1}"]é: [/][nomarkup][x][/nomarkup] [select value={format("{0:F1}", -2 % 3)} other="%"/] [p/] \{`))
	f.Fuzz(func(t *testing.T, script string) {
		project, errs := load(script)
		for _, e := range errs {
			require.Positive(t, e.Pos.Line, e)
			require.Positive(t, e.Pos.Column, e)
			require.NotContains(t, e.Cause, "\n")
			require.NotContains(t, e.Cause, "\x1b")
		}
		if len(errs) > 0 {
			return
		}
		for _, line := range project.Lines {
			template, err := markup.Parse(line.Text)
			require.NoError(t, err)
			require.Equal(t, len(line.Args), template.Args())
			args, _ := eval.All(line.Args, ones{})
			shown := template.Render(language.Polish, args)
			for _, span := range shown.Spans {
				require.True(t, span.Start >= 0 && span.Length >= 0 && span.Start+span.Length <= len([]rune(shown.Text)), shown)
			}
		}
		changed, err := tagger.Tag([]tagger.File{{Name: "a", Data: []byte(script)}})
		if err != nil {
			require.True(t, script[0] >= 0xfe || len(script) > syntax.MaxLineSize/2, "only broken UTF-16 or a long line stops it: %v", err)
		}
		for _, file := range changed {
			tagged, errs := load(string(file.Data))
			require.NoError(t, errs.Err())
			require.Len(t, tagged.Lines, len(project.Lines))
			for id, line := range project.Lines {
				require.Equal(t, line.Text, tagged.Lines[id].Text)
				require.Equal(t, line.Comment, tagged.Lines[id].Comment)
				require.Equal(t, line.Shadow == "", tagged.Lines[id].Tagged)
			}
		}
	})
}
