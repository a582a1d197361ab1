package events

// Limits on what crosses the wire. Input past one is rejected; a tree that
// tries to send or store something past one fails.
const (
	// MaxTokenBytes bounds an owner's kind, its id and a world's name.
	MaxTokenBytes = 128
	// MaxNameBytes bounds the name of an event or a command.
	MaxNameBytes = 256
	// MaxBodyBytes bounds the JSON data of an event or a command.
	MaxBodyBytes = 256 << 10
	// MaxDepth bounds the nesting of lists and maps, the outermost included.
	MaxDepth = 32
)
