package record

import "github.com/vmihailenco/msgpack/v5"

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
