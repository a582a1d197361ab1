package cluster

import (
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
	err = retry(ctx, func() error { return c.upload(ctx, &o, file) })
	return o, err
}

// upload reads the object back, since the client sends chunks at once and retries each by
// itself, so they can land out of order.
func (c *Cluster) upload(ctx context.Context, o *Object, file *os.File) error {
	limited, cancel := transfer(ctx, o.Stored)
	defer cancel()
	info, err := c.objects.Put(limited, jetstream.ObjectMeta{Name: rand.Text()}, io.NewSectionReader(file, 0, o.Stored))
	if err != nil {
		return fmt.Errorf("store object: %w", err)
	}
	o.Name, o.NUID = info.Name, info.NUID
	if err = c.download(ctx, *o, func(io.Reader) error { return nil }); err != nil {
		c.Remove(ctx, *o)
	}
	return err
}

// retry allows for a replica that lags. One that has yet to get an object's last chunks says
// that there are none, and the client then reports a wrong digest.
func retry(ctx context.Context, try func() error) (err error) {
	for _, wait := range []time.Duration{0, 200 * time.Millisecond, time.Second} {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
		if err = try(); !errors.Is(err, jetstream.ErrDigestMismatch) {
			break
		}
	}
	return err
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

// download gives read an object's archive, once all of it is here and has the right digest.
func (c *Cluster) download(ctx context.Context, o Object, read func(io.Reader) error) error {
	file, err := os.CreateTemp(c.scratch, "")
	if err != nil {
		return err
	}
	defer discard(file)
	err = retry(ctx, func() error {
		ctx, cancel := transfer(ctx, o.Stored)
		defer cancel()
		stored, err := c.objects.Get(ctx, o.Name)
		if err != nil {
			return err
		}
		defer stored.Close()
		_, err = io.Copy(io.NewOffsetWriter(file, 0), stored)
		return err
	})
	if err != nil {
		return fmt.Errorf("fetch object %s: %w", o.Name, err)
	}
	return read(s2.NewReader(io.NewSectionReader(file, 0, o.Stored)))
}

// Copy writes out an object's archive.
func (c *Cluster) Copy(ctx context.Context, o Object, to io.Writer) error {
	return c.download(ctx, o, func(archive io.Reader) error {
		_, err := io.Copy(to, archive)
		return err
	})
}

// Walk returns the walk of an object. Each use downloads all of it first.
func (c *Cluster) Walk(ctx context.Context, o Object) record.Walk {
	return func(visit record.Visit) error {
		return c.download(ctx, o, func(archive io.Reader) error { return record.ReadArchive(archive, visit) })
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
