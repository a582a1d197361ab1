package events

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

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
