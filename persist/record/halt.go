package record

import (
	"strconv"

	"github.com/throughline-engine/throughline/events"
)

// HaltPrefix, then a partition's index, holds a [Halt]. Only a halted world, and a save of one,
// has such keys.
const HaltPrefix = "x"

// A Halt is where one partition stood in both streams when its world was halted.
type Halt struct {
	Partition Partition
	// Event is the halt itself, in the event stream that has the id EventStream.
	Event       events.Mark
	EventStream int64
	// Issued is the number of the last command that the partition made, under the name Writer.
	Writer string
	Issued uint64
	// Repeats is a value for [RepeatsKey], or empty. A retry of such an event may follow the halt.
	Repeats string
}

// HaltKey returns the key of a partition's [Halt].
func HaltKey(partition int) string { return HaltPrefix + strconv.Itoa(partition) }

// EncodeHalt returns the value of a [HaltKey].
func EncodeHalt(h Halt) []byte { return encode(func(c *codec) { codeHalt(c, &h) }) }

// DecodeHalt reverses [EncodeHalt].
func DecodeHalt(data []byte) (Halt, error) { return decode("halt", data, codeHalt) }

func codeHalt(c *codec, h *Halt) {
	defer c.end(c.begin(7, 0))
	c.int(&h.Partition.Index)
	c.int(&h.Partition.Count)
	codeMark(c, &h.Event)
	c.int64(&h.EventStream)
	c.string(&h.Writer)
	c.uint64(&h.Issued)
	c.string(&h.Repeats)
}
