package events

// Broadcasts by which a game server speaks for all the players whose [Online] named it.
// The data of each has the server's name in the field "server".
const (
	// ServerHeartbeat lets their play time run for the next "ttl" seconds, 30 by default.
	ServerHeartbeat = "server.heartbeat"
	// ServerOffline gives each of them an [Offline] event.
	ServerOffline = "server.offline"
)
