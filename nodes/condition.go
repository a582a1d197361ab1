package nodes

// Condition succeeds if test is true, and fails if not.
func Condition(id string, test func(Context) bool) Node {
	spec := &Spec{Kind: "condition", ID: id, Err: needFunc(test == nil), Source: Caller()}
	return action{described{spec}, func(f Frame) Status { return either(test(f), Success, Failure) }}
}

// Fail fails at once.
func Fail(id string) Node { return Condition(id, func(Context) bool { return false }) }
