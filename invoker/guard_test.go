package invoker_test

import (
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

// A fragile is an extension and a Resident that panics in the method that it names.
type fragile struct{ method *string }

func (f fragile) in(method string) {
	if *f.method == method {
		panic("broken " + method)
	}
}

func (f fragile) Define(r nodes.Registry) {
	f.in("Define")
	r.Extension("fragile", func() nodes.Extension { return f })
}

func (f fragile) Hooks() (nodes.Hooks, error) {
	f.in("Hooks")
	var nilError *fs.PathError
	return nodes.Hooks{
		Residents: map[string]func(events.Owner) nodes.Resident{"room": func(events.Owner) nodes.Resident { f.in("create"); return f }},
		Events: map[string]func(nodes.Scope, events.Event) error{
			"touch":  func(s nodes.Scope, _ events.Event) error { s.Touch(); return nil },
			"return": func(nodes.Scope, events.Event) error { return nilError },
			"abort":  func(s nodes.Scope, _ events.Event) error { s.Abort(nilError); return nil },
			"report": func(s nodes.Scope, _ events.Event) error { s.Report(nilError); return nil },
		},
	}, nil
}

func (f fragile) Load(string, events.Value) nodes.Fit { f.in("Load"); return nodes.Fit{} }
func (f fragile) Occupied() bool                      { f.in("Occupied"); return true }
func (f fragile) Resume(nodes.Scope)                  { f.in("Resume") }
func (f fragile) Due() (time.Duration, bool)          { f.in("Due"); return 0, *f.method == "Wake" }
func (f fragile) Wake(nodes.Scope, int) int           { f.in("Wake"); return 1 }
func (fragile) HandleLive(nodes.Scope, []byte) error  { return nil }

func (f fragile) Save(_ bool, put func(string, events.Value)) {
	f.in("Save")
	put("chair", events.Int(1))
}

func TestAResidentThatPanicsStopsNothingElse(t *testing.T) {
	for _, broken := range []string{"create", "Load", "Save", "Occupied", "Resume", "Due", "Wake"} {
		t.Run(broken, func(t *testing.T) {
			var method string
			var faults []string
			note := func(trace invoker.Trace) {
				if trace.Kind == invoker.TraceFault {
					faults = append(faults, string(trace.Owner)+" "+trace.Err.Error())
				}
			}
			w := newWorld(t, invoker.Config{Trace: note}, &store{}, []nodes.Definition{fragile{&method}, revision(1, upon("a"))})
			w.send("room.1", "touch", "")
			w.start(ann, "t")

			method = broken
			w.restart()
			w.send("room.1", "touch", "")
			assert.Equal(t, "success", w.story("1ms a"))
			assert.Contains(t, faults, "room.1 panic: broken "+broken)
			assert.Equal(t, 1, w.store.count("proom.1"), "its saved part stays")
			assert.Equal(t, 1, w.store.count("rroom.1"), "and is loaded at the next start")
		})
	}
}

func TestAnErrorThatCannotBePrintedStopsNothing(t *testing.T) {
	var method string
	logged := invoker.Config{Trace: func(trace invoker.Trace) {
		if trace.Err != nil {
			assert.Equal(t, "<nil>", trace.Err.Error())
		}
	}}
	w := newWorld(t, logged, nil, []nodes.Definition{fragile{&method}})
	assert.Equal(t, "event.rejected event.rejected", w.story("return abort report"))
}

func TestAPanicInRegistrationIsAnError(t *testing.T) {
	for _, method := range []string{"Define", "Hooks"} {
		_, err := invoker.New([]nodes.Definition{fragile{&method}}, invoker.Config{})
		require.ErrorContains(t, err, "panicked: broken "+method)
		require.ErrorContains(t, err, "guard_test.go")
	}
}
