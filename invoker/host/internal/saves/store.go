package saves

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog/natslog"
	"github.com/throughline-engine/throughline/invoker/host/internal/route"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/invoker/host/internal/runner"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// A Store makes and keeps a world's named saves. It is a [Folder] or a [Cluster].
type Store interface {
	// Save writes a consistent snapshot of the world under a name, while play goes on.
	Save(ctx context.Context, name string, p rpc.Progress) (persist.Save, error)
	// Load replaces the world with a save, and returns the automatic save of what it replaced.
	Load(ctx context.Context, name string, p rpc.Progress) (replaced persist.Save, _ error)
	List(ctx context.Context) ([]persist.Save, error)
	// Read calls read with the file of a save, which is not replaced or deleted meanwhile.
	Read(ctx context.Context, name string, read func(*os.File) error) error
	Delete(ctx context.Context, name string) error
}

// A Folder keeps saves beside the store of a world that runs in one process.
type Folder struct {
	Runner *runner.Runner
	World  events.World
	// KeepDefinitions calls use with those in play, which stay so until it returns.
	KeepDefinitions func(ctx context.Context, use func([]nodes.Definition) error) error
}

func (f Folder) Save(ctx context.Context, name string, p rpc.Progress) (save persist.Save, err error) {
	err = f.Runner.Exclusive(ctx, func(ctx context.Context) error {
		if err := f.Runner.CatchUpClock(ctx); err != nil {
			return err
		}
		save, err = f.Runner.Store().Save(name, func(visit record.Visit) error {
			if err := f.walk(ctx, p)(visit); err != nil {
				return err
			}
			return f.Runner.Sync(ctx) // A save must hold nothing that was not committed.
		})
		return err
	})
	return save, err
}

func (f Folder) walk(ctx context.Context, p rpc.Progress) record.Walk {
	return p.Watch(ctx, "saving", record.Named(f.World, f.Runner.Store().Walk))
}

func (f Folder) List(context.Context) ([]persist.Save, error) { return f.Runner.Store().Saves() }

func (f Folder) Read(_ context.Context, name string, read func(*os.File) error) error {
	return f.Runner.Store().ReadSave(name, read)
}

func (f Folder) Delete(_ context.Context, name string) error {
	return f.Runner.Store().DeleteSave(name)
}

// Load reads and checks the whole save beside play, which pauses only to save the former world.
func (f Folder) Load(ctx context.Context, name string, p rpc.Progress) (replaced persist.Save, err error) {
	err = f.KeepDefinitions(ctx, func(definitions []nodes.Definition) error {
		replaced, err = f.load(ctx, name, definitions, p)
		return err
	})
	return replaced, err
}

func (f Folder) load(ctx context.Context, name string, definitions []nodes.Definition, p rpc.Progress) (replaced persist.Save, err error) {
	store := f.Runner.Store()
	err = f.Runner.Exclusive(ctx, func(ctx context.Context) error {
		var draft *persist.Draft
		err := store.ReadSave(name, func(file *os.File) (err error) {
			saved := func(visit record.Visit) error { return record.ReadArchiveKeys(file, visit) }
			if draft, err = store.Draft(name, p.Watch(ctx, "reading", compatible(definitions, saved))); err != nil {
				return fmt.Errorf("load %s: %w", name, err)
			}
			return nil
		})
		if err != nil {
			return err
		}
		swapped := false
		saveOld := func() (err error) {
			replaced, err = store.AutosaveBefore(draft, f.walk(ctx, p))
			return err
		}
		swap := func() error {
			err := store.Replace(draft)
			swapped = err == nil
			return err
		}
		if err = f.Runner.Load(ctx, saveOld, swap); !swapped {
			draft.Discard()
		}
		return err
	})
	return replaced, err
}

// compatible returns a walk that fails at its end if an Invoker would refuse the world because of
// the revisions that have run in it. After the load it would be too late to keep the former world.
func compatible(definitions []nodes.Definition, saved record.Walk) record.Walk {
	return func(visit record.Visit) error {
		var revisions bytes.Buffer
		archive := record.NewArchiveWriter(&revisions)
		err := saved(func(key string, value []byte) error {
			switch key[:min(len(key), 1)] {
			case record.RevisionPrefix, record.FormerPrefix, record.ShapePrefix:
				if err := archive.Add(key, value); err != nil {
					return err
				}
			}
			return visit(key, value)
		})
		if err = cmp.Or(err, archive.Close()); err != nil {
			return err
		}
		inv, err := invoker.New(definitions, invoker.Config{})
		if err != nil {
			return err
		}
		return inv.Restore(revisions.Bytes())
	}
}

// awaitingBarrier is the stage that a partition reports once it expects the barrier. Processes of
// other releases look for these very words.
const awaitingBarrier = "waiting for the cut"

// A Cluster keeps saves in Object Store.
//
// A save is the snapshot of every partition as of one event in the stream, the barrier. Messages
// between owners go through the same stream, so each is either delivered by then or saved with its
// sender. Partitions are told to expect the barrier before it is published, so that one that has
// changed hands meanwhile fails the save and does not leave it waiting.
type Cluster struct {
	router   *route.Router
	cluster  *natslog.Cluster
	streams  streams.Config
	scratch  string
	snapshot route.Call[barrierRequest, eventlog.Object]
	// One save is made at a time, and one download is made, read or deleted at a time.
	saving, downloading *semaphore.Weighted
}

type barrierRequest struct {
	Barrier string `json:"name"`
}

// NewCluster returns the save store of a cluster. It keeps downloads in the folder scratch.
func NewCluster(router *route.Router, shared *natslog.Cluster, cfg streams.Config, scratch string) *Cluster {
	c := &Cluster{router: router, cluster: shared, streams: cfg, scratch: scratch, saving: semaphore.NewWeighted(1), downloading: semaphore.NewWeighted(1)}
	c.snapshot = route.Register(router, "picture", c.snapshotPartition) // Other releases know it by this name.
	return c
}

func (c *Cluster) Save(ctx context.Context, name string, p rpc.Progress) (persist.Save, error) {
	if err := persist.CheckSaveName(name); err != nil {
		return persist.Save{}, err
	}
	if err := c.saving.Acquire(ctx, 1); err != nil {
		return persist.Save{}, err
	}
	defer c.saving.Release(1)
	p.Report("saving", 0)
	snapshots, err := c.snapshotAll(ctx)
	walks := make([]record.Walk, len(snapshots))
	for i, snapshot := range snapshots {
		defer c.cluster.Objects.Remove(ctx, snapshot)
		walks[i] = c.cluster.Objects.Walk(ctx, snapshot)
	}
	if err != nil {
		return persist.Save{}, err
	}
	var halts backend.Halts
	whole, err := putMerged(walks, func(world record.Walk) (eventlog.Object, error) {
		return c.cluster.Objects.Put(ctx, p.Watch(ctx, "merging", record.Named(c.router.World, noting(&halts, world))))
	})
	if err != nil {
		return persist.Save{}, err
	}
	if err := halts.Check(); err != nil { // The snapshots are as of different events.
		c.cluster.Objects.Remove(ctx, whole)
		return persist.Save{}, err
	}
	save, err := c.cluster.NameSave(ctx, name, whole)
	return save.Describe(), err
}

// snapshotAll publishes a barrier once every partition expects it. Even with an error it returns
// the snapshots that were stored, for the caller to remove.
func (c *Cluster) snapshotAll(ctx context.Context) ([]eventlog.Object, error) {
	barrier, snapshots := rand.Text(), make([]eventlog.Object, c.router.Partitions)
	expecting := make(chan struct{}, len(snapshots))
	work, ctx := errgroup.WithContext(ctx)
	for i := range snapshots {
		expects := sync.OnceFunc(func() { expecting <- struct{}{} })
		work.Go(func() (err error) {
			snapshots[i], err = c.snapshot.On(ctx, i, barrierRequest{barrier}, func(stage string, _ int) {
				if stage == awaitingBarrier {
					expects()
				}
			})
			return err
		})
	}
	work.Go(func() error {
		for range snapshots {
			select {
			case <-expecting:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		bus, err := streams.Open(ctx, c.router.Conn, c.streams)
		if err == nil {
			_, err = bus.PublishReserved(ctx, backend.Barrier, "", []byte(barrier))
		}
		return err
	})
	return snapshots, work.Wait()
}

func (c *Cluster) snapshotPartition(ctx context.Context, run *runner.Runner, q barrierRequest, p rpc.Progress) (eventlog.Object, error) {
	ctx, cancel := run.WhileRunning(ctx)
	defer cancel()
	return c.cluster.Objects.Put(ctx, record.WorldOf(func(visit record.Visit) error {
		_, err := run.SnapshotAt(ctx, q.Barrier, func() { p.Report(awaitingBarrier, 0) }, visit)
		return err
	}))
}

func (c *Cluster) Load(context.Context, string, rpc.Progress) (persist.Save, error) {
	return persist.Save{}, &invoker.QueryError{Code: "unsupported", Message: "a cluster cannot load while it runs: " +
		"stop every process, and restore the save or a backup with --partitions"}
}

func (c *Cluster) List(ctx context.Context) ([]persist.Save, error) { return c.cluster.Saves(ctx) }

func (c *Cluster) Delete(ctx context.Context, name string) error {
	if err := c.downloading.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.downloading.Release(1)
	save, _ := c.cluster.Save(ctx, name) // DeleteSave reports the same failure.
	_ = os.Remove(c.downloadOf(save))    // This process may never have downloaded it.
	return c.cluster.DeleteSave(ctx, name)
}

func (c *Cluster) Read(ctx context.Context, name string, read func(*os.File) error) error {
	if err := c.downloading.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.downloading.Release(1)
	file, err := c.download(ctx, name)
	if err != nil {
		return err
	}
	defer file.Close()
	return read(file)
}

// download keeps a copy on disk, because a save is read in pieces and an object only from its start.
func (c *Cluster) download(ctx context.Context, name string) (*os.File, error) {
	save, err := c.cluster.Save(ctx, name)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(c.downloadOf(save), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.Size() == save.Object.Bytes {
		return file, nil
	}
	if err := c.cluster.CopyArchive(ctx, save.Object, file); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return file, nil
}

func (c *Cluster) downloadOf(save eventlog.Save) string {
	return filepath.Join(c.scratch, "save-"+filepath.Base(save.Object.Name))
}
