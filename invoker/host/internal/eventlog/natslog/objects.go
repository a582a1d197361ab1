package natslog

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/invoker/host/internal/backend"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/persist/record"
)

// objects implements [eventlog.Objects].
type objects struct {
	js     jetstream.JetStream
	bucket string
	store  jetstream.ObjectStore
	// stream is the one in which store keeps its data.
	stream jetstream.Stream
	// scratch is a folder for objects on their way in or out.
	scratch string
}

func (s *objects) Put(ctx context.Context, walk record.Walk) (o eventlog.Object, err error) {
	file, err := os.CreateTemp(s.scratch, "")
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
	err = retryWrongDigest(ctx, func() error { return s.upload(ctx, &o, file) })
	return o, err
}

// upload reads the object back to check it. The client sends several chunks at once and retries
// each by itself, so they can be stored out of order.
func (s *objects) upload(ctx context.Context, o *eventlog.Object, file *os.File) error {
	limited, cancel := withTransferTimeout(ctx, o.Stored)
	defer cancel()
	info, err := s.store.Put(limited, jetstream.ObjectMeta{Name: rand.Text()}, io.NewSectionReader(file, 0, o.Stored))
	if err != nil {
		return fmt.Errorf("store object: %w", orFull(err, "--max-object-bytes"))
	}
	o.Name, o.NUID = info.Name, info.NUID
	if err = s.download(ctx, *o, func(io.Reader) error { return nil }); err != nil {
		s.Remove(ctx, *o)
	}
	return err
}

func (s *objects) Walk(ctx context.Context, o eventlog.Object) record.Walk {
	return func(visit record.Visit) error {
		return s.download(ctx, o, func(archive io.Reader) error { return record.ReadArchiveKeys(archive, visit) })
	}
}

// CopyArchive writes out the archive that an object holds.
func (c *Cluster) CopyArchive(ctx context.Context, o eventlog.Object, to io.Writer) error {
	return c.objects.download(ctx, o, func(archive io.Reader) error {
		_, err := io.Copy(to, archive)
		return err
	})
}

// download calls read with an object's archive, once all of it is here and has the right digest.
func (s *objects) download(ctx context.Context, o eventlog.Object, read func(io.Reader) error) error {
	file, err := os.CreateTemp(s.scratch, "")
	if err != nil {
		return err
	}
	defer discard(file)
	err = retryWrongDigest(ctx, func() error {
		ctx, cancel := withTransferTimeout(ctx, o.Stored)
		defer cancel()
		stored, err := s.store.Get(ctx, o.Name)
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

// Remove purges the object's subjects, since the client's own Delete would leave a marker for ever.
func (s *objects) Remove(ctx context.Context, o eventlog.Object) {
	for _, subject := range s.subjectsOf(o) {
		_ = s.stream.Purge(ctx, jetstream.WithPurgeSubject(subject)) // A sweep removes what is left.
	}
}

// RemoveOthers goes by subject, so that it also finds the chunks of an upload that was cut off.
func (s *objects) RemoveOthers(ctx context.Context, keep []eventlog.Object, before time.Time) error {
	orphans, err := listSubjects(ctx, s.js, s.stream, ">")
	if err != nil {
		return err
	}
	for _, o := range keep {
		for _, subject := range s.subjectsOf(o) {
			delete(orphans, subject)
		}
	}
	for subject := range orphans {
		last, err := s.stream.GetLastMsgForSubject(ctx, subject)
		if err == nil && last.Time.Before(before) {
			err = s.stream.Purge(ctx, jetstream.WithPurgeSubject(subject))
		}
		if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return fmt.Errorf("sweep %s: %w", subject, err)
		}
	}
	return nil
}

// subjectsOf returns the subjects of an object's description and chunks. The zero Object has none.
func (s *objects) subjectsOf(o eventlog.Object) []string {
	if o.Name == "" {
		return nil
	}
	prefix := "$O." + s.bucket
	return []string{prefix + ".M." + base64.URLEncoding.EncodeToString([]byte(o.Name)), prefix + ".C." + o.NUID}
}

// withTransferTimeout bounds the time to move an object, since the client would wait out any stall.
func withTransferTimeout(ctx context.Context, bytes int64) (context.Context, context.CancelFunc) {
	const slowestBytesPerSecond = 2 << 20
	return context.WithTimeout(ctx, 10*time.Second+time.Duration(bytes/slowestBytesPerSecond)*time.Second)
}

// retryWrongDigest allows for a NATS replica that lags. One that has yet to get an object's last
// chunks says that there are none, and the client then reports a wrong digest.
func retryWrongDigest(ctx context.Context, try func() error) error {
	err := try()
	for _, wait := range []time.Duration{200 * time.Millisecond, time.Second} {
		if errors.Is(err, jetstream.ErrDigestMismatch) && (backend.SystemClock{}).Sleep(ctx, wait) {
			err = try()
		}
	}
	return err
}

// compress writes a walk as a compressed archive, and returns the archive's size before compression.
func compress(to io.Writer, walk record.Walk) (bytes int64, err error) {
	zip := s2.NewWriter(to, s2.WriterConcurrency(1))
	counted := &countingWriter{Writer: zip}
	archive := record.NewArchiveWriter(counted)
	if err = walk(archive.Add); err == nil {
		err = archive.Close()
	}
	return counted.bytes, errors.Join(err, zip.Close())
}

type countingWriter struct {
	io.Writer
	bytes int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	c.bytes += int64(len(p))
	return c.Writer.Write(p)
}

// discard ignores errors, since the scratch folder is emptied at each start.
func discard(scratch *os.File) {
	_ = scratch.Close()
	_ = os.Remove(scratch.Name())
}
