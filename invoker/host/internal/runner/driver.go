package runner

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/partition"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
)

var clock backend.SystemClock

// A driver is a [partition.Driver] on goroutines. Whichever has an input calls Step itself, under
// the one lock, so that nothing is handed over on the way from an event to its commit.
type driver struct {
	client partition.Client
	tasks  sync.WaitGroup
	// bus is set while events are being read, and ready closes the first time.
	bus   atomic.Pointer[streams.Bus]
	ready chan struct{}
	// stopped closes when err is set.
	stopped chan struct{}
	err     error
	watch   watch

	mu        sync.Mutex
	partition *partition.Partition
	replies   map[*partition.Request]chan<- error
	alarm     *time.Timer
	wasReady  bool
}

func newDriver(p *partition.Partition) *driver {
	d := &driver{partition: p, ready: make(chan struct{}), stopped: make(chan struct{}), replies: map[*partition.Request]chan<- error{}}
	d.client = p.Client(d)
	d.alarm = time.AfterFunc(time.Hour, func() { d.step(partition.Wake{}) })
	d.alarm.Stop()
	return d
}

func (d *driver) Post(in partition.Input) { go d.step(in) }

func (d *driver) Call(ctx context.Context, r *partition.Request) error {
	reply := make(chan error, 1)
	d.mu.Lock()
	d.replies[r] = reply
	d.mu.Unlock()
	d.step(r)
	select {
	case err := <-reply:
		return err
	case <-ctx.Done():
		d.step(partition.Wake{})
		return <-reply
	}
}

func (d *driver) step(in partition.Input) {
	for _, task := range d.apply(in) {
		go d.run(task)
	}
}

// run goes on with one of the Tasks that follow from each, which saves starting a goroutine.
func (d *driver) run(task *partition.Task) {
	for {
		task.Run(d.client)
		next := d.apply(task)
		if d.tasks.Done(); len(next) == 0 {
			return
		}
		for _, other := range next[1:] {
			go d.run(other)
		}
		task = next[0]
	}
}

// apply calls Step and carries out its effects, but for the Tasks, which the caller must run.
func (d *driver) apply(in partition.Input) (tasks []*partition.Task) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := clock.Now()
	d.watch.beginStep(now.Uptime)
	effects := d.partition.Step(now, in)
	d.watch.endStep(d.partition)
	for _, effect := range effects {
		switch e := effect.(type) {
		case *partition.Task:
			d.tasks.Add(1)
			tasks = append(tasks, e)
		case partition.Reply:
			d.replies[e.Request] <- e.Err
			delete(d.replies, e.Request)
		case partition.Alarm:
			d.alarm.Reset(e.At - clock.Now().Uptime)
		case partition.Reading:
			bus, _ := e.Bus.(*streams.Bus)
			if d.bus.Store(bus); bus != nil && !d.wasReady {
				d.wasReady = true
				close(d.ready)
			}
		case partition.Stop:
			d.alarm.Stop()
			d.err = e.Err
			defer close(d.stopped) // after every Task of this Step has been counted
		}
	}
	return tasks
}
