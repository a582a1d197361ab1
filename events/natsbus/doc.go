// Package natsbus is how an orchestrator gets to NATS: [StartServer] embeds a server, and
// [Connect] reaches any other. [Limits] say how much a world's two streams keep.
package natsbus
