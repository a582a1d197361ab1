package record

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"
)

// FunnelPrefix, then the rest of a [FunnelKey], holds a [Tally].
const FunnelPrefix = "f"

// An Attempt is what a run remembers for its tree's funnel. Only this world has counted it, so it
// is in no export.
type Attempt struct {
	// Version is that of the tree when the attempt started. It is zero while the run is not counted.
	Version uint64
	// Started is on the world's clock. Day counts days of UTC from 1970 to that moment.
	Started int64
	Day     uint16
	// Reached has a bit for each of the first 64 steps that the run has entered, and More has the rest.
	// The steps are the nodes of the run's [Shape] that have an id and no children.
	Reached uint64
	More    []byte
}

func (a *Attempt) empty() bool { return a.Version == 0 && a.Reached == 0 && len(a.More) == 0 }

// attemptBytes is the size of the fields of a packed Attempt that have a fixed one: Started and Day.
const attemptBytes = 8 + 2

// codeAttempt packs the fields into one byte string. Every event saves a run, and that takes a
// fraction of the time of an array.
func codeAttempt(c *codec, a *Attempt) {
	if c.reading {
		var packed []byte
		if c.bytes(&packed); c.err == nil && !a.unpack(packed) {
			c.err = errors.New("an attempt is cut short")
		}
		return
	}
	packed := make([]byte, 0, attemptBytes+2*binary.MaxVarintLen64)
	packed = binary.BigEndian.AppendUint64(packed, uint64(a.Started)) //nolint:gosec // unpack restores the sign
	packed = binary.BigEndian.AppendUint16(packed, a.Day)
	packed = append(binary.AppendUvarint(binary.AppendUvarint(packed, a.Version), a.Reached), a.More...)
	_ = c.enc.EncodeBytesLen(len(packed))
	c.out.Write(packed)
}

func (a *Attempt) unpack(packed []byte) (ok bool) {
	if len(packed) < attemptBytes {
		return false
	}
	a.Started, a.Day = int64(binary.BigEndian.Uint64(packed)), binary.BigEndian.Uint16(packed[8:]) //nolint:gosec // It was signed.
	packed = packed[attemptBytes:]
	for _, field := range []*uint64{&a.Version, &a.Reached} {
		var size int
		if *field, size = binary.Uvarint(packed); size <= 0 {
			return false
		}
		packed = packed[size:]
	}
	if len(packed) > 0 {
		a.More = packed
	}
	return true
}

// A FunnelStage is something that an attempt does at most once.
type FunnelStage string

// The stages, in the order of their keys. Starts come last, so a reader that goes through the keys
// during play never finds more attempts at a stage than have started.
const (
	FunnelAbandoned FunnelStage = "a"
	FunnelCompleted FunnelStage = "c"
	FunnelFailed    FunnelStage = "f"
	FunnelReached   FunnelStage = "r"
	FunnelStarted   FunnelStage = "s"
)

// A FunnelKey says which attempts a [Tally] counts.
type FunnelKey struct {
	Tree string
	// Day, as 2006-01-02, and Version are those at which the attempts started. Both are zero in the
	// keys that count all of a tree's attempts.
	Day     string
	Version uint64
	Stage   FunnelStage
	// Name is the id of the step that was reached, or the reason for a failure.
	Name string
	// NamedIn is the version of the tree in which the step had that id.
	NamedIn uint64
}

// Prefix returns the start of the keys that have the same Tree and Day.
func (k FunnelKey) Prefix() string { return FunnelPrefix + k.Tree + "\x00" + k.Day + "\x00" }

// String returns the key as it is stored.
func (k FunnelKey) String() string {
	return FunnelPrefix + k.Tree + "\x00" + k.Day + "\x00" + strconv.FormatUint(k.Version, 10) + "\x00" +
		string(k.Stage) + "\x00" + strconv.FormatUint(k.NamedIn, 10) + "\x00" + k.Name
}

// ParseFunnelKey reverses [FunnelKey.String].
func ParseFunnelKey(key string) (FunnelKey, error) {
	if parts := strings.SplitN(strings.TrimPrefix(key, FunnelPrefix), "\x00", 6); len(parts) == 6 {
		version, badVersion := strconv.ParseUint(parts[2], 10, 64)
		namedIn, badNamedIn := strconv.ParseUint(parts[4], 10, 64)
		if badVersion == nil && badNamedIn == nil {
			return FunnelKey{parts[0], parts[1], version, FunnelStage(parts[3]), parts[5], namedIn}, nil
		}
	}
	return FunnelKey{}, fmt.Errorf("the key %.80q is not a funnel's", key)
}

// A Tally counts attempts, with a histogram of how long they took. The zero Tally is empty.
type Tally struct {
	count uint64
	// These times are in milliseconds.
	sum, shortest, longest uint64
	// buckets are those that are not empty, in order.
	buckets []bucket
}

// Buckets are a second wide up to 8 s. From there, each doubling of the time has four.
type bucket struct{ index, count uint64 }

func bucketOf(milliseconds uint64) uint64 {
	seconds := milliseconds / 1000
	shift := uint64(max(bits.Len64(seconds), 3) - 3) //nolint:gosec // It is not negative.
	return 4*shift + seconds>>shift
}

// bucketStart returns the shortest time in a bucket, in milliseconds.
func bucketStart(index uint64) uint64 {
	shift := max(index/4, 1) - 1
	return (index - 4*shift) << shift * 1000
}

// Add counts one attempt. A negative time counts as zero.
func (t *Tally) Add(took time.Duration) {
	ms := uint64(max(took.Milliseconds(), 0))
	t.Merge(&Tally{1, ms, ms, ms, []bucket{{bucketOf(ms), 1}}})
}

// Merge adds all that another Tally has counted.
func (t *Tally) Merge(other *Tally) {
	if other.count == 0 {
		return
	}
	if t.count == 0 || other.shortest < t.shortest {
		t.shortest = other.shortest
	}
	t.count, t.sum, t.longest = t.count+other.count, t.sum+other.sum, max(t.longest, other.longest)
	for _, b := range other.buckets {
		at, found := slices.BinarySearchFunc(t.buckets, b.index, func(b bucket, index uint64) int { return cmp.Compare(b.index, index) })
		if found {
			t.buckets[at].count += b.count
		} else {
			t.buckets = slices.Insert(t.buckets, at, b)
		}
	}
}

// Reset empties the Tally, and keeps its memory.
func (t *Tally) Reset() { *t = Tally{buckets: t.buckets[:0]} }

// Count returns the number of attempts.
func (t *Tally) Count() uint64 { return t.count }

// Seconds returns the sum of their times.
func (t *Tally) Seconds() float64 { return float64(t.sum) / 1000 }

// Percentile estimates the seconds within which that many attempts in a hundred came. It is off
// by no more than a second or an eighth of the true time, whichever is more.
func (t *Tally) Percentile(percent uint64) float64 {
	rank, seen := (t.count*percent+99)/100, uint64(0)
	for _, b := range t.buckets {
		if seen += b.count; seen >= rank {
			from, to := max(bucketStart(b.index), t.shortest), min(bucketStart(b.index+1), t.longest)
			return float64((from+to)/2) / 1000
		}
	}
	return 0
}

// EncodeTally returns the value of a [FunnelKey].
func EncodeTally(t *Tally) []byte { return encode(func(c *codec) { codeTally(c, t) }) }

// DecodeTally reverses [EncodeTally].
func DecodeTally(data []byte) (Tally, error) { return decode("tally", data, codeTally) }

func codeTally(c *codec, t *Tally) {
	defer c.end(c.begin(5, 0))
	c.uint64(&t.count)
	c.uint64(&t.sum)
	c.uint64(&t.shortest)
	c.uint64(&t.longest)
	codeList(c, &t.buckets, func(c *codec, b *bucket) {
		defer c.end(c.begin(2, 0))
		c.uint64(&b.index)
		c.uint64(&b.count)
	})
}

// sumTallies adds up what several partitions have counted under one key.
func sumTallies(values [][]byte) ([]byte, error) {
	var sum Tally
	for _, value := range values {
		t, err := DecodeTally(value)
		if err != nil {
			return nil, err
		}
		sum.Merge(&t)
	}
	return EncodeTally(&sum), nil
}
