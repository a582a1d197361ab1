package nodes

// Finally ends as its child does, and calls cleanUp once however it ends: with
// Success, Failure or Interrupted. A fault in the tree counts as one of the last
// two. cleanUp may send commands and set variables.
func Finally(id string, child Node, cleanUp func(c Context, why Status)) Node {
	return finally{id: id, child: child, cleanUp: cleanUp, source: Caller()}
}

type finally struct {
	relay
	id      string
	child   Node
	cleanUp func(Context, Status)
	source  Source
}

func (n finally) Spec() Spec {
	return Spec{Kind: "finally", ID: n.id, Children: []Node{n.child}, Effect: true, Wraps: true, Err: needFunc(n.cleanUp == nil), Source: n.source}
}

func (finally) Init(f Frame) Status { return f.Start(0) }

func (n finally) Exit(f Frame, why Status) { n.cleanUp(f, why) }
