package rolefile

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const (
	importStates = "_ImportStates"
	exportStates = "_ExportStates"
)

// A scope is one use of a file, with the parameters that this use gives it.
type scope struct {
	file *file
	// A parameter is nil if its value was faulty, which has been reported.
	parameters map[string]*value
	// states maps a component's imported states to those of the role.
	states map[string]string

	caller   *scope
	calledAt place
}

func (s *scope) names() []string { return slices.Collect(maps.Keys(s.parameters)) }

// open finds the file that a Reference names, and begins a scope for it.
func (x *expansion) open(reference *value, in *scope) *scope {
	name := x.want(text, "Reference", reference, in)
	if name == nil {
		return nil
	}
	f := x.files[name.text]
	if f == nil {
		x.fail(name.place, in, "no file is named %s%s", quote(name.text), x.hint(name.place, name.text, x.names))
		return nil
	}
	f.used = true
	if f.root == nil {
		x.failures++
		return nil
	}
	chain := []string{f.name}
	for s := in; s != nil; s = s.caller {
		if chain = append(chain, s.file.name); s.file == f {
			slices.Reverse(chain)
			x.fail(reference.place, in, "reference cycle: %s", strings.Join(chain, " -> "))
			return nil
		}
	}
	if len(chain)-1 > maxReferences {
		x.fail(reference.place, in, "references nest deeper than the limit of %d", maxReferences)
		return nil
	}
	if !x.spend(reference.place, in, f.root.weight()) {
		return nil
	}
	return &scope{file: f, caller: in, calledAt: reference.place}
}

// overrides returns the members of v's Modify, computed where they were written.
func (x *expansion) overrides(v *value, in *scope) (overrides []member) {
	if modify := x.want(object, "Modify", v.get("Modify"), in); modify != nil {
		for _, m := range modify.members {
			if m.key != exportStates {
				overrides = append(overrides, member{m.key, m.at, x.resolveAll(m.value, in)})
			}
		}
	}
	return overrides
}

// bind gives a scope its parameters, and returns the overrides that name none of
// them. Of two overrides with one name, the later wins.
func (x *expansion) bind(in *scope, overrides []member) (unused []member) {
	given := map[string]*value{}
	for _, m := range overrides {
		given[m.key] = m.value
	}
	in.parameters = map[string]*value{}
	if declared := x.want(object, "Parameters", in.file.root.get("Parameters"), in); declared != nil {
		for _, m := range declared.members {
			if m.key == importStates {
				continue
			}
			v, overridden := given[m.key]
			switch initial := m.value.get("Value"); {
			case !x.spend(m.at, in, m.value.weight()):
			case initial == nil:
				x.fail(m.at, in, `parameter %s: want {"Value": ...}`, quote(m.key))
			case !overridden:
				v = x.resolveAll(initial, in)
			}
			in.parameters[m.key] = v
		}
	}
	return slices.DeleteFunc(overrides, func(m member) bool {
		_, declared := in.parameters[m.key]
		return declared
	})
}

func (x *expansion) refuseOverrides(unused []member, in *scope) {
	known := in.names()
	for _, m := range unused {
		x.fail(m.at, nil, "%s has no parameter %s%s", in.file.name, quote(m.key), x.hint(m.at, m.key, known))
	}
}

// warnOfShadows points out a variant's parameter that looks as if it set its template's.
func (x *expansion) warnOfShadows(template *scope) {
	for in := template.caller; in != nil; in = in.caller {
		declared := in.file.root.get("Parameters")
		if declared == nil {
			continue
		}
		modified := map[string]bool{}
		if modify := in.file.root.get("Modify"); modify != nil {
			for _, m := range modify.members {
				modified[m.key] = true
			}
		}
		for _, m := range declared.members {
			if _, shadows := template.parameters[m.key]; shadows && !modified[m.key] {
				x.warn(m.at, nil, "parameter %s does not set that of %s: name it in Modify", quote(m.key), template.file.name)
			}
		}
	}
}

// template follows variants to the file that holds a role's instructions.
func (x *expansion) template(f *file) *scope {
	in := &scope{file: f}
	var overrides []member
	for {
		overrides = x.bind(in, overrides)
		x.warnOfShadows(in)
		if in.file.form != variant {
			x.refuseOverrides(overrides, in)
			return in
		}
		root := in.file.root
		for _, m := range root.members {
			if m.key != "Version" && slices.Contains(roleKeys, m.key) {
				x.fail(m.at, in, "a Variant cannot set %s: make it a parameter of the template, and Modify that", m.key)
			} else {
				x.checkRootKey(m, in, "Type", "Parameters", "Reference", "Modify", "Version")
			}
		}
		reference := root.get("Reference")
		if reference == nil {
			x.fail(root.place, in, "a Variant needs a Reference")
			return nil
		}
		overrides = append(x.overrides(root, in), overrides...)
		next := x.open(reference, in)
		if next == nil {
			return nil
		}
		if next.file.form == component {
			x.fail(reference.place, in, "%s is a Component: a Variant refers to a role", next.file.name)
			return nil
		}
		in = next
	}
}

// follow returns what v stands for where a part of that class is wanted: v itself,
// or the content of the component that it refers to. A part that is not enabled is nil.
func (x *expansion) follow(v *value, in *scope, class string) (*value, *scope) {
	for {
		if v = x.resolve(v, in); v == nil {
			return nil, nil
		}
		if !x.enabled(v, in) {
			return nil, nil
		}
		reference := v.get("Reference")
		if reference == nil {
			return v, in
		}
		x.warnOfOthers(v, in, "a reference", "Reference", "Modify", "Interfaces", "Enabled", exportStates)
		next := x.open(reference, in)
		if next == nil {
			return nil, nil
		}
		if f := next.file; f.class != class {
			x.fail(reference.place, in, "want a Component of Class %s, but %s is %s", class, f.name, f.describe())
			return nil, nil
		}
		x.checkInterface(v, in, next.file)
		x.refuseOverrides(x.bind(next, x.overrides(v, in)), next)
		x.bindStates(v, in, next)
		v, in = next.file.root.get("Content"), next
	}
}

func (x *expansion) enabled(v *value, in *scope) bool {
	given := v.get("Enabled")
	if given == nil {
		return true
	}
	given = x.want(boolean, "Enabled", given, in)
	return given != nil && given.truth
}

func (x *expansion) checkInterface(reference *value, in *scope, f *file) {
	accepted := x.texts("Interfaces", reference.get("Interfaces"), in)
	if offered := f.root.get("Interface"); len(accepted) > 0 && (offered == nil || !slices.Contains(accepted, offered.text)) {
		x.fail(reference.place, in, "the Interface of %s is not among the Interfaces %s", f.name, quote(strings.Join(accepted, ", ")))
	}
}

// imports returns the states that a component asks of its caller.
func (x *expansion) imports(in *scope) []string {
	v := cmp.Or(in.file.root.get("Parameters").get(importStates), in.file.root.get(importStates))
	return x.texts(importStates, cmp.Or(v.get("Value"), v), in)
}

func (x *expansion) bindStates(reference *value, caller, in *scope) {
	imported := x.imports(in)
	given := cmp.Or(reference.get("Modify").get(exportStates), reference.get(exportStates))
	exported := x.texts(exportStates, given, caller)
	if len(exported) != len(imported) {
		x.fail(cmp.Or(given, reference).place, caller, "%s has %d %s, but is given %d %s",
			in.file.name, len(imported), importStates, len(exported), exportStates)
		exported = imported
	}
	in.states = map[string]string{}
	for i, name := range imported {
		in.states[name] = exported[i]
		// A component may hand on a state that it imported itself.
		if outer, ok := caller.states[exported[i]]; ok {
			in.states[name] = outer
		}
	}
}
