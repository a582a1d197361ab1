package quest

import (
	"encoding/base64"
	"encoding/binary"
	"hash/fnv"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// This file is what an owner keeps so that its log can be sent as changes. Which commands go out
// follows from the saved part alone. The part in memory only spares work.

// logVar holds a logMark. The digests are in the variables that add a dot and a number to it.
const logVar = "$quest.log"

// A logStamp says what an owner's entries were made from.
type logStamp struct {
	// layout covers the places of the quests, by which all else is saved. content covers their
	// definitions and texts, the owner's patches and language, and the steps of the calendar.
	layout, content int64
}

// A logMark is the saved part of a logWatch.
type logMark struct {
	stamp logStamp
	// quests is how many there were at that stamp.
	quests int
	// changes is no later than the calendar's next change to an entry, in Unix seconds.
	changes int64
	// rollsOver is the same for the reset of a quest that has not been taken. That comes in every
	// period without end, so it wakes only an owner who is online.
	rollsOver int64
	// open are the quests whose entries depend on more than their own and related records. The
	// rest, such as a veteran's finished quests, are not looked at when the owner is loaded.
	open bitset
}

// A logWatch knows which of one owner's entries a change may concern. Its sets hold places of quests.
type logWatch struct {
	logMark
	// stale are to be made again in this step, and volatile in every step.
	stale, volatile bitset
	readers         readers
	// calendarSteps is as of the last look at the stamp. No variable changes with it.
	calendarSteps time.Duration
}

func loadLogWatch(c nodes.Context, quests int) *logWatch {
	w := &logWatch{stale: newBitset(quests), volatile: newBitset(quests)}
	w.decode(c, quests)
	w.markOpen()
	return w
}

func (w *logWatch) markOpen() {
	for i := range w.open.all {
		w.stale.add(i)
	}
}

// Bytes estimates the memory that it takes.
func (w *logWatch) Bytes() int {
	return int(unsafe.Sizeof(*w)) + 8*(3*len(w.open)+cap(w.readers.pairs))
}

func (m *logMark) save(host logHost) {
	text := encodePlaces([]int64{m.stamp.layout, m.stamp.content, int64(m.quests), m.changes, m.rollsOver}, m.open)
	host.StoreQuietly(logVar, events.String(text))
}

// decode reports whether the owner has a mark. It leaves out the places past the given number of
// quests, which were saved under another layout.
func (m *logMark) decode(c nodes.Context, quests int) bool {
	m.open = newBitset(quests)
	head, places, ok := decodePlaces(c.Load(nodes.OwnerState, logVar).Text(), 5)
	if !ok {
		return false
	}
	const mostQuests = 1 << 20 // an import may hold any number
	m.stamp, m.quests, m.changes, m.rollsOver = logStamp{head[0], head[1]}, int(min(head[2], mostQuests)), head[3], head[4]
	for _, i := range places {
		if i >= 0 && i < int64(quests) {
			m.open.add(int(i))
		}
	}
	return true
}

const (
	// digestSize is in characters, each of six bits.
	digestSize = 6
	// digestsPerVariable keeps a change from rewriting the digests of all a veteran's quests.
	digestsPerVariable = 64
	// unlisted stands for the digest of a quest that the game has no entry for.
	unlisted = "......"
)

// digestOf leaves out the time that runs down. A game counts play time down only while the owner
// is online, so it gets the entry again when that changes.
func digestOf(e LogEntry, online bool) string {
	if e.Status == "" {
		return unlisted
	}
	sum := fnv.New64a()
	if e.PlaySecondsLeft > 0 {
		sum.Write(strconv.AppendBool(nil, online))
	}
	e.SecondsLeft, e.PlaySecondsLeft = 0, 0
	sum.Write(e.encode())
	// Folding brings in the lower bits, which are the first that a late byte changes.
	folded := sum.Sum64() ^ sum.Sum64()<<28
	return base64.RawStdEncoding.EncodeToString(binary.BigEndian.AppendUint64(nil, folded))[:digestSize]
}

func digestVar(place int) string { return logVar + "." + strconv.Itoa(place/digestsPerVariable) }

// replaceDigest reports whether the quest had another.
func replaceDigest(host logHost, place int, digest string) bool {
	name, at := digestVar(place), place%digestsPerVariable*digestSize
	all := host.Load(nodes.OwnerState, name).Text()
	all += strings.Repeat(".", max(0, at+digestSize-len(all)))
	if all[at:at+digestSize] == digest {
		return false
	}
	host.StoreQuietly(name, events.String(strings.ToValidUTF8(all[:at]+digest+all[at+digestSize:], ".")))
	return true
}

func forgetDigests(host logHost, quests int) {
	for place := 0; place < quests; place += digestsPerVariable {
		host.StoreQuietly(digestVar(place), events.Value{})
	}
}
