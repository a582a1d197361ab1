package nodes

// Finally ends as its child does, and calls cleanUp once however it ends: with
// Success, Failure or Interrupted. A fault in the tree counts as one of the last
// two. cleanUp may send commands and set variables.
func Finally(id string, child Node, cleanUp func(c Context, why Status)) Node {
	spec := &Spec{Kind: "finally", ID: id, Children: []Node{child}, Effect: true, Wraps: true, Err: needFunc(cleanUp == nil), Source: Caller()}
	return finally{wrap(spec), cleanUp}
}

type finally struct {
	wrapper
	cleanUp func(Context, Status)
}

func (n finally) Exit(f Frame, why Status) { n.cleanUp(f, why) }
