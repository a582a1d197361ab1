package host

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/invoker/host/internal/streams"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// A cluster's save is every partition's picture as of one event, the cut. Messages between
// owners go through the same stream, so each is then either delivered or saved with its
// sender. Partitions are told to expect the cut before it is published: one that has moved
// meanwhile then fails the save, rather than leave it waiting.

const (
	// awaitingCut is the stage at which a partition expects the cut.
	awaitingCut = "waiting for the cut"
	// cutWait bounds that, for a coordinator may die, and a backlog may be long.
	cutWait = 10 * time.Minute
)

// A clusterShelf keeps saves in Object Store.
type clusterShelf struct {
	*Host
	// busy admits one save at a time, and one download.
	busy, fetching chan struct{}
}

func (s clusterShelf) save(ctx context.Context, name string, progress Progress) (persist.Save, error) {
	if err := persist.CheckSaveName(name); err != nil {
		return persist.Save{}, err
	}
	release, err := take(ctx, s.busy)
	if err != nil {
		return persist.Save{}, err
	}
	defer release()
	c := s.member.cluster
	pictures, err := s.pictures(ctx, progress)
	walks := make([]record.Walk, len(pictures))
	for i, picture := range pictures {
		defer c.Objects.Remove(ctx, picture)
		walks[i] = c.Objects.Walk(ctx, picture)
	}
	if err != nil {
		return persist.Save{}, err
	}
	merge := func() (eventlog.Object, error) {
		return c.Objects.Put(ctx, progress.watch(ctx, "merging", record.Named(s.cfg.World, record.Merge(walks))))
	}
	whole, err := merge()
	if errors.Is(err, record.ErrClocksDiffer) { // rare, so the usual save is spared a second reading
		if walks, err = record.Align(walks); err == nil {
			whole, err = merge()
		}
	}
	if err != nil {
		return persist.Save{}, err
	}
	save, err := c.NameSave(ctx, name, whole)
	return save.Describe(), err
}

func (s clusterShelf) pictures(ctx context.Context, progress Progress) ([]eventlog.Object, error) {
	cut, pictures := rand.Text(), make([]eventlog.Object, len(s.held))
	expectant := make(chan struct{}, len(pictures))
	progress.report("saving", 0)
	work, ctx := errgroup.WithContext(ctx)
	for i := range pictures {
		expects := sync.OnceFunc(func() { expectant <- struct{}{} })
		work.Go(func() (err error) {
			pictures[i], err = pictureVerb.ask(ctx, s.Host, i, order{Name: cut}, func(stage string, _ int) {
				if stage == awaitingCut {
					expects()
				}
			})
			return err
		})
	}
	work.Go(func() error {
		for range pictures {
			select {
			case <-expectant:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		bus, err := streams.Open(ctx, s.conn, s.cfg.streams())
		if err == nil {
			_, err = bus.PublishReserved(ctx, backend.Barrier, "", []byte(cut))
		}
		return err
	})
	return pictures, work.Wait()
}

var pictureVerb = newVerb("picture", func(p *partition, ctx context.Context, o order, progress Progress) (eventlog.Object, error) {
	ctx, cancel := p.whileAlive(ctx)
	defer cancel()
	return p.seat.cluster.Objects.Put(ctx, record.WorldOf(func(visit record.Visit) error {
		if err := p.engine.holdAtCut(ctx, o.Name, progress); err != nil {
			return err
		}
		_, err := p.engine.picture(ctx, visit)
		return err
	}))
})

// holdAtCut returns holding mu, unless it fails, when all that came before a cut is staged
// and nothing that came after. Play waits for that, and so for any broadcast under way.
func (e *engine) holdAtCut(ctx context.Context, cut string, progress Progress) error {
	ctx, cancel := context.WithTimeout(ctx, cutWait)
	defer cancel()
	e.mu.Lock()
	e.awaitedCut, e.atCut = cut, false
	e.moved.Broadcast()
	progress.report(awaitingCut, 0)
	err := e.await(ctx, func() bool { return e.awaitedCut != cut || e.atCut && !e.pending && !e.backlog })
	if e.awaitedCut == cut {
		e.awaitedCut, e.atCut = "", false
		e.moved.Broadcast()
	} else {
		err = errors.New("another save has begun")
	}
	if err != nil {
		e.mu.Unlock()
	}
	return err
}

func (s clusterShelf) list(ctx context.Context) ([]persist.Save, error) {
	return s.member.cluster.Saves(ctx)
}

func (s clusterShelf) delete(ctx context.Context, name string) error {
	save, _ := s.member.cluster.Save(ctx, name) // DeleteSave tells of a failure
	_ = os.Remove(s.fetched(save))              // it may not have been read here
	return s.member.cluster.DeleteSave(ctx, name)
}

// open keeps a copy of the save, since it is read in pieces and an object only from its start.
func (s clusterShelf) open(ctx context.Context, name string) (*os.File, error) {
	release, err := take(ctx, s.fetching)
	if err != nil {
		return nil, err
	}
	defer release()
	save, err := s.member.cluster.Save(ctx, name)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(s.fetched(save), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.Size() == save.Object.Bytes {
		return file, nil
	}
	if err := s.member.cluster.CopyArchive(ctx, save.Object, file); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return file, nil
}

func (s clusterShelf) fetched(save eventlog.Save) string {
	return filepath.Join(s.member.folder.Scratch, "save-"+filepath.Base(save.Object.Name))
}
