package saves

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// A cluster names and keeps its automatic saves as a single process does.
const keptAutosaves = 5

var autosaveName = regexp.MustCompile(`^before-load-\d{8}-\d{6}-\d{3}$`)

// keepFormer saves the world that a restore is about to replace. The save has no name if that
// world never committed anything.
func (r Restore) keepFormer(ctx context.Context, c *eventlog.Cluster, bus backend.Bus, was eventlog.Generation) (none persist.Save, _ error) {
	r.Progress.Report("copying the former world", 0)
	stores := make([]backend.Store, was.Partitions)
	for i := range stores {
		store, err := persist.Open(filepath.Join(r.Data, "former", strconv.Itoa(i)), persist.Options{})
		if err != nil {
			return none, err
		}
		defer func() { _ = store.Close() }() // It is only a temporary copy.
		stores[i] = store
	}
	former, err := c.Recover(ctx, bus, was, stores)
	if err != nil || len(former.Parts) == 0 {
		return none, err
	}
	whole, err := putMerged(former.Parts, func(world record.Walk) (eventlog.Object, error) {
		return c.Objects.Put(ctx, r.Progress.Watch(ctx, "saving the former world", persist.Checked(record.Named(c.World, world))))
	})
	if err != nil {
		return none, err
	}
	name := "before-load-" + strings.Replace(time.Now().UTC().Format("20060102-150405.000"), ".", "-", 1)
	save, err := c.NameSave(ctx, name, whole)
	if err != nil {
		return none, err
	}
	if former.Earliest != former.Latest {
		r.warn(fmt.Sprintf("the partitions had stopped at events %d to %d, so in %s only some owners have had the events between", former.Earliest, former.Latest, name))
	}
	if former.CutShort > 0 {
		r.warn(fmt.Sprintf("in %s, some owners miss the broadcasts that were under way: %d", name, former.CutShort))
	}
	if former.Unpublished > 0 {
		r.warn(fmt.Sprintf("%s counts as sent some commands that the game never got: %d", name, former.Unpublished))
	}
	return save.Describe(), nil
}

// putMerged stores the whole world of which parts are the partitions.
func putMerged(parts []record.Walk, put func(record.Walk) (eventlog.Object, error)) (eventlog.Object, error) {
	if len(parts) == 1 {
		return put(parts[0])
	}
	whole, err := put(record.Merge(parts))
	if errors.Is(err, record.ErrClocksDiffer) { // This is rare, and aligning reads every part once more.
		if parts, err = record.Align(parts); err == nil {
			whole, err = put(record.Merge(parts))
		}
	}
	return whole, err
}

// pruneAutosaves deletes the oldest automatic saves, but for those that are named.
func pruneAutosaves(ctx context.Context, c *eventlog.Cluster, keep ...string) error {
	saves, err := c.Saves(ctx)
	saves = slices.DeleteFunc(saves, func(s persist.Save) bool { return !autosaveName.MatchString(s.Name) })
	for _, old := range saves[:max(len(saves)-keptAutosaves, 0)] {
		if !slices.Contains(keep, old.Name) {
			err = errors.Join(err, c.DeleteSave(ctx, old.Name))
		}
	}
	return err
}
