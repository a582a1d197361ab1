package main

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

// watchOpenFiles has the kernel note what any process does in some folders from here on. The function
// that it returns lists the files that were renamed, replaced or deleted, and those of them that were
// open at that moment, which Windows refuses.
func watchOpenFiles(t *testing.T, dirs ...string) func() (changed, whileOpen []string) {
	const changes = syscall.IN_MOVED_FROM | syscall.IN_MOVED_TO | syscall.IN_DELETE
	notes, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, syscall.Close(notes)) })
	for _, dir := range dirs {
		require.NoError(t, os.MkdirAll(dir, 0o700))
		_, err := syscall.InotifyAddWatch(notes, dir, syscall.IN_OPEN|syscall.IN_CLOSE|changes)
		require.NoError(t, err)
	}
	type file struct {
		dir  int32
		name string
	}
	// The kernel merges like notes that follow each other, so opens cannot be counted.
	open := map[file]bool{}
	return func() (changed, whileOpen []string) {
		all := make([]byte, 4<<20)
		n, err := syscall.Read(notes, all)
		if errors.Is(err, syscall.EAGAIN) {
			return nil, nil
		}
		require.NoError(t, err)
		for all = all[:n]; len(all) > 0; {
			var note struct {
				Dir               int32
				Mask, Cookie, Len uint32
			}
			head, err := binary.Decode(all, binary.NativeEndian, &note)
			require.NoError(t, err)
			require.Zero(t, note.Mask&syscall.IN_Q_OVERFLOW)
			f := file{note.Dir, strings.TrimRight(string(all[head:][:note.Len]), "\x00")}
			all = all[head:][note.Len:]
			if note.Mask&changes != 0 {
				if changed = append(changed, f.name); open[f] {
					whileOpen = append(whileOpen, f.name)
				}
			}
			open[f] = note.Mask&syscall.IN_OPEN != 0
		}
		return changed, whileOpen
	}
}

// saveWhileReading replaces and deletes a save many times, while another client keeps reading it.
func saveWhileReading(t *testing.T, url string, times int) {
	ctx, client := withTimeout(t), admin.Client{Conn: dial(t, url).Conn, World: events.DefaultWorld, Timeout: waitLimit}
	var reading sync.WaitGroup
	var done atomic.Bool
	defer reading.Wait()
	defer done.Store(true)
	reading.Go(func() {
		// The bound keeps the notes within the kernel's queue.
		for i := 0; i < 3000 && !done.Load(); i++ {
			_, _ = admin.ReadSave.Send(ctx, client, admin.ReadSaveRequest{Name: "busy"}) // It may be deleted just now.
		}
	})
	for range times {
		for _, send := range []func(admin.SaveRequest) error{
			func(q admin.SaveRequest) error { _, err := admin.Save.Send(ctx, client, q); return err },
			func(q admin.SaveRequest) error { _, err := admin.DeleteSave.Send(ctx, client, q); return err },
		} {
			require.NoError(t, send(admin.SaveRequest{Name: "busy"}))
		}
	}
}

func TestNoOpenFileIsRenamedOrDeleted(t *testing.T) {
	t.Parallel()
	server, backups := newOrchestrator(t), t.TempDir()
	backup := filepath.Join(backups, "world.backup")
	watch := watchOpenFiles(t, server.Dir, filepath.Join(server.Dir, "saves"), backups)
	step := func(changes string, do func()) {
		t.Helper()
		do()
		changed, whileOpen := watch()
		assert.Contains(t, changed, changes)
		assert.Empty(t, whileOpen)
	}
	step("records.db", func() { server.Start().Send(exactHunt("player.1")...); server.Settle(0) })
	step("first.save", func() { server.Run("save", "first") })
	step("records.db", func() { server.Run("load", "first") })
	step("world.backup", func() { server.Run("backup", backup) })
	step("busy.save", func() { saveWhileReading(t, server.NATS, 10) })
	server.Stop(syscall.SIGTERM)
	step("journal.db", func() { run(t, "compact", "--data", server.Dir) })
	step("records.db", func() { run(t, "restore", filepath.Join(server.Dir, "saves", "first.save"), "--data", server.Dir) })
	require.NoError(t, os.Truncate(filepath.Join(server.Dir, "records.db"), 18000))
	step("journal.db.damaged", func() { run(t, "restore", backup, "--data", server.Dir) })
}

func TestNoOpenFileOfAClusterIsDeleted(t *testing.T) {
	t.Parallel()
	nats, backup := newNATS(t).Start(), filepath.Join(t.TempDir(), "world.backup")
	server := newOrchestratorOn(t, nats.NATS, "--partitions", "1").Start()
	server.Says("took a partition")
	server.Settle(0)
	watch := watchOpenFiles(t, filepath.Join(server.Dir, "partitions", "scratch"))
	server.Run("backup", backup)
	saveWhileReading(t, nats.NATS, 3)
	changed, whileOpen := watch()
	assert.NotEmpty(t, changed)
	assert.Empty(t, whileOpen)
	server.Stop(syscall.SIGTERM)

	// The next start drops its copy of the world that was replaced.
	server.Run("restore", backup, "--partitions", "1", "--replace")
	watch = watchOpenFiles(t, filepath.Join(server.Dir, "partitions", "0"))
	server.Start().Says("took a partition")
	changed, whileOpen = watch()
	assert.Contains(t, changed, "journal.db")
	assert.Empty(t, whileOpen)
}
