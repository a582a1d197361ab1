package persist_test

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/throughline-engine/throughline/persist"
	"github.com/throughline-engine/throughline/persist/record"
)

// Stage shows an entry to readers at once, but only Commit makes it survive a restart.
func ExampleStore() {
	dir, err := os.MkdirTemp("", "store")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)

	store, err := persist.Open(dir, persist.Options{})
	if err != nil {
		log.Panic(err)
	}
	opened := &record.Entry{Changes: []record.Change{{Key: "gate", Value: []byte("open")}}}
	store.Stage(opened)
	if err := store.Commit(opened); err != nil {
		log.Panic(err)
	}
	store.Stage(&record.Entry{Changes: []record.Change{{Key: "gate", Value: []byte("shut")}}})
	gate, err := store.Get("gate")
	fmt.Println("before the restart:", string(gate), err)

	if err := store.Close(); err != nil {
		log.Panic(err)
	}
	if store, err = persist.Open(dir, persist.Options{}); err != nil {
		log.Panic(err)
	}
	defer store.Close()
	gate, err = store.Get("gate")
	fmt.Println("after it:", string(gate), err)
	// Output:
	// before the restart: shut <nil>
	// after it: open <nil>
}

// Compact works only on a store that nothing has open.
func ExampleCompact() {
	dir, err := os.MkdirTemp("", "store")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)

	store, err := persist.Open(dir, persist.Options{})
	if err != nil {
		log.Panic(err)
	}
	_, _, err = persist.Compact(dir)
	fmt.Println("locked while open:", errors.Is(err, persist.ErrLocked))

	if err := store.Close(); err != nil {
		log.Panic(err)
	}
	before, after, err := persist.Compact(dir)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("no larger than before:", after <= before)
	// Output:
	// locked while open: true
	// no larger than before: true
}

// A save or backup is every key of a world, in order.
func ExampleReadArchive() {
	err := persist.ReadArchive("monday.backup")(func(key string, value []byte) error {
		fmt.Printf("%q has %d bytes\n", key, len(value))
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
}
