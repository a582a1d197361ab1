package cluster

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/persist/record"
)

// An Object is a compressed archive in Object Store.
type Object struct {
	Name string `json:"name"`
	NUID string `json:"nuid"`
	// Bytes is the size of the archive, and Stored that of the object.
	Bytes  int64 `json:"bytes"`
	Stored int64 `json:"stored"`
}

// transfer bounds the time to move an object, for the client would wait out any stall.
func transfer(ctx context.Context, bytes int64) (context.Context, context.CancelFunc) {
	const slowest = 2 << 20 // bytes a second
	return context.WithTimeout(ctx, 10*time.Second+time.Duration(bytes/slowest)*time.Second)
}

// Put stores what a walk visits, under a new name. The walk is over before the upload begins.
func (c *Cluster) Put(ctx context.Context, walk record.Walk) (o Object, err error) {
	file, err := os.CreateTemp(c.scratch, "")
	if err != nil {
		return o, err
	}
	defer discard(file)
	if o.Bytes, err = compress(file, walk); err != nil {
		return o, err
	}
	if o.Stored, err = file.Seek(0, io.SeekCurrent); err != nil {
		return o, err
	}
	upload, cancel := transfer(ctx, o.Stored)
	defer cancel()
	info, err := c.objects.Put(upload, jetstream.ObjectMeta{Name: rand.Text()}, io.NewSectionReader(file, 0, o.Stored))
	if err != nil {
		return o, fmt.Errorf("store object: %w", err)
	}
	o.Name, o.NUID = info.Name, info.NUID
	// The client sends chunks at once and retries each by itself, so they can land out of order.
	return o, c.Copy(ctx, o, io.Discard)
}

func compress(to io.Writer, walk record.Walk) (bytes int64, err error) {
	zip := s2.NewWriter(to, s2.WriterConcurrency(1))
	counted := &counter{Writer: zip}
	archive := record.NewArchiveWriter(counted)
	if err = walk(archive.Add); err == nil {
		err = archive.Close()
	}
	return counted.bytes, errors.Join(err, zip.Close())
}

type counter struct {
	io.Writer
	bytes int64
}

func (c *counter) Write(p []byte) (int, error) {
	c.bytes += int64(len(p))
	return c.Writer.Write(p)
}

// Copy writes out an object's archive, and checks its digest.
func (c *Cluster) Copy(ctx context.Context, o Object, to io.Writer) error {
	ctx, cancel := transfer(ctx, o.Stored)
	defer cancel()
	stored, err := c.objects.Get(ctx, o.Name)
	if err == nil {
		defer stored.Close()
		_, err = io.Copy(to, s2.NewReader(bufio.NewReader(stored)))
	}
	if err != nil {
		return fmt.Errorf("fetch object %s: %w", o.Name, err)
	}
	return nil
}

// Walk returns the walk of an object. Each use downloads all of it first.
func (c *Cluster) Walk(ctx context.Context, o Object) record.Walk {
	return func(visit record.Visit) error {
		file, err := os.CreateTemp(c.scratch, "")
		if err != nil {
			return err
		}
		defer discard(file)
		if err := c.Copy(ctx, o, file); err != nil {
			return err
		}
		return record.ReadArchive(io.NewSectionReader(file, 0, o.Bytes), visit)
	}
}

func discard(scratch *os.File) {
	_ = scratch.Close()
	_ = os.Remove(scratch.Name()) // the folder is emptied at each start
}

// Remove deletes an object, or leaves it to Sweep. The client's own Delete would leave a
// marker for ever, and no name is used twice.
func (c *Cluster) Remove(ctx context.Context, o Object) {
	for _, subject := range c.subjectsOf(o) {
		_ = c.objectStream.Purge(ctx, jetstream.WithPurgeSubject(subject))
	}
}

// subjectsOf returns those of an object's description and of its chunks, if there is one.
func (c *Cluster) subjectsOf(o Object) []string {
	if o.Name == "" {
		return nil
	}
	bucket := "$O." + strings.TrimPrefix(c.objectStream.CachedInfo().Config.Name, "OBJ_")
	return []string{bucket + ".M." + base64.URLEncoding.EncodeToString([]byte(o.Name)), bucket + ".C." + o.NUID}
}

// Sweep deletes what killed processes have left, and was last written before a time: objects
// that no register names, and the logs of other generations.
func (c *Cluster) Sweep(ctx context.Context, before time.Time) error {
	// The caller's own may be long gone. What a later restore writes is too recent to be swept.
	present, err := c.Generation(ctx)
	if err != nil {
		return err
	}
	orphans, err := c.subjects(ctx, c.objectStream, ">")
	if err != nil {
		return err
	}
	for _, kind := range []string{"entries", "snapshot", "save"} {
		keys, err := c.keys(ctx, kind)
		if err != nil {
			return err
		}
		for _, key := range keys {
			kept, err := c.sweepKey(ctx, key, kind == "save" || strings.HasPrefix(key, kind+"."+present.Name+"."), before)
			if err != nil {
				return err
			}
			for _, subject := range c.subjectsOf(kept) {
				delete(orphans, subject)
			}
		}
	}
	for subject := range orphans {
		last, err := c.objectStream.GetLastMsgForSubject(ctx, subject)
		if err == nil && last.Time.Before(before) {
			err = c.objectStream.Purge(ctx, jetstream.WithPurgeSubject(subject))
		}
		if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return fmt.Errorf("sweep %s: %w", subject, err)
		}
	}
	return nil
}

// sweepKey deletes a key that is neither wanted nor recent, or returns the object that it names.
func (c *Cluster) sweepKey(ctx context.Context, key string, wanted bool, before time.Time) (Object, error) {
	if !wanted {
		last, err := c.last(ctx, key)
		if err != nil {
			return Object{}, err
		}
		if last.Time.Before(before) {
			return Object{}, c.purge(ctx, key, 0)
		}
	}
	if strings.HasPrefix(key, "entries.") {
		return Object{}, nil
	}
	named, _, err := read[struct{ Object Object }](ctx, c, key)
	return named.Object, err
}
