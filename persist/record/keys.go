package record

import (
	"encoding/binary"
	"strings"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/throughline-engine/throughline/events"
)

// The first byte of a key says what it holds. Names hold no control character,
// so a zero byte can separate them.
const (
	// AsidePrefix, then an owner and a tree, holds why that save is set aside.
	AsidePrefix = "a"
	// BroadcastPrefix, then a number, holds a [Broadcast].
	BroadcastPrefix = "b"
	// RevisionPrefix, then one character, a tree and a version, marks what is known of a tree's revisions.
	RevisionPrefix = "e"
	// ServerPrefix, then a game server's name, holds a [Server].
	ServerPrefix = "g"
	// HeldPrefix, then an owner, a time and a number, holds something that the owner has yet to
	// take, because it waits for messages from other partitions.
	HeldPrefix = "i"
	// ListenerPrefix, then a tree, a node id and an owner, marks a node that
	// listens for a broadcast.
	ListenerPrefix = "l"
	// MessagePrefix, then a number, holds a [Message].
	MessagePrefix = "m"
	// FormerPrefix, then "tree " or "variable " and a name, holds what that was renamed to.
	FormerPrefix = "n"
	// OwnerPrefix, then an owner, holds an [Owner] or its head. A [RunKey] and a [PageKey] start so too.
	OwnerPrefix = "o"
	// PartPrefix, then an owner and a name, holds a value that an extension keeps.
	PartPrefix = "p"
	// ResidentPrefix, then an owner, marks one that has parts.
	ResidentPrefix = "r"
	// ShapePrefix, then a tree and a fingerprint, holds a [Shape].
	ShapePrefix = "s"
	// TimerPrefix, then a time and an owner, marks the owner's earliest timer.
	TimerPrefix = "t"
	// VersionsPrefix, then an id, holds a list of [TreeVersion].
	VersionsPrefix = "v"
	// WorldKey holds the [World].
	WorldKey = "w"
)

// End returns the first key after all those that start with prefix, which must
// not end in the byte 0xff.
func End(prefix string) string {
	end := []byte(prefix)
	end[len(end)-1]++
	return string(end)
}

// OwnerKey returns the key of an owner's record.
func OwnerKey(o events.Owner) string { return OwnerPrefix + string(o) }

// AsideKey returns the key that lists a saved tree as set aside. Its value is the
// reason, as text.
func AsideKey(o events.Owner, tree string) string { return AsidePrefix + string(o) + "\x00" + tree }

// ParseAsideKey reverses [AsideKey].
func ParseAsideKey(key string) (o events.Owner, tree string) {
	name, tree, _ := strings.Cut(key[len(AsidePrefix):], "\x00")
	return events.Owner(name), tree
}

// PartKey returns the key of one part of an owner, such as an NPC of a zone. With
// no part, it is the prefix of that owner's parts.
func PartKey(o events.Owner, part string) string { return PartPrefix + string(o) + "\x00" + part }

// ResidentKey returns the key that lists an owner as having parts.
func ResidentKey(o events.Owner) string { return ResidentPrefix + string(o) }

// BroadcastKey returns the key of an unfinished broadcast.
func BroadcastKey(number uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(BroadcastPrefix), number))
}

// ListenerKey returns a key of the listener index. With no owner, it is the
// prefix of that node's keys.
func ListenerKey(tree, node string, o events.Owner) string {
	return ListenerPrefix + tree + "\x00" + node + "\x00" + string(o)
}

// ListenerOwner returns the owner in a key made by [ListenerKey].
func ListenerOwner(key string) events.Owner {
	return events.Owner(key[strings.LastIndexByte(key, 0)+1:])
}

// TimerKey returns a key of the timer index, which sorts by a due time that is
// not negative.
func TimerKey(due int64, o events.Owner) string {
	return string(binary.BigEndian.AppendUint64([]byte(TimerPrefix), uint64(due))) + string(o)
}

// ParseTimerKey reverses [TimerKey].
func ParseTimerKey(key string) (due int64, o events.Owner) {
	key = key[len(TimerPrefix):]
	return int64(binary.BigEndian.Uint64([]byte(key[:8]))), events.Owner(key[8:])
}

// HeldKey returns the key of something that is held for an owner. An owner's keys sort by a time
// that is not negative, and then by serial.
func HeldKey(o events.Owner, at int64, serial uint64) string {
	key := binary.BigEndian.AppendUint64([]byte(HeldPrefix+string(o)+"\x00"), uint64(at))
	return string(binary.BigEndian.AppendUint64(key, serial))
}

// ParseHeldKey reverses [HeldKey].
func ParseHeldKey(key string) (o events.Owner, at int64, serial uint64) {
	name, numbers, _ := strings.Cut(key[len(HeldPrefix):], "\x00")
	return events.Owner(name), int64(binary.BigEndian.Uint64([]byte(numbers))), binary.BigEndian.Uint64([]byte(numbers[8:]))
}

// Like a [Head], the keys that start with LocalPrefix are the store's own, and no part
// of the saved world.
const (
	LocalPrefix = "~"
	// RepeatsKey holds the ids of events that were counted and then lost from the stream.
	RepeatsKey = LocalPrefix + "repeats"
	// LoadedKey holds the name of a save that has replaced the world, until the cursor
	// has been moved and the game told.
	LoadedKey = LocalPrefix + "loaded"
	// HeardKey holds, for each partition, the number of its last message to have been read.
	HeardKey = LocalPrefix + "heard"
)

// EncodeRepeats encodes event ids, each with the Unix nanosecond at which it
// may be forgotten.
func EncodeRepeats(until map[string]int64) []byte {
	return encode(func(c *codec) {
		c.array(2 * len(until))
		for id, expiry := range until {
			c.string(&id)
			c.int64(&expiry)
		}
	})
}

// DecodeRepeats reverses [EncodeRepeats].
func DecodeRepeats(data []byte) (map[string]int64, error) {
	return decode("repeats", data, func(c *codec, until *map[string]int64) {
		*until = map[string]int64{}
		for range c.array(0) / 2 {
			id := read(c, (*msgpack.Decoder).DecodeString)
			(*until)[id] = read(c, (*msgpack.Decoder).DecodeInt64)
		}
	})
}

// EncodeHeard returns the value of [HeardKey].
func EncodeHeard(heard []uint64) []byte { return encode(func(c *codec) { codeHeard(c, &heard) }) }

// DecodeHeard reverses [EncodeHeard].
func DecodeHeard(data []byte) ([]uint64, error) { return decode("heard messages", data, codeHeard) }

func codeHeard(c *codec, heard *[]uint64) { codeList(c, heard, (*codec).uint64) }
