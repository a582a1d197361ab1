package record

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"strings"
)

// An archive is a whole saved world as one stream: a magic line, the format
// version, then frames of key and value in key order, and an empty key at the
// end. Each frame ends with the CRC-32C of everything so far, so a reader can
// trust it before reading on, and no frame can be dropped or moved unseen.
const archiveMagic = "throughline world\n"

// ErrBadArchive is wrapped by the errors for a damaged, truncated, foreign or
// newer archive.
var ErrBadArchive = errors.New("unusable save")

var errTruncated = fmt.Errorf("%w: it is truncated", ErrBadArchive)

// A Visit is given one key of a saved world, and then owns its value.
type Visit = func(key string, value []byte) error

// A Walk gives visit every key of a saved world, in order, and stops at an error.
type Walk = func(visit Visit) error

// WorldOf leaves a store's own keys out of a walk.
func WorldOf(walk Walk) Walk {
	return func(visit Visit) error {
		return walk(func(key string, value []byte) error {
			if strings.HasPrefix(key, LocalPrefix) {
				return nil
			}
			return visit(key, value)
		})
	}
}

// An ArchiveWriter writes a saved world as a stream.
type ArchiveWriter struct {
	out   *bufio.Writer
	sum   uint32
	frame []byte
}

// NewArchiveWriter starts an archive. It is whole only after Close.
func NewArchiveWriter(w io.Writer) *ArchiveWriter {
	a := &ArchiveWriter{out: bufio.NewWriter(w)}
	a.frame = binary.BigEndian.AppendUint32([]byte(archiveMagic), FormatVersion)
	return a
}

// Add appends one key, which must not be empty.
func (a *ArchiveWriter) Add(key string, value []byte) error {
	frame := binary.BigEndian.AppendUint32(a.frame, uint32(len(key)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(value)))
	frame = append(append(frame, key...), value...)
	a.sum = crc32.Update(a.sum, castagnoli, frame)
	frame = binary.BigEndian.AppendUint32(frame, a.sum)
	a.frame = frame[:0]
	_, err := a.out.Write(frame)
	return err
}

// Close ends the archive. It does not close the underlying writer.
func (a *ArchiveWriter) Close() error {
	if err := a.Add("", nil); err != nil {
		return err
	}
	return a.out.Flush()
}

// ReadArchive calls each for every key, which then owns the value. Damage may
// lie further on, so a caller must use nothing until ReadArchive returns nil.
// Every owner comes whole, in one key, for [DecodeOwner].
func ReadArchive(r io.Reader, each Visit) error {
	return joinOwners(func(visit Visit) error { return ReadArchiveKeys(r, visit) }, each)
}

// ReadArchiveKeys is [ReadArchive] for the keys as they are saved, with large owners split.
// It is the cheaper way to copy a world.
func ReadArchiveKeys(r io.Reader, each Visit) error {
	a := archiveReader{in: bufio.NewReader(r), sum: crc32.New(castagnoli)}
	if err := a.header(); err != nil {
		return err
	}
	for {
		key, value, err := a.frame()
		switch {
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			return errTruncated
		case err != nil:
			return err
		case key == "":
			if _, err := a.in.ReadByte(); !errors.Is(err, io.EOF) {
				return fmt.Errorf("%w: it is damaged (bytes follow its end)", ErrBadArchive)
			}
			return nil
		}
		if err := each(key, value); err != nil {
			return err
		}
	}
}

// CheckArchiveEnds reads only the first and last bytes of an archive, which is enough to refuse a file
// that is foreign or newer, and nearly any that is truncated.
func CheckArchiveEnds(r io.ReaderAt, size int64) error {
	a := archiveReader{in: bufio.NewReader(io.NewSectionReader(r, 0, size)), sum: crc32.New(castagnoli)}
	if err := a.header(); err != nil {
		return err
	}
	// The last frame is two sizes of zero and a checksum. A file that was filled up with zeros has no checksum.
	var last [8 + crc32.Size]byte
	if _, err := r.ReadAt(last[:], size-int64(len(last))); err != nil {
		return err
	}
	if binary.BigEndian.Uint64(last[:]) != 0 || binary.BigEndian.Uint32(last[8:]) == 0 {
		return errTruncated
	}
	return nil
}

type archiveReader struct {
	in  *bufio.Reader
	sum hash.Hash32
	buf bytes.Buffer
}

// read grows its buffer as bytes arrive, since n is not yet verified.
func (a *archiveReader) read(n int64) ([]byte, error) {
	a.buf.Reset()
	if _, err := io.CopyN(&a.buf, a.in, n); err != nil {
		return nil, err
	}
	a.sum.Write(a.buf.Bytes())
	return a.buf.Bytes(), nil
}

func (a *archiveReader) header() error {
	head, err := a.read(int64(len(archiveMagic)) + 4)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	version, ours := bytes.CutPrefix(head, []byte(archiveMagic))
	if !ours {
		return fmt.Errorf("%w: it is not a Throughline save", ErrBadArchive)
	}
	if v := binary.BigEndian.Uint32(version); v > FormatVersion {
		return fmt.Errorf("%w: it has format %d, and this release reads up to %d", ErrBadArchive, v, FormatVersion)
	}
	return nil
}

func (a *archiveReader) frame() (key string, value []byte, err error) {
	sizes, err := a.read(8)
	if err != nil {
		return "", nil, err
	}
	keySize, valueSize := int64(binary.BigEndian.Uint32(sizes)), int64(binary.BigEndian.Uint32(sizes[4:]))
	body, err := a.read(keySize + valueSize)
	if err != nil {
		return "", nil, err
	}
	var sum [crc32.Size]byte
	if _, err := io.ReadFull(a.in, sum[:]); err != nil {
		return "", nil, err
	}
	if binary.BigEndian.Uint32(sum[:]) != a.sum.Sum32() {
		return "", nil, fmt.Errorf("%w: it is damaged (wrong checksum)", ErrBadArchive)
	}
	return string(body[:keySize]), bytes.Clone(body[keySize:]), nil
}
