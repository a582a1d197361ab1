package host

import (
	"context"

	"github.com/throughline-engine/throughline/persist/record"
)

// watch returns a walk that reports its progress, and stops when ctx ends.
func (p Progress) watch(ctx context.Context, stage string, walk record.Walk) record.Walk {
	return func(visit record.Visit) error {
		done := 0
		return walk(func(key string, value []byte) error {
			if done++; done%4096 == 1 {
				if err := ctx.Err(); err != nil {
					return err
				}
				p.report(stage, done-1)
			}
			return visit(key, value)
		})
	}
}

func (p Progress) report(stage string, done int) {
	if p != nil {
		p(stage, done)
	}
}
