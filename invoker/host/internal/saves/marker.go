package saves

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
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
			_ = os.Remove(path) // The restore's own error is the one to report.
		}
	}, nil
}

// unmarkRestoring ignores a failure, because a marker beside a store with a world refuses nothing.
func unmarkRestoring(data string) { _ = os.Remove(restoreMarker(data)) }

// CheckRestoreFinished refuses a store that a restore has left with no world.
func CheckRestoreFinished(store *persist.Store, data string, log *slog.Logger) error {
	marker := restoreMarker(data)
	if _, err := os.Stat(marker); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	switch world, err := store.Get(record.WorldKey); {
	case err != nil:
		return err
	case world == nil:
		return fmt.Errorf("a restore into %s did not finish: run it again, or delete %s to start an empty world", data, marker)
	}
	log.Warn("a restore was cut off; unless the game is now sent world.loaded, this is the world from before it")
	unmarkRestoring(data)
	return nil
}
