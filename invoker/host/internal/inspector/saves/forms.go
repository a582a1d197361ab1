package saves

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// confirmedField names the very save that a question was about, since another may take its name meanwhile.
const confirmedField = "saved_at"

func stamp(save persist.Save) string { return save.At.Format(time.RFC3339Nano) }

// about completes a question about a save.
func about(save persist.Save, q web.Question) *web.Question {
	q.Text = fmt.Sprintf("It was saved %s, at %s UTC, and takes %s.", humanize.Time(save.At), save.At.UTC().Format(time.DateTime), size(save))
	q.Fields = map[string]string{confirmedField: stamp(save)}
	return &q
}

func size(save persist.Save) string { return humanize.IBytes(uint64(save.Bytes)) }

// posted returns the save that a form names.
func (s section) posted(r *web.Request) (persist.Save, error) {
	save, err := s.find(r.Context(), r.Field("name"))
	if confirmed := r.Field(confirmedField); err == nil && confirmed != "" && confirmed != stamp(save) {
		err = web.Refused(fmt.Errorf("nothing was changed: %s has been saved again since you were asked", save.Name))
	}
	return save, err
}

// replaced returns the save that saving would replace, or nil.
func (s section) replaced(r *web.Request) (*persist.Save, error) {
	if r.Field("name") == "" {
		return nil, nil
	}
	save, err := s.posted(r)
	if errors.Is(err, persist.ErrNoSave) {
		return nil, nil
	}
	return &save, err
}

func (s section) askSave(r *web.Request) (*web.Question, error) {
	old, err := s.replaced(r)
	if old == nil || err != nil {
		return nil, err
	}
	return about(*old, web.Question{
		Title: fmt.Sprintf("Replace the save %s?", old.Name), Verb: "Replace",
		Effects: []string{"The world as it is now is saved under this name, while play goes on."},
		Warning: "This cannot be undone: the earlier save is lost.",
	}), nil
}

func (s section) save(r *web.Request) (web.Answer, error) {
	if _, err := s.replaced(r); err != nil {
		return web.Answer{}, err
	}
	name := cmp.Or(r.Field("name"), time.Now().UTC().Format("save-20060102-150405"))
	return s.jobs.run("Saving "+name, func(ctx context.Context, p rpc.Progress) (outcome, error) {
		save, err := s.world.Saves.Save(ctx, name, p)
		return outcome{Text: fmt.Sprintf("Saved %s, %s.", name, size(save)), Made: name}, err
	})
}

// loadable returns the save that a form names, unless loading it is sure to be refused.
func (s section) loadable(r *web.Request) (persist.Save, error) {
	if s.world.Cluster {
		return persist.Save{}, web.Refused(errors.New("a cluster cannot load while it runs: stop every process, and restore the save"))
	}
	save, err := s.posted(r)
	if err == nil && save.Damage != "" {
		err = web.Refused(fmt.Errorf("%s cannot be loaded: %s", save.Name, save.Damage))
	}
	return save, err
}

func (s section) askLoad(r *web.Request) (*web.Question, error) {
	save, err := s.loadable(r)
	if err != nil {
		return nil, err
	}
	return about(save, web.Question{
		Title: fmt.Sprintf("Take the whole world back to %s?", save.Name), Verb: "Load",
		Effects: []string{
			"Every player, zone and timer goes back to that moment.",
			"Play pauses while the present world is saved as before-load-…, which you can load to return to it. Only the newest five of those are kept.",
			"The game is sent world.loaded.",
		},
		Warning: "This cannot be undone: events that are not yet read are skipped for good. Rewards that were paid are not taken back, and can be earned again.",
	}), nil
}

func (s section) load(r *web.Request) (web.Answer, error) {
	save, err := s.loadable(r)
	if err != nil {
		return web.Answer{}, err
	}
	return s.jobs.run("Loading "+save.Name, func(ctx context.Context, p rpc.Progress) (outcome, error) {
		former, err := s.world.Saves.Load(ctx, save.Name, p)
		return outcome{Text: fmt.Sprintf("Loaded %s. The world that it replaced is the save %s.", save.Name, former.Name), Made: former.Name, Undoes: true}, err
	})
}

func (s section) askDelete(r *web.Request) (*web.Question, error) {
	save, err := s.posted(r)
	if err != nil {
		return nil, err
	}
	return about(save, web.Question{
		Title: fmt.Sprintf("Delete the save %s?", save.Name), Verb: "Delete",
		Effects: []string{"The running world does not change, and backups that you have downloaded stay."},
		Warning: "This cannot be undone.",
	}), nil
}

// delete is a job because it waits for whatever is reading a save.
func (s section) delete(r *web.Request) (web.Answer, error) {
	save, err := s.posted(r)
	if err != nil {
		return web.Answer{}, err
	}
	return s.jobs.run("Deleting "+save.Name, func(ctx context.Context, _ rpc.Progress) (outcome, error) {
		return outcome{Text: fmt.Sprintf("Deleted %s.", save.Name)}, s.world.Saves.Delete(ctx, save.Name)
	})
}

func (s section) check(r *web.Request) (web.Answer, error) {
	save, err := s.posted(r)
	if err != nil {
		return web.Answer{}, err
	}
	return s.jobs.run("Checking "+save.Name, func(ctx context.Context, p rpc.Progress) (outcome, error) {
		err := s.world.Saves.Read(ctx, save.Name, func(file *os.File) error {
			return p.Watch(ctx, "reading", func(visit record.Visit) error { return record.ReadArchiveKeys(file, visit) })(skipKey)
		})
		return outcome{Text: fmt.Sprintf("%s is whole: every checksum is right.", save.Name)}, err
	})
}

func skipKey(string, []byte) error { return nil }
