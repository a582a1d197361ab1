package nodes

// Exec runs a function and succeeds. An error is not a mere failure: it fails
// the whole tree and is reported with the node's path.
func Exec(id string, run func(Context) error) Node {
	spec := &Spec{Kind: "exec", ID: id, Effect: true, Err: needFunc(run == nil), Source: Caller()}
	describe := func() Description { return Description{Title: "Run code", Code: CodeOf(run)} }
	return action{described{spec}, describe, func(f Frame) Status {
		if err := run(f); err != nil {
			f.Abort(err)
		}
		return Success
	}}
}
