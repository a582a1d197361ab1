package persist

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/throughline-engine/throughline/persist/record"
)

// maxCheckedWhole is the size up to which a listing reads all of a save.
const maxCheckedWhole = 1 << 20

// saveChecks remembers what was found in each save, so that a listing reads only the files that have changed.
type saveChecks struct {
	// mu is also held while a check has a file open, and while a save is replaced or deleted.
	mu     sync.Mutex
	byName map[string]Save
}

// mark fills in the damage of all the saves in a folder, and leaves out those that have gone meanwhile.
func (c *saveChecks) mark(dir string, saves []Save) []Save {
	c.mu.Lock()
	defer c.mu.Unlock()
	marked, checked := saves[:0], make(map[string]Save, len(saves))
	for _, save := range saves {
		var err error
		if known := c.byName[save.Name]; known.At.Equal(save.At) && known.Bytes == save.Bytes {
			save = known
		} else if err = checkSave(filepath.Join(dir, save.Name+saveSuffix)); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			save.Damage = damageOf(err)
		}
		// A file that could not be read at all is tried again, since its rights may be mended.
		if err == nil || errors.Is(err, record.ErrBadArchive) {
			checked[save.Name] = save
		}
		marked = append(marked, save)
	}
	c.byName = checked
	return marked
}

// note remembers the damage that a reader of a save has met.
func (c *saveChecks) note(f *os.File, damage error) {
	info, err := f.Stat()
	if err != nil {
		return // The next reader meets the damage again.
	}
	save := describeSave(info)
	save.Damage = damageOf(damage)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName == nil {
		c.byName = map[string]Save{}
	}
	c.byName[save.Name] = save
}

// forget runs a change to the file of a save while no check has that open.
func (c *saveChecks) forget(name string, change func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byName, name)
	return change()
}

func checkSave(path string) error {
	// Opening anything but a plain file, such as a named pipe, might wait for ever.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a file")
	case info.Size() <= maxCheckedWhole:
		return ReadArchiveKeys(path)(func(string, []byte) error { return nil })
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return record.CheckArchiveEnds(f, info.Size())
}

// damageOf returns the cause in an error, without the work that met it.
func damageOf(err error) string {
	if _, cause, found := strings.Cut(err.Error(), record.ErrBadArchive.Error()+": "); found {
		return cause
	}
	return err.Error()
}
