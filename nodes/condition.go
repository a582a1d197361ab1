package nodes

// Condition succeeds if test is true, and fails if not.
func Condition(id string, test func(Context) bool) Node {
	spec := &Spec{Kind: "condition", ID: id, Err: needFunc(test == nil), Source: Caller()}
	describe := func() Description { return Description{Title: "Check that " + Plain(test), Code: CodeOf(test)} }
	return action{described{spec}, describe, func(f Frame) Status { return either(test(f), Success, Failure) }}
}

// Fail fails at once.
func Fail(id string) Node {
	spec := &Spec{Kind: "condition", ID: id, Source: Caller()}
	describe := func() Description { return Description{Title: "Fail"} }
	return action{described{spec}, describe, func(Frame) Status { return Failure }}
}
