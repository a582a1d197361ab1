package saves

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
)

// formWait is how long a form waits for its job, so that a quick one is answered with its outcome.
const formWait = time.Second

// A job is work that may take longer than a request may.
type job struct {
	// Title is as in "Saving monday".
	Title string
	// Stage and Done are its progress. Stage is empty while it waits for its turn.
	Stage string
	Done  int
	// Ended is zero while it runs.
	Began, Ended time.Time
	outcome
	Err error
}

type outcome struct {
	Text string
	// Made names the save that the job has made, if any. Undoes says that loading it undoes the job.
	Made   string
	Undoes bool
}

func (j job) Elapsed() time.Duration { return time.Since(j.Began) }

// jobs runs one job at a time, and remembers the latest.
type jobs struct {
	// life ends with the host, and is all that can stop a job.
	life context.Context

	mu   sync.Mutex
	last *job
}

func (js *jobs) latest() *job {
	js.mu.Lock()
	defer js.mu.Unlock()
	if js.last == nil {
		return nil
	}
	return new(*js.last)
}

// run starts a job and answers the form that asked for it, unless another job is running.
func (js *jobs) run(title string, work func(context.Context, rpc.Progress) (outcome, error)) (web.Answer, error) {
	j := &job{Title: title, Began: time.Now()}
	if err := js.begin(j); err != nil {
		return web.Answer{}, err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		result, err := work(js.life, func(stage string, done int) {
			js.mu.Lock()
			defer js.mu.Unlock()
			j.Stage, j.Done = stage, done
		})
		js.mu.Lock()
		defer js.mu.Unlock()
		if j.Ended, j.Err = time.Now(), err; err == nil {
			j.outcome = result
		}
	}()
	select {
	case <-ended:
		return web.Answer{Text: j.Text}, j.Err
	case <-time.After(formWait):
		return web.Answer{Text: title + "…"}, nil
	}
}

func (js *jobs) begin(j *job) error {
	js.mu.Lock()
	defer js.mu.Unlock()
	if js.last != nil && js.last.Ended.IsZero() {
		return web.Refused(fmt.Errorf("%q has yet to finish: try again when it has", js.last.Title))
	}
	js.last = j
	return nil
}
