package rolefile

import "slices"

const interactionKey = "InteractionInstruction"

// interactionKeys are the keys at the root of a role that a faulty interaction takes with it.
var interactionKeys = []string{interactionKey, "InteractionRange"}

// dropsInteraction reports whether a role loads only without its interaction, and then warns of the faults in
// that. Interactions lean on the game's own files and types more than the rest of a role does, and a game may
// run them itself, so they must not keep a server from starting.
func (l *loader) dropsInteraction(f *file) bool {
	total := l.total
	in := l.rehearse(f).links.template(f)
	if l.total = total; in == nil || !slices.ContainsFunc(interactionKeys, func(key string) bool { return in.file.root.get(key) != nil }) {
		return false
	}
	whole, rest := l.rehearse(f), l.rehearse(f)
	if _, ok := whole.role(f); ok {
		l.total = total
		return false
	}
	total, rest.withoutInteraction = l.total, true
	if _, ok := rest.role(f); !ok {
		return false
	}
	l.total = total
	for _, p := range whole.errors {
		p.Cause += ", so the " + interactionKey + " is left out"
		l.found.repeatAsWarning(p)
	}
	return true
}

// rehearse begins an expansion whose problems are not reported.
func (l *loader) rehearse(f *file) *expansion {
	x := l.expand(f.name, &problems{hints: l.found.hints})
	x.links.absent = map[string]bool{}
	return x
}
