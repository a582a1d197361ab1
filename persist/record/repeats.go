package record

// RepeatsKey holds the ids of events that were counted and then lost from the
// stream. Like a [Head], it is the store's and no part of the saved world.
const RepeatsKey = "~repeats"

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
