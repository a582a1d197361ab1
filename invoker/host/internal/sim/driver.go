package sim

import (
	"context"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/partition"
)

// A driver is a [partition.Driver] on the scheduler's threads.
type driver struct {
	process   *process
	partition *partition.Partition
	client    partition.Client
	replies   map[*partition.Request]*reply
	// alarm is the uptime of the next Wake, or never.
	alarm time.Duration
	// tasks counts those that are running.
	tasks int
	// stop is nil until the partition has ended.
	stop *partition.Stop
}

type reply struct {
	given bool
	err   error
}

func newDriver(p *process, cfg partition.Config) (_ *driver, err error) {
	d := &driver{process: p, replies: map[*partition.Request]*reply{}}
	if d.partition, err = partition.New(cfg, p.Now()); err != nil {
		return nil, err
	}
	d.client = d.partition.Client(d)
	return d, nil
}

// run wakes the partition at each alarm. It returns once that has stopped, and so have its Tasks.
func (d *driver) run() error {
	for d.stop == nil {
		alarm, now := d.alarm, d.process.Now().Uptime
		if alarm > now {
			d.process.wait(alarm-now, func() bool { return d.alarm != alarm || d.stop != nil })
			continue
		}
		d.alarm = never
		d.step(partition.Wake{})
	}
	d.process.await(func() bool { return d.tasks == 0 })
	return d.stop.Err
}

func (d *driver) Post(in partition.Input) {
	d.process.spawn(d.process, "post", func() {
		d.process.sleep(d.process.upTo(time.Millisecond))
		d.step(in)
	})
}

func (d *driver) Call(ctx context.Context, r *partition.Request) error {
	var answer reply
	d.replies[r] = &answer
	d.step(r)
	d.process.await(func() bool { return answer.given || ctx.Err() != nil })
	if !answer.given {
		d.step(partition.Wake{})
		d.process.await(func() bool { return answer.given })
	}
	return answer.err
}

func (d *driver) step(in partition.Input) {
	for _, effect := range d.partition.Step(d.process.Now(), in) {
		switch e := effect.(type) {
		case *partition.Task:
			d.tasks++
			d.process.spawn(d.process, e.Name, func() {
				e.Run(d.client)
				d.step(e)
				d.tasks--
			})
		case partition.Reply:
			*d.replies[e.Request] = reply{given: true, err: e.Err}
			delete(d.replies, e.Request)
		case partition.Alarm:
			d.alarm = e.At
		case partition.Stop:
			d.stop = &e
		}
	}
}
