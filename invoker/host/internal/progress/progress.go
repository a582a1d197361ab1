package progress

import (
	"context"

	"github.com/throughline-engine/throughline/persist/record"
)

// A Func is told the stage of some work, and how many keys or owners that stage has passed.
// It may be nil.
type Func func(stage string, done int)

// Report calls f, unless it is nil.
func (f Func) Report(stage string, done int) {
	if f != nil {
		f(stage, done)
	}
}

// Watch returns a walk that reports its progress, and stops when ctx ends.
func (f Func) Watch(ctx context.Context, stage string, walk record.Walk) record.Walk {
	return func(visit record.Visit) error {
		done := 0
		return walk(func(key string, value []byte) error {
			if done++; done%4096 == 1 {
				if err := ctx.Err(); err != nil {
					return err
				}
				f.Report(stage, done-1)
			}
			return visit(key, value)
		})
	}
}
