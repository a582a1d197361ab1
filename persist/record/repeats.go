package record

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
	return encode(func(w *writer) {
		w.array(2 * len(until))
		for id, expiry := range until {
			w.string(id)
			w.int(expiry)
		}
	})
}

// DecodeRepeats reverses [EncodeRepeats].
func DecodeRepeats(data []byte) (map[string]int64, error) {
	return decode("repeats", data, func(r *reader) map[string]int64 {
		until := map[string]int64{}
		for range r.array() / 2 {
			id := r.string()
			until[id] = r.int()
		}
		return until
	})
}
