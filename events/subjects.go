package events

import (
	"fmt"
	"regexp"
	"strings"
)

// A World names one game's subjects and streams, so that several can share a
// NATS server.
type World string

// DefaultWorld is the world of a server started without --world.
const DefaultWorld World = "game"

// Upper case is left out because stream names fold to it: "Game" and "game"
// would share streams.
var worldPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*$`)

// Validate reports why w cannot name subjects and streams.
func (w World) Validate() error {
	if len(w) > MaxTokenBytes || !worldPattern.MatchString(string(w)) {
		return fmt.Errorf("world %.64q: want up to %d lower-case letters, digits, - and _", w, MaxTokenBytes)
	}
	return nil
}

// EventStream is the name of the JetStream stream that carries events in.
func (w World) EventStream() string { return strings.ToUpper(string(w)) + "_EVENTS" }

// CommandStream is the name of the JetStream stream that carries commands out.
func (w World) CommandStream() string { return strings.ToUpper(string(w)) + "_COMMANDS" }

// EventSubject is where the game publishes an owner's event. Like the other
// subject methods it does not validate, so wildcards pass through.
func (w World) EventSubject(o Owner, name string) string {
	return string(w) + ".event." + string(o) + "." + name
}

// BroadcastSubject is where the game publishes a broadcast.
func (w World) BroadcastSubject(name string) string { return string(w) + ".broadcast." + name }

// CommandSubject is where an owner's command is published.
func (w World) CommandSubject(o Owner, name string) string {
	return string(w) + ".command." + string(o) + "." + name
}

// QuerySubject is where a request for an owner's committed state goes.
func (w World) QuerySubject(o Owner, what string) string {
	return string(w) + ".query." + string(o) + "." + what
}

// SenseSubject is where the game reports what changed in a zone, by its bare id.
func (w World) SenseSubject(zone string) string { return string(w) + ".sense." + zone }

// IntentSubject is where a zone says what its NPCs want to do.
func (w World) IntentSubject(zone string) string { return string(w) + ".intent." + zone }

// AdminSubject is where an operator's request goes.
func (w World) AdminSubject(command string) string { return string(w) + ".admin." + command }

// ParseSubject splits "<world>.<class>.<kind>.<id>.<name>", the shape of event,
// command and query subjects. A subject that is too short yields an owner or a
// name that fails validation.
func ParseSubject(subject string) (owner Owner, name string) {
	_, rest, _ := strings.Cut(subject, ".")
	_, rest, _ = strings.Cut(rest, ".")
	_, afterKind, _ := strings.Cut(rest, ".")
	_, name, named := strings.Cut(afterKind, ".")
	if !named {
		return Owner(rest), ""
	}
	return Owner(rest[:len(rest)-len(name)-1]), name
}
