package nodes

// Condition succeeds if test is true, and fails if not.
func Condition(id string, test func(Context) bool) Node {
	return condition{id: id, test: test, source: Caller()}
}

// Fail fails at once.
func Fail(id string) Node { return Condition(id, func(Context) bool { return false }) }

type condition struct {
	id     string
	test   func(Context) bool
	source Source
}

func (c condition) Spec() Spec {
	return Spec{Kind: "condition", ID: c.id, Err: needFunc(c.test == nil), Source: c.source}
}

func (c condition) Init(f Frame) Status { return either(c.test(f), Success, Failure) }

func either(condition bool, then, otherwise Status) Status {
	if condition {
		return then
	}
	return otherwise
}
