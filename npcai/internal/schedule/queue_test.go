package schedule

import (
	"flag"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// TestMain fixes rapid's seed. Flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.steps": "100", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

type name string

func (n name) Name() string { return string(n) }

func TestTheQueueGivesTurnsInSortedOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var q Queue[name]
		var model []int // a time, then one digit of id
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				for _, key := range rapid.SliceOf(rapid.IntRange(0, 299)).Draw(t, "turns") {
					q.Add(Turn[name]{time.Duration(key/10) * time.Millisecond, name(strconv.Itoa(key % 10))})
					model = append(model, key)
				}
			},
			"take": func(t *rapid.T) {
				slices.Sort(model)
				for range rapid.IntRange(0, len(model)).Draw(t, "count") {
					got := q.Take()
					require.EqualValues(t, model[0]/10, got.At.Milliseconds())
					require.Equal(t, strconv.Itoa(model[0]%10), got.Item.Name())
					model = model[1:]
				}
				_, planned := q.Next()
				require.Equal(t, len(model) > 0, planned)
			},
		})
	})
}
