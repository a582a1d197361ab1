package declared

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// The types of JSON Schema.
const (
	null    = "null"
	boolean = "boolean"
	integer = "integer"
	number  = "number"
	text    = "string"
	array   = "array"
	object  = "object"
)

var anyType = []string{null, boolean, number, text, array, object}

// Schema returns one JSON Schema that describes the data of everything declared or built in.
func (s *Set) Schema() ([]byte, error) {
	return json.MarshalIndent(&jsonschema.Schema{
		Schema: "https://json-schema.org/draft/2020-12/schema",
		Type:   object,
		Properties: map[string]*jsonschema.Schema{
			"events":   s.events.schema(builtInEvents, "The data of each event and broadcast that the game sends, by name."),
			"commands": s.commands.schema(builtInCommands, "The data of each command that the game is sent, by name."),
		},
		PropertyOrder: []string{"events", "commands"},
	}, "", "  ")
}

// schema lets a declaration take the place of what is built in under its name.
func (t *table) schema(builtIns map[string]builtIn, description string) *jsonschema.Schema {
	all := &jsonschema.Schema{Type: object, Description: description, Properties: map[string]*jsonschema.Schema{}}
	for name, b := range builtIns {
		all.Properties[name] = b.data.schema(b.description)
	}
	for name, data := range t.declared {
		all.Properties[name] = data.schema
	}
	return all
}

// schemaOf describes the data of an event or a command.
func schemaOf(t reflect.Type) (*jsonschema.Schema, error) {
	if t == nil || t.Kind() != reflect.Struct && t.Kind() != reflect.Map {
		return nil, fmt.Errorf("its data is %v: want a struct or a map", t)
	}
	special := overrides{}
	if err := special.collect(t); err != nil {
		return nil, err
	}
	if special[t] != nil {
		return nil, fmt.Errorf("%v marshals itself, so its fields are not known", t)
	}
	s, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: special.found()})
	if err != nil {
		return nil, err
	}
	relax(s, t)
	s.Type, s.Types = object, nil
	return s, nil
}

// overrides holds every type that is part of a declaration. It has a schema for those that
// encoding/json writes in a way that the library does not know of, and nil for the rest.
type overrides map[reflect.Type]*jsonschema.Schema

func (o overrides) found() map[reflect.Type]*jsonschema.Schema {
	found := map[reflect.Type]*jsonschema.Schema{}
	for t, s := range o {
		if s != nil {
			found[t] = s
		}
	}
	return found
}

func (o overrides) collect(t reflect.Type) error {
	if _, seen := o[t]; seen {
		return nil
	}
	o[t] = nil
	switch kind, pointer := t.Kind(), reflect.PointerTo(t); {
	case t == reflect.TypeFor[time.Time]():
		o[t] = &jsonschema.Schema{Type: text, Format: "date-time"}
	case t == reflect.TypeFor[json.Number]():
		o[t] = &jsonschema.Schema{Type: number}
	case kind == reflect.Interface, pointer.Implements(reflect.TypeFor[json.Marshaler]()):
		o[t] = &jsonschema.Schema{Types: anyType}
	case pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		o[t] = &jsonschema.Schema{Type: text}
	case kind == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		o[t] = &jsonschema.Schema{Types: []string{null, text}, ContentEncoding: "base64"}
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		return o.collect(t.Elem())
	case kind == reflect.Struct:
		return o.collectFields(t)
	}
	return nil
}

// collectFields refuses the fields that the library would describe wrongly.
func (o overrides) collectFields(t reflect.Type) error {
	named := map[string]string{}
	for _, f := range reflect.VisibleFields(t) {
		name, options := jsonName(f)
		var err error
		switch {
		case f.Anonymous && (f.Tag.Get("json") != "" || f.Type.Kind() != reflect.Struct):
			err = errors.New("only a struct with no json tag may be embedded: give the field a name")
		case name == "":
		case slices.Contains(options, "string"):
			err = errors.New(`the option "string" is not supported: make the field a string`)
		case named[name] != "":
			err = fmt.Errorf("the field %s is named %q too", named[name], name)
		default:
			named[name], err = f.Name, o.collect(f.Type)
		}
		if err != nil {
			return fmt.Errorf("field %s: %w", f.Name, err)
		}
	}
	return nil
}

// jsonName returns the name under which a field is written, or "" if it has none of its own.
func jsonName(f reflect.StructField) (name string, options []string) {
	tag := f.Tag.Get("json")
	if tag == "-" || !f.IsExported() || f.Anonymous {
		return "", nil
	}
	parts := strings.Split(tag, ",")
	if parts[0] == "" {
		parts[0] = f.Name
	}
	return parts[0], parts[1:]
}

// relax changes the library's schema of t to the rules of the protocol. An object may have further
// fields, a pointer is optional, and null stands for an absent field or an empty map.
func relax(s *jsonschema.Schema, t reflect.Type) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case s.Items != nil:
		relax(s.Items, t.Elem())
	case s.AdditionalProperties == nil:
	case t.Kind() == reflect.Map:
		allowNull(s)
		relax(s.AdditionalProperties, t.Elem())
	default:
		s.Title, s.AdditionalProperties = t.Name(), nil
		for _, f := range reflect.VisibleFields(t) {
			name, _ := jsonName(f)
			property := s.Properties[name]
			if property == nil {
				continue
			}
			if f.Type.Kind() == reflect.Pointer {
				s.Required = slices.DeleteFunc(s.Required, func(required string) bool { return required == name })
			}
			if relax(property, f.Type); !slices.Contains(s.Required, name) {
				allowNull(property)
			}
		}
	}
}

func allowNull(s *jsonschema.Schema) {
	if s.Type != "" {
		s.Type, s.Types = "", []string{null, s.Type}
	}
}
