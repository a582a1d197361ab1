package nodes

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
)

// Plain words a node's argument for a [Description]: a duration as "1 h 30 min", data as
// "gold: 5, item: sword", a [Subscription] with its filters, a variable by its name, and a function
// by its name or by [Worded]. A test reads as a clause, such as "hasKey is true".
func Plain(x any) string {
	switch x := x.(type) {
	case time.Duration:
		return plainDuration(x)
	case Variable:
		return "the value of " + x.Spec().Name
	case Subscription:
		return plainSubscription(x)
	case events.Data:
		var members []string
		for _, name := range slices.Sorted(maps.Keys(x)) {
			members = append(members, name+": "+Plain(x[name]))
		}
		return strings.Join(members, ", ")
	}
	if fn := reflect.ValueOf(x); fn.Kind() == reflect.Func && !fn.IsNil() {
		return plainFunc(fn)
	}
	switch v, err := events.ValueOf(x); {
	case err != nil:
		return fmt.Sprint(x)
	case v.Text() != "":
		return v.Text()
	default:
		return v.String()
	}
}

func plainDuration(d time.Duration) string {
	var parts []string
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "min"}} {
		if d >= unit.size {
			parts, d = append(parts, fmt.Sprintf("%d %s", d/unit.size, unit.name)), d%unit.size
		}
	}
	if d != 0 || len(parts) == 0 {
		parts = append(parts, fmt.Sprintf("%g s", float64(d)/float64(time.Second)))
	}
	return strings.Join(parts, " ")
}

func plainSubscription(on Subscription) string {
	text := on.Name
	if on.Broadcast {
		text = "the broadcast " + text
	}
	joint := " where "
	for _, f := range on.Filters {
		if f.Test != nil {
			text += joint + Plain(f.Test)
		} else {
			text += joint + f.Field + " is " + Plain(f.Want)
		}
		joint = " and "
	}
	return text
}

// unnamed matches the names that the compiler gives to function literals.
var unnamed = regexp.MustCompile(`\.(func)?\d+$`)

func plainFunc(fn reflect.Value) string {
	code := runtime.FuncForPC(fn.Pointer())
	var told probe
	// These two are known to do nothing but answer a probe. No other function is called.
	if file, _ := code.FileLine(code.Entry()); file == moduleFolder+"nodes/worded.go" || code.Name() == module+"nodes.Var[...].Get-fm" {
		fn.Call([]reflect.Value{reflect.ValueOf(&told)})
	}
	_, name, _ := strings.Cut(strings.TrimSuffix(path.Base(code.Name()), "-fm"), ".")
	switch isTest := fn.Type().NumOut() == 1 && fn.Type().Out(0).Kind() == reflect.Bool; {
	case told.words != "":
		return told.words
	case told.variable != "" && isTest:
		return told.variable + " is true"
	case told.variable != "":
		return "the value of " + told.variable
	case unnamed.MatchString(name) && isTest:
		return "its test passes"
	case unnamed.MatchString(name):
		return "what its code gives"
	case isTest:
		return name + " is true"
	}
	return "what " + name + " gives"
}

// A probe is just enough of a Context to learn the words of [Worded], or what [Var.Get] reads.
type probe struct {
	Context
	words, variable string
}

func (p *probe) Load(_ Place, name string) events.Value {
	p.variable = name
	return events.Value{}
}

func (*probe) Abort(error) {}

// CodeOf returns where the author's functions among some arguments are written. It looks into
// slices, data and subscriptions, and leaves out the functions of this module.
func CodeOf(arguments ...any) (code []Source) {
	for _, x := range arguments {
		switch x := x.(type) {
		case Subscription:
			for _, f := range x.Filters {
				code = append(code, CodeOf(f.Test)...)
			}
		case events.Data:
			for _, name := range slices.Sorted(maps.Keys(x)) {
				code = append(code, CodeOf(x[name])...)
			}
		}
		switch v := reflect.ValueOf(x); {
		case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Func:
			for i := range v.Len() {
				code = append(code, CodeOf(v.Index(i).Interface())...)
			}
		case v.Kind() == reflect.Func && !v.IsNil():
			fn := runtime.FuncForPC(v.Pointer())
			if file, line := fn.FileLine(fn.Entry()); isAuthors(file) {
				code = append(code, SourceAt(file, line, 0))
			}
		}
	}
	return code
}

// moduleFolder is where this module's files were when the program was built.
var moduleFolder = func() string {
	_, file, _, _ := runtime.Caller(0)
	return strings.TrimSuffix(file, "nodes/plain.go")
}()

// isAuthors goes by the file, since an inlined constructor's closures are named after its caller.
func isAuthors(file string) bool {
	ours := strings.HasPrefix(file, moduleFolder+"nodes/") || strings.HasPrefix(file, moduleFolder+"npcai/")
	return strings.HasSuffix(file, "_test.go") || !ours && strings.HasSuffix(file, ".go")
}
