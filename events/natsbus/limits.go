package natsbus

import "time"

// Limits bound the event stream and the command stream.
type Limits struct {
	// DedupeWindow is how long events with one Nats-Msg-Id count once. Zero
	// leaves it to the server.
	DedupeWindow time.Duration
	// Keep is how long consumed events stay, if longer than DedupeWindow.
	Keep time.Duration
	// KeepCommands is how long commands stay. Zero is for ever.
	KeepCommands time.Duration
	// MaxEventBytes and MaxCommandBytes bound the streams; a full one refuses
	// new messages. Zero leaves only the server's limit.
	MaxEventBytes, MaxCommandBytes int64
}
