package world

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/invoker/internal/state"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// A QueryError is a question that could not be answered, as opposed to a world
// that could not be read. It marshals to the protocol's error object.
type QueryError struct {
	// Code is "bad_owner", "unknown_query", "bad_arguments" or "failed".
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *QueryError) Error() string { return e.Message }

// CheckOwner refuses a malformed name with a [QueryError].
func CheckOwner(name events.Owner) error {
	if err := name.Validate(); err != nil {
		return &QueryError{Code: "bad_owner", Message: err.Error()}
	}
	return nil
}

func (w *World) Query(name events.Owner, what string) ([]byte, error) {
	return w.QueryWith(name, what, "")
}

func (w *World) QueryWith(name events.Owner, what string, args events.Body) ([]byte, error) {
	if err := CheckOwner(name); err != nil {
		return nil, err
	}
	ask := w.Env.Catalog.Queries[what]
	if ask == nil {
		known := strings.Join(slices.Sorted(maps.Keys(w.Env.Catalog.Queries)), ", ")
		return nil, &QueryError{Code: "unknown_query", Message: fmt.Sprintf("unknown query %.64q: want one of %s", what, known)}
	}
	var refusal error
	text, err := w.Ask(name, func(s nodes.Scope) (answer any, _ error) {
		answer, refusal = ask(s, args)
		return answer, refusal
	})
	if errors.Is(refusal, nodes.ErrBadArguments) {
		return nil, &QueryError{Code: "bad_arguments", Message: fmt.Sprintf("query %s: %v", what, refusal)}
	}
	return text, err
}

// Ask is Query for a function that need not be registered.
func (w *World) Ask(name events.Owner, ask func(nodes.Scope) (any, error)) ([]byte, error) {
	o, err := w.scheduler.peek(name, transient)
	if err != nil {
		return nil, err
	}
	defer w.lookAhead(w.glanceAt)()
	text, err := w.Runner.Query(o, ask)
	if err != nil {
		return nil, &QueryError{Code: "failed", Message: err.Error()}
	}
	return text, nil
}

// Glance has the queries and views in read answer as of a later time, to which the world does not
// move. So no timer fires, and an event from before that time may yet prove them wrong.
func (w *World) Glance(at time.Time, read func(*World) error) error {
	w.glanceAt = at
	defer func() { w.glanceAt = time.Time{} }()
	return read(w)
}

// lookAhead sets the clock to a time, if that is later. Nothing may be loaded or changed until it is set back.
func (w *World) lookAhead(to time.Time) (setBack func()) {
	clock := w.Clock
	if to.After(w.Now()) {
		w.Clock += int64(to.Sub(w.Now()))
	}
	return func() { w.Clock = clock }
}

// FireDue runs an owner's due timers ahead of the sweep, which may have many others to reach first.
func (w *World) FireDue(name events.Owner) error {
	if err := CheckOwner(name); err != nil {
		return err
	}
	o, err := w.scheduler.peek(name, transient)
	if err != nil {
		return err
	}
	if w.timers.recheck(o); o.Due != 0 && o.Due <= w.Clock {
		_, err = w.scheduler.wake(name)
	}
	return err
}

func (w *World) State(name events.Owner) (exec.State, error) {
	if err := CheckOwner(name); err != nil {
		return exec.State{}, err
	}
	o, err := w.scheduler.peek(name, transient)
	if err != nil {
		return exec.State{}, err
	}
	return w.Runner.State(o), nil
}

// View describes an owner for a tool, and changes nothing.
func (w *World) View(name events.Owner) (exec.View, error) { return lookAt(w, name, w.Runner.View) }

// Inspect describes an owner for an operator, and changes nothing.
func (w *World) Inspect(name events.Owner) (exec.Inspection, error) {
	return lookAt(w, name, w.Runner.Inspect)
}

func lookAt[T any](w *World, name events.Owner, read func(*state.Owner) (T, error)) (description T, _ error) {
	if err := CheckOwner(name); err != nil {
		return description, err
	}
	o, err := w.scheduler.peek(name, transient)
	if err != nil {
		return description, err
	}
	defer w.lookAhead(w.glanceAt)()
	if description, err = read(o); err != nil {
		return description, &QueryError{Code: "failed", Message: err.Error()}
	}
	return description, nil
}

// Erase is finished when it returns, unless the world is partitioned. There it waits until every
// message that was caused before it has arrived, so none is left to bring the owner back.
func (w *World) Erase(name events.Owner) error {
	if err := CheckOwner(name); err != nil {
		return err
	}
	if w.messages.partitioned() && (w.settler.reporting || w.Waits(name)) {
		w.held.add(name, input{Kind: eraseInput, at: w.Clock + 1})
		return nil
	}
	if err := w.scheduler.deliverRestored(); err != nil {
		return err
	}
	return w.erase(name)
}

// Erasing reports whether an owner's erasure has yet to finish.
func (w *World) Erasing(name events.Owner) bool {
	waiting := w.held.owners[name]
	return waiting != nil && waiting.erasures > 0
}

func (w *World) erase(name events.Owner) error {
	o, err := w.loader.load(name, transient)
	if err != nil {
		return err
	}
	w.Runner.Erase(o)
	for _, aside := range o.Aside() {
		o.Relisten(w.Env.Keys, &aside, nil)
		w.Env.Keys.Delete(record.AsideKey(name, aside.Name))
	}
	w.presence.unlistPlayer(o)
	w.Index.erase(o)
	if len(w.Env.Shared.Pauses) > 0 {
		w.Env.Keys.Delete(state.PausedKey(name))
	}

	prefixes := []string{record.PartKey(name, "")}
	if o.IsSplit() {
		prefixes = append(prefixes, record.OwnerKey(name)+"\x00")
	}
	for _, prefix := range prefixes {
		err = w.Env.Keys.Each(prefix, func(key string, _ []byte) error {
			w.Env.Keys.Delete(key)
			return nil
		})
		if err != nil {
			return err
		}
	}
	w.Env.Keys.Delete(record.ResidentKey(name))
	w.Env.Keys.Delete(record.OwnerKey(name))
	w.owners.forget(o)
	w.residents.dropEvicted()

	// An answer to its last messages would bring it back.
	w.messages.erased = name
	defer func() { w.messages.erased = "" }()
	return w.scheduler.deliverMessages()
}

// An export is one owner as JSON.
type export struct {
	Format int          `json:"format"`
	Owner  events.Owner `json:"owner"`
	// At is the calendar time of the export, and Clock the same instant on the clock
	// that the times below are on.
	At    time.Time               `json:"at"`
	Clock int64                   `json:"clock"`
	State record.Owner            `json:"state"`
	Parts map[string]events.Value `json:"parts,omitempty"`
	// Shapes are those of its trees, so that other definitions can patch them.
	Shapes []record.Shape `json:"shapes,omitempty"`
	// Migrated are the versions that its variables have been migrated to.
	Migrated []record.TreeVersion `json:"migrated,omitempty"`
}

// Export refuses an owner that has inputs held, since an export has no place for them.
func (w *World) Export(name events.Owner) ([]byte, error) {
	if err := CheckOwner(name); err != nil {
		return nil, err
	}
	if err := w.scheduler.deliverRestored(); err != nil {
		return nil, err
	}
	if w.Waits(name) {
		const why = "%s waits for messages from other partitions, and an export would lack what it has yet to take: try again when all are playing"
		return nil, &QueryError{Code: "unavailable", Message: fmt.Sprintf(why, name)}
	}
	o, err := w.scheduler.peek(name, transient)
	if err != nil {
		return nil, err
	}
	x := export{Format: record.FormatVersion, Owner: name, At: w.Now(), Clock: w.Clock, Parts: map[string]events.Value{}}
	o.Save(&x.State)
	x.State.Vars = state.WithoutCache(x.State.Vars)
	x.State.Presence = w.presence.portable(o)
	x.Migrated = o.Migrated.List()
	for i := range x.State.Trees {
		x.State.Trees[i] = w.Runner.PortableRun(o, x.State.Trees[i])
		was, err := w.Env.Patcher.ShapeOf(&x.State.Trees[i])
		if err != nil {
			return nil, err
		}
		if was != nil {
			x.Shapes = append(x.Shapes, was.Shape)
		}
	}
	o.Resident().SaveParts(w.Env.Keys, false)
	prefix := record.PartKey(name, "")
	err = w.Env.Keys.Each(prefix, func(key string, data []byte) (err error) {
		x.Parts[key[len(prefix):]], err = record.DecodePart(data)
		return err
	})
	if err != nil {
		return nil, err
	}
	return json.MarshalIndent(x, "", "  ")
}

// BadExport is the refusal of an import.
func BadExport(err error) error {
	return &QueryError{Code: "bad_export", Message: "import: " + err.Error()}
}

// readExport makes every check of an export, before the import changes anything.
func (w *World) readExport(file []byte, as events.Owner) (*export, error) {
	text, err := record.ReadJSON("export", file)
	if err != nil {
		return nil, BadExport(err)
	}
	x, err := parseExport(w.Env.Catalog, w.messages.Partition, text, as)
	if err != nil {
		return nil, BadExport(err)
	}
	patched, err := w.Env.Patcher.Preview(x.Owner, &x.State, x.Shapes, x.Migrated)
	if err != nil {
		return nil, BadExport(err)
	}
	if err = checkTypes(w.Env.Catalog, patched, text); err == nil {
		return x, nil
	}
	if bytes.Contains(text, []byte("\n")) { // otherwise its sender may have the lines
		err = errors.New(record.NameLines(err.Error(), text))
	}
	return nil, BadExport(err)
}

func (w *World) Import(exported []byte, as events.Owner) (events.Owner, error) {
	x, err := w.readExport(exported, as)
	if err != nil {
		return "", err
	}
	o, err := w.scheduler.peek(x.Owner, transient)
	if err != nil {
		return "", err
	}
	if vars, finished := o.All(); len(state.WithoutCache(vars))+len(o.Trees)+len(finished)+len(o.Aside()) > 0 || o.Pinned() || w.Waits(x.Owner) {
		return "", &QueryError{Code: "exists", Message: fmt.Sprintf("import: %s exists: erase it first, or give another name", x.Owner)}
	}
	if err := w.erase(x.Owner); err != nil {
		return "", err
	}
	for i, s := range x.Shapes {
		known, err := w.Env.Patcher.ShapeOf(&record.Tree{Name: s.Tree, Fingerprint: s.Fingerprint})
		if err != nil {
			return "", err
		}
		if known == nil {
			w.Env.Keys.Set(record.ShapeKey(s.Tree, s.Fingerprint), record.EncodeShape(&x.Shapes[i]))
		}
	}
	for part, v := range x.Parts {
		w.Env.Keys.Set(record.PartKey(x.Owner, part), record.EncodePart(v))
		w.Env.Keys.Set(record.ResidentKey(x.Owner), nil)
	}
	x.State.Vars = state.WithoutCache(x.State.Vars) // it would not show what has been edited
	x.State.Shift(w.Clock - x.Clock)
	w.presence.adopt(&x.State.Presence)
	w.shared.adopt(x.Owner, &x.State)
	x.State.Broadcast, x.State.Due, x.State.Aside = w.Broadcasts, 0, 0
	x.State.Migrated = w.Env.Patcher.ImportVersions(x.Migrated).SavedID()
	w.Env.Keys.Set(record.OwnerKey(x.Owner), record.EncodeOwner(&x.State))

	if o, err = w.loader.load(x.Owner, keepLoaded); err != nil {
		return "", err
	}
	w.owners.MarkDirty(o)
	w.Index.addLoaded(o)
	w.presence.listPlayer(o)
	w.timers.Index(o)
	for _, in := range o.Trees {
		w.Env.Patcher.NoteShape(in.Tree)
		o.Relisten(w.Env.Keys, &record.Tree{}, in)
	}
	w.owners.measure(o)
	_, err = w.scheduler.wake(x.Owner)
	return x.Owner, err
}

// parseExport trusts nothing, since people edit exports.
func parseExport(c *catalog.Catalog, partition record.Partition, exported []byte, as events.Owner) (*export, error) {
	var x export
	decoder := json.NewDecoder(bytes.NewReader(exported))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&x)
	switch {
	case x.Format > record.FormatVersion:
		return nil, fmt.Errorf("it has format %d, and this release reads up to %d", x.Format, record.FormatVersion)
	case err != nil:
		return nil, err
	case x.Format < 1:
		return nil, errors.New("it is not one exported owner")
	}
	if x.Owner = cmp.Or(as, x.Owner); !partition.Holds(x.Owner) {
		// The host routed the export by the name that it read, so this must be another.
		return nil, errors.New("it names more than one owner")
	}
	errs := []error{x.Owner.Validate(), checkVars(x.State.Vars), checkTimes(x.Clock, abs(x.State.Presence.Since), x.State.Presence.Played)}
	errs = append(errs, checkPresence(x.State.Presence))
	// A blackboard may have such a variable, because the game chooses the names of params.
	if slices.ContainsFunc(x.State.Vars, func(v record.Var) bool { return v.Name == "" }) {
		errs = append(errs, errors.New("one of the owner's variables has no name"))
	}
	slices.SortFunc(x.State.Finished, func(a, b record.Finished) int { return cmp.Compare(a.Tree, b.Tree) })
	for i, f := range x.State.Finished {
		if i > 0 && f.Tree == x.State.Finished[i-1].Tree {
			errs = append(errs, fmt.Errorf("the result of tree %.64q is there twice", f.Tree))
		}
	}
	for _, s := range x.Shapes {
		_, err := catalog.NewShape(s)
		errs = append(errs, err, events.ValidateName(s.Tree))
	}
	for part := range x.Parts {
		if len(part) > events.MaxNameBytes || x.Parts[part].IsNil() {
			errs = append(errs, fmt.Errorf("part %.64q is null, or has too long a name", part))
		}
	}
	seen := map[string]bool{}
	for i := range x.State.Trees {
		t := &x.State.Trees[i]
		if err := checkImported(c, t); err != nil || seen[t.Name] {
			errs = append(errs, fmt.Errorf("tree %.64q: %w", t.Name, cmp.Or(err, errors.New("is there twice"))))
		}
		seen[t.Name] = true
	}
	return &x, errors.Join(errs...)
}

func checkImported(c *catalog.Catalog, saved *record.Tree) error {
	if len(saved.Nodes) < 2 || saved.Nodes[0].ID != "" || saved.Leaf < 0 || saved.Leaf >= len(saved.Nodes) {
		return errors.New("wants the root, whose id is empty, and the nodes that it waits at")
	}
	errs := []error{events.ValidateName(saved.Name), checkVars(saved.Rewards), checkTimes(abs(saved.Since))}
	for _, n := range saved.Nodes {
		errs = append(errs, checkVars(n.Board), n.State.Validate(), checkTimes(n.Timer.Due, n.Timer.Every, abs(n.Timer.Since), abs(n.Age)))
	}
	for _, e := range saved.Kept {
		errs = append(errs, events.ValidateName(e.Name), e.Data.Validate(), checkTimes(abs(e.At)))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return patch.CheckSaved(c, saved)
}

func checkPresence(p record.Presence) error {
	if p.Server == "" {
		return nil
	}
	if !p.Online {
		return errors.New("the presence names a server, but is not online")
	}
	return events.ValidateName(p.Server)
}

// checkVars sorts variables, and refuses those that could not have been stored.
func checkVars(vs []record.Var) error {
	slices.SortFunc(vs, func(a, b record.Var) int { return cmp.Compare(a.Name, b.Name) })
	for i, v := range vs {
		if err := v.Value.Validate(); err != nil {
			return fmt.Errorf("variable %.64q: %w", v.Name, err)
		}
		if v.Value.IsNil() || i > 0 && v.Name == vs[i-1].Name {
			return fmt.Errorf("variable %.64q is null, or is there twice", v.Name)
		}
	}
	return nil
}

// abs is for a time in the past, which an earlier import may have put before the clock's start.
func abs(t int64) int64 { return max(t, -t) }

func checkTimes(times ...int64) error {
	for _, t := range times {
		if t < 0 || t > state.LastClock {
			return fmt.Errorf("the time %d is out of range", t)
		}
	}
	return nil
}
