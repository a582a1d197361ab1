package patch

// An Outcome is what today's definitions make of a save.
type Outcome string

// The outcomes, which the host's reports describe and pass on.
const (
	Unchanged  Outcome = "unchanged"
	Migrated   Outcome = "migrated"
	Completing Outcome = "completing"
	Stuck      Outcome = "stuck"
)

// A Result is the outcome for the saves at one place. It is comparable, so it can key
// a count.
type Result struct {
	// Tree and Node are as saved.
	Tree, Node string
	Outcome    Outcome
	// Reason is why it is stuck.
	Reason string
	// Skipped says that what is stuck is a migration step, and that no save is set aside for it.
	Skipped bool
}
