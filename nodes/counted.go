package nodes

// These methods say how far a node has counted, for an operator. The Invoker reaches them by type assertion.

func (a *await) Counted(f Frame) (count, target int64) { return f.State().Int(), a.times }

func (l loop) Counted(f Frame) (count, target int64) { return f.State().Int(), l.times }
