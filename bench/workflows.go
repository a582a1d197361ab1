package main

import (
	"context"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/cschleiden/go-workflows/backend"
	"github.com/cschleiden/go-workflows/backend/sqlite"
	"github.com/cschleiden/go-workflows/client"
	"github.com/cschleiden/go-workflows/worker"
	"github.com/cschleiden/go-workflows/workflow"

	"github.com/throughline-engine/throughline/events"
)

// go-workflows polls every 200 ms by default, with two pollers. Each measure gives it one
// poller and the interval that did best there, of 1, 5 and 20 ms.
const (
	pollForRate    = 20 * time.Millisecond
	pollForLatency = time.Millisecond
)

// workflows is wolf_hunt on go-workflows with SQLite. It runs in this process and is
// called directly, so it pays for no network.
type workflows struct {
	client *client.Client
	paid   chan events.Owner
	seen   map[events.Owner]bool
	stop   func()
}

func (w *workflows) pay(_ context.Context, owner events.Owner) (bool, error) {
	w.paid <- owner
	return true, nil
}

func (w *workflows) hunt(ctx workflow.Context, owner events.Owner) error {
	signals := workflow.NewSignalChannel[events.Event](ctx, "event")
	await := func(name, field, want string, times int) {
		for times > 0 {
			if e, _ := signals.Receive(ctx); e.Name == name && e.Data.Get(field).Text() == want {
				times--
			}
		}
	}
	await("talk", "npc", "elder", 1)
	await("kill", "creature", "wolf", 10)
	await("talk", "npc", "elder", 1)
	_, err := workflow.ExecuteActivity[bool](ctx, workflow.DefaultActivityOptions, w.pay, owner).Get(ctx)
	return err
}

func startWorkflows(dir string, poll time.Duration) *workflows {
	store := sqlite.NewSqliteBackend(filepath.Join(dir, "workflows.db"),
		sqlite.WithBackendOptions(backend.WithLogger(slog.New(slog.DiscardHandler))))
	options := worker.DefaultOptions
	options.WorkflowPollingInterval, options.ActivityPollingInterval = poll, poll
	options.WorkflowPollers, options.ActivityPollers = 1, 1
	options.WorkflowExecutorCacheSize, options.WorkflowExecutorCacheTTL = 1<<16, waitLimit
	runner := worker.New(store, &options)

	w := &workflows{client: client.New(store), paid: make(chan events.Owner, 1<<16), seen: map[events.Owner]bool{}}
	check(runner.RegisterWorkflow(w.hunt))
	check(runner.RegisterActivity(w.pay))
	ctx, cancel := context.WithCancel(context.Background())
	check(runner.Start(ctx))
	w.stop = func() {
		cancel()
		check(runner.WaitForCompletion())
		check(store.Close())
		w.checkRewards(len(w.paid))
	}
	return w
}

func (w *workflows) send(owner events.Owner, e events.Event) {
	if ctx := context.Background(); e.Name == events.TreeStart {
		must(w.client.CreateWorkflowInstance(ctx, client.WorkflowInstanceOptions{InstanceID: string(owner)}, w.hunt, owner))
	} else {
		check(w.client.SignalWorkflow(ctx, string(owner), "event", e))
	}
}

// checkRewards waits for so many more rewards, each for a player not yet paid.
func (w *workflows) checkRewards(rewards int) {
	for range rewards {
		select {
		case owner := <-w.paid:
			if w.seen[owner] {
				panic("go-workflows paid twice: " + owner)
			}
			w.seen[owner] = true
		case <-time.After(time.Minute):
			panic("gave up waiting for go-workflows")
		}
	}
}
