package yarn_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
)

// passage is 20 lines of script. Its verbs take its own number and that of another node.
const passage = `<<declare $met%[1]d = false>>
<<if $met%[1]d and visited("N%[2]d")>>
    Ida: Back for the [b]%[1]d[/b]th time, with {$coins} coins? #wry
<<else>>
    Ida: I have not seen you at gate %[1]d before.
    <<set $met%[1]d = true>>
<<endif>>
=> Ida: Fine weather on day %[1]d.
=> Ida: Rain again on day %[1]d. <<if $coins > 3>>
-> Pay toll %[1]d. <<if $coins >= 2>>
    <<set $coins -= 2>>
    <<open gate{%[1]d}>>
    Ida: Through you go, number %[1]d.
-> Ask about road %[1]d. <<once>>
    <<detour N%[2]d>>
-> Leave gate %[1]d.
<<once>>
    Ida: One tip about bridge %[1]d, for free.
<<endonce>>
Ida: Farewell from post %[1]d.
`

// generated is a project of so many lines, headers aside, in nodes of so many.
func generated(lines, perNode int) fstest.MapFS {
	files, count, passages := fstest.MapFS{}, lines/perNode, perNode/20
	for n := range count {
		var text strings.Builder
		fmt.Fprintf(&text, "title: N%d\n---\n", n)
		for i := range passages {
			fmt.Fprintf(&text, passage, n*passages+i, (n+1)%count)
		}
		files[fmt.Sprintf("n%d.yarn", n)] = &fstest.MapFile{Data: []byte(text.String() + "===\n")}
	}
	return files
}

// BenchmarkLoad times reading, compiling and registering 20,000 lines against 2,000.
func BenchmarkLoad(b *testing.B) {
	for _, shape := range []struct {
		name         string
		small, large int
	}{{"nodes of 40 lines", 40, 40}, {"one node", 2_000, 20_000}} {
		b.Run(shape.name, func(b *testing.B) {
			projects := [2]fstest.MapFS{generated(2_000, shape.small), generated(20_000, shape.large)}
			var spent [2]time.Duration
			for b.Loop() {
				// The small one is loaded ten times, so that both pay for collecting the same amount of garbage.
				for i, times := range []int{10, 1} {
					runtime.GC()
					start := time.Now()
					for range times {
						project, err := yarn.Load(projects[i], yarn.Options{})
						require.NoError(b, err)
						_, err = invoker.New(project.Definitions, invoker.Config{})
						require.NoError(b, err)
					}
					spent[i] += time.Since(start) / time.Duration(times)
				}
			}
			b.ReportMetric(spent[0].Seconds()*1000/float64(b.N), "ms/2k-lines")
			b.ReportMetric(spent[1].Seconds()*1000/float64(b.N), "ms/20k-lines")
			b.ReportMetric(float64(spent[1])/float64(spent[0]), "ratio")
		})
	}
}
