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

// gameOverrides are the keys of a Modify that change the game's part of a role, and name no parameter.
var gameOverrides = []string{"_InteractionVars", "_CombatConfig"}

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

// A linker follows the references of one role to other files, and gives each use of a file its parameters.
type linker struct {
	*evaluator
	files map[string]*file
	names []string
	// absent holds the names that the load has found no file for, so that each is reported once.
	absent map[string]bool
	// incomplete says that some file of the role could not be read.
	incomplete bool
}

// open finds the file that a Reference names, and begins a scope for it.
func (l *linker) open(reference *value, in *scope) *scope {
	name := l.want(text, "Reference", reference, in)
	if name == nil {
		return nil
	}
	f := l.files[name.text]
	if f != nil {
		f.used = true
	} else if !l.absent[name.text] {
		l.absent[name.text] = true
		l.fail(name.place, in, "no file is named %s%s", quote(name.text), l.hint(name.place, name.text, l.names))
	}
	if f == nil || f.root == nil {
		l.failures++
		l.incomplete = true
		return nil
	}
	chain := []string{f.name}
	for s := in; s != nil; s = s.caller {
		if chain = append(chain, s.file.name); s.file == f {
			slices.Reverse(chain)
			l.fail(reference.place, in, "reference cycle: %s", strings.Join(chain, " -> "))
			return nil
		}
	}
	if len(chain)-1 > maxReferences {
		l.fail(reference.place, in, "references nest deeper than the limit of %d", maxReferences)
		return nil
	}
	if !l.spend(reference.place, in, f.root.weight()) {
		return nil
	}
	return &scope{file: f, caller: in, calledAt: reference.place}
}

// overrides returns the members of v's Modify, computed where they were written.
func (l *linker) overrides(v *value, in *scope) (overrides []member) {
	if modify := l.want(object, "Modify", v.get("Modify"), in); modify != nil {
		for _, m := range modify.members {
			if m.key != exportStates {
				overrides = append(overrides, member{m.key, m.at, l.resolveAll(m.value, in)})
			}
		}
	}
	return overrides
}

// bind gives a scope its parameters, and returns the overrides that name none of
// them. Of two overrides with one name, the later wins.
func (l *linker) bind(in *scope, overrides []member) (unused []member) {
	given := map[string]*value{}
	for _, m := range overrides {
		given[m.key] = m.value
	}
	in.parameters = map[string]*value{}
	if declared := l.want(object, "Parameters", in.file.root.get("Parameters"), in); declared != nil {
		for _, m := range declared.members {
			if m.key == importStates {
				continue
			}
			v, overridden := given[m.key]
			switch initial := m.value.get("Value"); {
			case !l.spend(m.at, in, m.value.weight()):
			case initial == nil:
				l.fail(m.at, in, `parameter %s: want {"Value": ...}`, quote(m.key))
			case !overridden:
				v = l.resolveAll(initial, in)
			}
			in.parameters[m.key] = v
		}
	}
	return slices.DeleteFunc(overrides, func(m member) bool {
		_, declared := in.parameters[m.key]
		return declared
	})
}

func (l *linker) refuseOverrides(unused []member, in *scope) {
	known := in.names()
	for _, m := range unused {
		if !slices.Contains(gameOverrides, m.key) {
			l.fail(m.at, nil, "%s has no parameter %s%s", in.file.name, quote(m.key), l.hint(m.at, m.key, known))
		}
	}
}

// warnOfShadows points out a variant's parameter that looks as if it set its template's.
func (l *linker) warnOfShadows(template *scope) {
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
				l.warn(m.at, nil, "parameter %s does not set that of %s: name it in Modify", quote(m.key), template.file.name)
			}
		}
	}
}

// template follows variants to the file that holds a role's instructions.
func (l *linker) template(f *file) *scope {
	in := &scope{file: f}
	var overrides []member
	for {
		overrides = l.bind(in, overrides)
		l.warnOfShadows(in)
		if in.file.form != variant {
			l.refuseOverrides(overrides, in)
			return in
		}
		root := in.file.root
		for _, m := range root.members {
			if slices.Contains(interactionKeys, m.key) {
				l.warn(m.at, in, "the %s of a Variant is ignored: put it in the template", m.key)
			} else if m.key != "Version" && slices.Contains(roleKeys, m.key) {
				l.fail(m.at, in, "a Variant cannot set %s: make it a parameter of the template, and Modify that", m.key)
			} else {
				l.checkRootKey(m, in, "Type", "Parameters", "Reference", "Modify", "Version")
			}
		}
		reference := root.get("Reference")
		if reference == nil {
			l.fail(root.place, in, "a Variant needs a Reference")
			return nil
		}
		overrides = append(l.overrides(root, in), overrides...)
		next := l.open(reference, in)
		if next == nil {
			return nil
		}
		if next.file.form == component {
			l.fail(reference.place, in, "%s is a Component: a Variant refers to a role", next.file.name)
			return nil
		}
		in = next
	}
}

// follow returns what v stands for where a part of that class is wanted: v itself,
// or the content of the component that it refers to. A part that is not enabled is nil.
func (l *linker) follow(v *value, in *scope, class string) (*value, *scope) {
	for {
		if v = l.resolve(v, in); v == nil || !l.enabled(v, in) {
			return nil, nil
		}
		reference := v.get("Reference")
		if reference == nil {
			return v, in
		}
		l.warnOfOthers(v, in, "a reference", "Reference", "Modify", "Interfaces", "Enabled", "Nullable", exportStates)
		if l.isLeftOut(v, in) {
			return nil, nil
		}
		next := l.open(reference, in)
		if next == nil {
			return nil, nil
		}
		if f := next.file; f.class != class {
			l.fail(reference.place, in, "want a Component of Class %s, but %s is %s", class, f.name, f.describe())
			return nil, nil
		}
		l.checkInterface(v, in, next.file)
		l.refuseOverrides(l.bind(next, l.overrides(v, in)), next)
		l.bindStates(v, in, next)
		v, in = next.file.root.get("Content"), next
	}
}

// isLeftOut reports whether a reference names "$Null", or is Nullable and names nothing.
func (l *linker) isLeftOut(v *value, in *scope) bool {
	nullable, name := l.want(boolean, "Nullable", v.get("Nullable"), in), l.resolve(v.get("Reference"), in)
	if name == nil {
		return false
	}
	return name.text == "$Null" || nullable != nil && nullable.truth && (name.kind == null || name.kind == text && name.text == "")
}

func (l *linker) checkInterface(reference *value, in *scope, f *file) {
	accepted := l.texts("Interfaces", reference.get("Interfaces"), in)
	if offered := f.root.get("Interface"); len(accepted) > 0 && (offered == nil || !slices.Contains(accepted, offered.text)) {
		l.fail(reference.place, in, "the Interface of %s is not among the Interfaces %s", f.name, quote(strings.Join(accepted, ", ")))
	}
}

// imports returns the states that a component asks of its caller.
func (l *linker) imports(in *scope) []string {
	v := cmp.Or(in.file.root.get("Parameters").get(importStates), in.file.root.get(importStates))
	return l.texts(importStates, cmp.Or(v.get("Value"), v), in)
}

func (l *linker) bindStates(reference *value, caller, in *scope) {
	imported := l.imports(in)
	given := cmp.Or(reference.get("Modify").get(exportStates), reference.get(exportStates))
	exported := l.texts(exportStates, given, caller)
	if len(exported) != len(imported) {
		l.fail(cmp.Or(given, reference).place, caller, "%s has %d %s, but is given %d %s",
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
