package invoker_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

// Every method is tried, so that a new one cannot be added without its guard.
func TestCallingTheInvokerFromALambdaIsAnError(t *testing.T) {
	harmless := []string{"Now", "Changed", "Outlines", "Warnings", "Shapes", "Breaks", "CheckMemories", "PossibleMoves"}
	for method := range reflect.TypeFor[*invoker.Invoker]().Methods() {
		if slices.Contains(harmless, method.Name) {
			continue
		}
		t.Run(method.Name, func(t *testing.T) {
			var w *driver
			reenter := nodes.Exec("reenter", func(nodes.Context) error {
				args := []reflect.Value{reflect.ValueOf(w.Invoker)}
				for i := 1; i < method.Type.NumIn(); i++ {
					args = append(args, reflect.Zero(method.Type.In(i)))
				}
				results := method.Func.Call(args)
				err, _ := results[len(results)-1].Interface().(error)
				return err
			})
			w = embedded(t, revision(1, upon("a"), reenter, upon("b")), nodes.Tree("u", upon("a")))
			w.start(ann, "t")
			w.start(ann, "u")
			assert.Equal(t, "failure success", w.story("a"))
			assert.Contains(t, w.sent[0].Data.Get("error").Text(), "called from inside one of its own calls")
		})
	}
}

func TestATreeThatHandlesTheErrorGoesOn(t *testing.T) {
	var w *driver
	w = embedded(t, revision(1, upon("a"), nodes.Exec("save", func(nodes.Context) error {
		_, err := w.Snapshot()
		assert.Error(t, err)
		return nil
	}), upon("b")))
	w.start(ann, "t")
	w.story("a")
	w.restart()
	assert.Equal(t, "success", w.story("b"))
}
