package nodes

import "reflect"

// DeclareEvent says that the game sends an event or a broadcast of this name, whose data is a T
// as encoding/json writes it. List it among the definitions.
//
// A field is required, unless it is a pointer or is tagged omitempty or omitzero. Its tag
// `jsonschema:"…"` describes it. Use struct{} for no data.
//
// Once any event is declared, the events that nodes listen for and send are checked against the
// declarations, and one from the game that does not fit its own is rejected. An event that only
// a lambda raises must then be declared too.
func DeclareEvent[T any](name, description string) Definition {
	return Declaration{Name: name, Description: description, Data: reflect.TypeFor[T](), Source: Caller()}
}

// DeclareCommand is [DeclareEvent] for a command that the game carries out. Once any command is
// declared, those that nodes send are checked against the declarations.
func DeclareCommand[T any](name, description string) Definition {
	return Declaration{Command: true, Name: name, Description: description, Data: reflect.TypeFor[T](), Source: Caller()}
}

// A Declaration is what [DeclareEvent] and [DeclareCommand] make.
type Declaration struct {
	Command           bool
	Name, Description string
	// Data is a struct, or a map with strings for keys.
	Data   reflect.Type
	Source Source
}

// Define implements [Definition].
func (d Declaration) Define(r Registry) {
	all := r.Extension("declarations", func() Extension { return new(declarations) }).(*declarations)
	*all = append(*all, d)
}

type declarations []Declaration

func (all *declarations) Hooks() (Hooks, error) { return Hooks{Declarations: *all}, nil }
