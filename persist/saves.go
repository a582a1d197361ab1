package persist

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/persist/record"
)

const (
	saveSuffix = ".save"
	// autosavePrefix leads the names of the saves that loads make, of which the
	// newest keptAutosaves stay.
	autosavePrefix = "before-load-"
	keptAutosaves  = 5
)

// Errors in naming a save.
var (
	ErrBadName = errors.New("a save's name is 1 to 64 letters, digits, - and _")
	ErrNoSave  = errors.New("no save has this name")
)

// saveName has no dot or slash, so that a name is never a path.
var saveName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$`)

var autosaveName = regexp.MustCompile(`^` + autosavePrefix + `\d{8}-\d{6}-\d{3}$`)

// A Save is a named archive of the world, in the folder "saves" of the store.
type Save struct {
	Name  string    `json:"name"`
	At    time.Time `json:"at"`
	Bytes int64     `json:"bytes"`
	// Damage says why the file cannot be loaded, if that is known. [Store.Saves] says what is checked.
	Damage string `json:"damage,omitempty"`
}

func (s *Store) savesDir() string { return filepath.Join(s.dir, "saves") }

// CheckSaveName returns an error that matches [ErrBadName], unless a save may have the name.
func CheckSaveName(name string) error {
	if !saveName.MatchString(name) {
		return fmt.Errorf("save %.64q: %w", name, ErrBadName)
	}
	return nil
}

func (s *Store) savePath(name string) (string, error) {
	if err := CheckSaveName(name); err != nil {
		return "", err
	}
	return filepath.Join(s.savesDir(), name+saveSuffix), nil
}

// Save writes a world under a name, whole or not at all, in place of any save of that
// name. One may be written at a time.
func (s *Store) Save(name string, world record.Walk) (Save, error) {
	path, err := s.savePath(name)
	if err == nil {
		err = os.MkdirAll(s.savesDir(), 0o700)
	}
	if err == nil {
		err = writeArchive(path, world, func(draft string) error {
			return s.changeSave(name, func() error { return renameDraft(draft, path) })
		})
	}
	if err != nil {
		return Save{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return Save{}, err
	}
	return describeSave(info), nil
}

// Autosave saves the world under a name made from the time, ahead of a load.
//
// Deprecated: Use [Store.AutosaveBefore], since this may delete the save that is being loaded.
func (s *Store) Autosave(world record.Walk) (Save, error) { return s.autosave(world, "") }

// AutosaveBefore saves the world under a name made from the time, ahead of a load. It deletes
// the oldest such saves, but never the one that the draft was read from.
func (s *Store) AutosaveBefore(d *Draft, world record.Walk) (Save, error) {
	return s.autosave(world, strings.TrimSuffix(d.source, saveSuffix))
}

func (s *Store) autosave(world record.Walk, keep string) (Save, error) {
	name := autosavePrefix + strings.Replace(time.Now().UTC().Format("20060102-150405.000"), ".", "-", 1)
	save, err := s.Save(name, world)
	if err != nil {
		return save, err
	}
	// The new one stays even if the clock has gone back.
	others, err := s.listSaves()
	others = slices.DeleteFunc(others, func(s Save) bool { return s.Name == name || !autosaveName.MatchString(s.Name) })
	for _, old := range others[:max(len(others)+1-keptAutosaves, 0)] {
		if old.Name != keep {
			err = errors.Join(err, s.DeleteSave(old.Name))
		}
	}
	return save, err
}

func describeSave(info fs.FileInfo) Save {
	return Save{Name: strings.TrimSuffix(info.Name(), saveSuffix), At: info.ModTime().UTC(), Bytes: info.Size()}
}

// Saves lists the saves by name, with their damage. It checks a file when it first sees it at a size
// and time: all of a small one, and both ends of a large one. Damage between those is listed once
// [Store.ReadSave] has met it.
func (s *Store) Saves() ([]Save, error) {
	saves, err := s.listSaves()
	if err != nil {
		return nil, err
	}
	return s.saveChecks.mark(s.savesDir(), saves), nil
}

func (s *Store) listSaves() ([]Save, error) {
	saves := []Save{}
	entries, err := os.ReadDir(s.savesDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), saveSuffix) {
			saves = append(saves, describeSave(info))
		}
	}
	return saves, nil
}

// ReadSave calls read with the file of a save. Until it returns, no save is replaced or deleted,
// so it must not do either itself.
func (s *Store) ReadSave(name string, read func(*os.File) error) error {
	s.savesInUse.RLock()
	defer s.savesInUse.RUnlock()
	f, err := s.OpenSave(name)
	if err != nil {
		return err
	}
	defer f.Close()
	if err = read(f); errors.Is(err, record.ErrBadArchive) {
		s.saveChecks.note(f, err)
	}
	return err
}

// OpenSave opens a save for reading. On Windows, replacing or deleting that save fails until the
// file is closed, which [Store.ReadSave] avoids.
func (s *Store) OpenSave(name string) (*os.File, error) {
	path, err := s.savePath(name)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	return f, orNoSave(name, err)
}

// DeleteSave deletes a save.
func (s *Store) DeleteSave(name string) error {
	path, err := s.savePath(name)
	if err != nil {
		return err
	}
	return orNoSave(name, s.changeSave(name, func() error { return os.Remove(path) }))
}

// changeSave replaces or deletes the file of a save, once nothing has it open.
func (s *Store) changeSave(name string, change func() error) error {
	s.savesInUse.Lock()
	defer s.savesInUse.Unlock()
	return s.saveChecks.forget(name, change)
}

func orNoSave(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("save %q: %w", name, ErrNoSave)
	}
	return err
}

// WriteArchive writes a world to a file, whole or not at all.
func WriteArchive(path string, world record.Walk) error {
	return writeArchive(path, world, func(draft string) error { return renameDraft(draft, path) })
}

func writeArchive(path string, world record.Walk, rename func(draft string) error) error {
	f, err := os.OpenFile(path+draftSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }() // gone already, unless something failed
	archive := record.NewArchiveWriter(&syncingFile{file: f})
	if err = world(archive.Add); err == nil {
		err = errors.Join(archive.Close(), f.Sync())
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return rename(f.Name())
}

// A syncingFile syncs as it goes. One sync of a whole archive would hold up the journal's.
type syncingFile struct {
	file     *os.File
	unsynced int
}

func (f *syncingFile) Write(p []byte) (int, error) {
	const syncBytes = 2 << 20
	n, err := f.file.Write(p)
	if f.unsynced += n; err == nil && f.unsynced >= syncBytes {
		f.unsynced, err = 0, f.file.Sync()
	}
	return n, err
}

// ReadArchive returns the walk of the world in a save or backup file, with every owner in one key.
func ReadArchive(path string) record.Walk { return readFile(path, record.ReadArchive) }

// ReadArchiveKeys is [ReadArchive] for the keys as they are saved, with large owners split.
func ReadArchiveKeys(path string) record.Walk { return readFile(path, record.ReadArchiveKeys) }

func readFile(path string, read func(io.Reader, record.Visit) error) record.Walk {
	return func(visit record.Visit) error {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		return read(f, visit)
	}
}
