package quest

import "github.com/throughline-engine/throughline/nodes"

// Counted says how far the objective has come, for an operator. The Invoker reaches it by type assertion.
func (c *Counter) Counted(f nodes.Frame) (count, target int64) { return c.count(f), c.target }

// Counted is as [Counter.Counted].
func (h Holding) Counted(f nodes.Frame) (count, target int64) { return h.count(f), h.target }

func (d *distinct) Counted(f nodes.Frame) (count, target int64) { return d.count(f), d.target }
