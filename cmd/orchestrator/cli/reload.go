package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

type reloadCommand struct {
	Output jsonFlag    `embed:""`
	Remote remoteFlags `embed:""`
}

func (c *reloadCommand) Run(ctx context.Context, con console) error {
	answer, err := runAdmin(ctx, con, c.Remote, admin.Reload, struct{}{})
	switch {
	case refusedContent(err):
		for line := range strings.SplitSeq(err.Error(), "\n") {
			con.note("%s", line)
		}
		return errors.New("reload content: refused, so the running content stays")
	case err != nil:
		// An error is shown on one line, so each process's name is joined to its failure.
		return errors.New("reload content: " + strings.ReplaceAll(err.Error(), ":\n", ": "))
	case c.Output.JSON:
		return con.json(answer)
	}
	for _, warning := range answer.Warnings {
		con.warn(warning)
	}
	if !answer.Changed {
		return con.printf("content %s is in play already", answer.Content)
	}
	return con.printf("reloaded: content %s is in play", answer.Content)
}

// refusedContent reports whether a reload failed because of the files, and so would fail again.
func refusedContent(err error) bool {
	failure, coded := errors.AsType[*invoker.QueryError](err)
	return coded && failure.Code == "refused"
}

// contentRows returns what status shows of the content.
func contentRows(status admin.Status) (rows [][]string) {
	if status.Content != "" {
		rows = append(rows, []string{"content " + status.Content})
	} else {
		digests := map[string]bool{}
		for i, p := range status.Partitions {
			if p.Content != "" {
				digests[p.Content] = true
				rows = append(rows, []string{fmt.Sprintf("partition %d plays content %s", i, p.Content)})
			}
		}
		if len(digests) > 1 {
			rows = append(rows, []string{"the partitions play different content: run reload, unless a deploy is under way"})
		}
	}
	if status.ReloadError != "" {
		rows = append(rows, []string{"the last reload failed:"})
		for line := range strings.SplitSeq(status.ReloadError, "\n") {
			rows = append(rows, []string{"  " + line})
		}
	}
	return rows
}

// pollInterval is how often serve --watch looks at the folders. Polling works on every kind of disk,
// mount and editor, which notifications do not.
const pollInterval = 150 * time.Millisecond

// These count polls.
const (
	// settlePolls is how long the files must stay the same before they are loaded.
	settlePolls = 1
	// lossPolls is that for a file that is gone or empty, as it is in the middle of many a save.
	lossPolls = 4
	// retryPolls is the wait after a reload has failed through no fault of the files.
	retryPolls = 30
)

// A watcher decides when changed files are to be loaded.
type watcher struct {
	// loaded is the listing that the last reload was for, and seen is that of the last poll.
	loaded, seen listing
	// wait counts down the polls until a reload, and is zero if none is wanted.
	wait int
}

func newWatcher(now listing) *watcher { return &watcher{loaded: now, seen: now} }

// poll takes the present listing, and reports whether to reload.
func (w *watcher) poll(now listing) bool {
	switch {
	case !now.equal(w.seen):
		if w.seen, w.wait = now, settlePolls; now.lost(w.loaded) {
			w.wait = lossPolls
		}
		return false
	case w.wait != 1:
		w.wait = max(w.wait-1, 0)
		return false
	}
	w.loaded, w.wait = now, 0
	return true
}

// run reloads after each change until ctx ends. The host reports what comes of it.
func (w *watcher) run(ctx context.Context, folders []string, reload func() error) {
	for {
		// A ticker would catch up after a slow reload with two polls at once, between which nothing could change.
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}
		if !w.poll(listContent(folders)) {
			continue
		}
		if err := reload(); err != nil && !refusedContent(err) {
			w.wait = retryPolls
		}
	}
}
