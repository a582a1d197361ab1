package nodes

import "errors"

// Exec runs a function and succeeds. An error is not a mere failure: it fails
// the whole tree and is reported with the node's path.
func Exec(id string, run func(Context) error) Node {
	return exec{id: id, run: run, source: Caller()}
}

type exec struct {
	id     string
	run    func(Context) error
	source Source
}

func (e exec) Spec() Spec {
	return Spec{Kind: "exec", ID: e.id, Effect: true, Err: needFunc(e.run == nil), Source: e.source}
}

func (e exec) Init(f Frame) Status {
	if err := e.run(f); err != nil {
		f.Abort(err)
	}
	return Success
}

func needFunc(missing bool) error {
	if missing {
		return errors.New("has a nil function")
	}
	return nil
}
