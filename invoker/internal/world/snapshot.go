package world

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/throughline-engine/throughline/persist/record"
)

var errHasSource = errors.New("the world belongs to the Invoker's Source")

// Snapshot returns the whole world as checksummed bytes. It does not hold
// commands, so take those first.
func (inv *World) Snapshot() ([]byte, error) {
	if inv.keys.source != nil {
		return nil, fmt.Errorf("take snapshot: %w", errHasSource)
	}
	for _, o := range inv.lodgers {
		inv.saveParts(o, true)
	}
	inv.encodeDirty(inv.keys.set)
	var out bytes.Buffer
	archive := record.NewArchiveWriter(&out)
	var err error
	inv.keys.changes.Scan(func(key string, c record.Change) bool {
		err = archive.Add(key, c.Value)
		return err == nil
	})
	if err = errors.Join(err, archive.Close()); err != nil {
		return nil, fmt.Errorf("take snapshot: %w", err)
	}
	return out.Bytes(), nil
}

// Restore replaces the world with a snapshot, or refuses it and changes nothing.
// Calendar time stays where it is, each timer gets the time that it had left,
// and no command id is used again.
func (inv *World) Restore(snapshot []byte) error { return inv.restore(snapshot, nil) }

func (inv *World) restore(snapshot []byte, known *history) error {
	if inv.keys.source != nil {
		return fmt.Errorf("restore snapshot: %w", errHasSource)
	}
	var keys keyspace
	err := record.ReadArchive(bytes.NewReader(snapshot), func(key string, value []byte) error {
		keys.set(key, value)
		return nil
	})
	now := inv.Now()
	if err == nil {
		err = inv.open(keys, known)
	}
	if err != nil {
		return fmt.Errorf("restore snapshot: %w", err)
	}
	inv.Rebase(now)
	return nil
}

// Rebase makes it now in a world that has just been loaded from a save, without any of
// its own time passing, so that each timer has the time that it had left.
func (inv *World) Rebase(now time.Time) { inv.world.Offset = now.UnixNano() - inv.world.Clock }
