package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// restoreMarker is an empty file in the data folder, from the first moment of a restore to the
// last. Without it, a folder that a killed restore left would look like a new one. It needs no
// sync: making the store syncs the folder, and beside a store with a world it refuses nothing.
func restoreMarker(data string) string { return filepath.Join(data, "restoring") }

// markRestoring makes the folder and the marker. undo deletes those of them that were not there.
func markRestoring(data string) (undo func(), _ error) {
	var made []string
	for _, path := range []string{restoreMarker(data), data} {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			made = append(made, path)
		}
	}
	err := os.MkdirAll(data, 0o700)
	if err == nil {
		err = os.WriteFile(restoreMarker(data), nil, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("restore into %s: %w", data, err)
	}
	return func() {
		for _, path := range made {
			_ = os.Remove(path) // the restore's own error is the one to report
		}
	}, nil
}

// unmarkRestoring may fail, since it is called only once the store has a world.
func unmarkRestoring(data string) { _ = os.Remove(restoreMarker(data)) }

// checkRestoreFinished refuses a store that a restore has left with no world.
func checkRestoreFinished(store *persist.Store, cfg Config) error {
	marker := restoreMarker(cfg.Data)
	if _, err := os.Stat(marker); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	switch world, err := store.Get(record.WorldKey); {
	case err != nil:
		return err
	case world == nil:
		return fmt.Errorf("a restore into %s did not finish: run it again, or delete %s to start an empty world", cfg.Data, marker)
	}
	cfg.Logger.Warn("a restore was cut off; unless the game is now sent world.loaded, this is the world from before it")
	unmarkRestoring(cfg.Data)
	return nil
}
