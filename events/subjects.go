package events

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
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
// name that fails validation. It also takes the subject under which a cluster
// stores an event, "<world>.routed.<count>.<partition>.<kind>.<id>.<name>".
func ParseSubject(subject string) (owner Owner, name string) {
	_, rest, _ := strings.Cut(subject, ".")
	class, rest, _ := strings.Cut(rest, ".")
	if class == "routed" {
		_, rest, _ = strings.Cut(rest, ".")
		_, rest, _ = strings.Cut(rest, ".")
	}
	_, afterKind, _ := strings.Cut(rest, ".")
	_, name, named := strings.Cut(afterKind, ".")
	if !named {
		return Owner(rest), ""
	}
	return Owner(rest[:len(rest)-len(name)-1]), name
}

// An Owner is the unit of order and state, written "<kind>.<id>", such as
// "player.42" or "zone.forest". Both parts are case-sensitive NATS tokens.
type Owner string

// MainWorld receives the commands that concern no other owner, such as the
// rejection of a broadcast.
const MainWorld Owner = "world.main"

// Kind returns the part before the dot.
func (o Owner) Kind() string {
	kind, _, _ := strings.Cut(string(o), ".")
	return kind
}

// ID returns the part after the dot.
func (o Owner) ID() string {
	_, id, _ := strings.Cut(string(o), ".")
	return id
}

// Validate reports why o cannot stand in a subject.
func (o Owner) Validate() error {
	kind, id, ok := strings.Cut(string(o), ".")
	if !ok {
		return fmt.Errorf("owner %.64q: want <kind>.<id>, such as player.42", o)
	}
	if err := checkToken(kind, MaxTokenBytes); err != nil {
		return fmt.Errorf("owner %.64q: its kind %w", o, err)
	}
	if err := checkToken(id, MaxTokenBytes); err != nil {
		return fmt.Errorf("owner %.64q: its id %w", o, err)
	}
	return nil
}

// ValidateName reports why name cannot name an event or a command. A name is
// one or more NATS tokens joined by dots.
func ValidateName(name string) error {
	if len(name) > MaxNameBytes {
		return fmt.Errorf("name %.64q is over %d bytes", name, MaxNameBytes)
	}
	for token := range strings.SplitSeq(name, ".") {
		if err := checkToken(token, MaxNameBytes); err != nil {
			return fmt.Errorf("name %.64q: a part of it %w", name, err)
		}
	}
	return nil
}

// checkToken returns errors that read as the predicate of a sentence.
func checkToken(token string, limit int) error {
	switch {
	case len(token) <= limit && isPlainToken(token):
		return nil
	case token == "":
		return errors.New("is empty")
	case len(token) > limit:
		return fmt.Errorf("is over %d bytes", limit)
	case token == "*" || token == ">":
		return errors.New("is a wildcard")
	case !utf8.ValidString(token):
		return errors.New("is not UTF-8")
	}
	for _, r := range token {
		if r == '.' || r == ' ' || unicode.IsControl(r) {
			return fmt.Errorf("holds %q", r)
		}
	}
	return nil
}

// isPlainToken is the fast path for the usual token, which is ASCII with no wildcard.
func isPlainToken(token string) bool {
	for i := range len(token) {
		if c := token[i]; c <= '*' || c == '.' || c == '>' || c > '~' {
			return false
		}
	}
	return token != ""
}
