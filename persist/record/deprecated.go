package record

// Deprecated: Use [MessagePrefix] and [RevisionPrefix].
const LetterPrefix, EditionPrefix = MessagePrefix, RevisionPrefix

// Deprecated: Use [Message].
type Letter = Message

// Deprecated: Use [MessageBatch].
type Parcel struct {
	Generation string
	Sender     int
	First      uint64
	Letters    []Message
}

// Deprecated: Use [MessageKey].
func LetterKey(number uint64) string { return MessageKey(number) }

// Deprecated: Use [MessageNumber].
func LetterNumber(key string) uint64 { return MessageNumber(key) }

// Deprecated: Use [EncodeMessage].
func EncodeLetter(m *Message) []byte { return EncodeMessage(m) }

// Deprecated: Use [DecodeMessage].
func DecodeLetter(data []byte) (Message, error) { return DecodeMessage(data) }

// Deprecated: Use [EncodeMessageBatch].
func EncodeParcel(generation string, sender int, saved []Change) []byte {
	return EncodeMessageBatch(generation, sender, saved)
}

// Deprecated: Use [DecodeMessageBatch].
func DecodeParcel(data []byte) (Parcel, error) {
	b, err := DecodeMessageBatch(data)
	return Parcel{Generation: b.Generation, Sender: b.Sender, First: b.First, Letters: b.Messages}, err
}
