package cli

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/throughline-engine/throughline/persist/record"
)

// readJSON returns the one JSON value in a file, as UTF-8 with no byte order mark.
func readJSON(path string) (json.RawMessage, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return record.ReadJSON(path, text)
}

// replaceFile gives path the bytes that fill writes, once they are all on disk, or
// leaves it as it was.
func replaceFile(path string, mode os.FileMode, fill func(*os.File) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.part")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }() // After the rename there is nothing to remove.
	if err = fill(draft); err == nil {
		err = errors.Join(draft.Chmod(mode), draft.Sync())
	}
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
