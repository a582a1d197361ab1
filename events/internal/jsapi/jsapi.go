// Package jsapi opens JetStream, in whichever domain it is. It is apart from natsbus so that a
// game's client does not link the embedded server.
package jsapi

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Open returns the JetStream of a domain, or with none that of the server which conn has reached.
func Open(conn *nats.Conn, domain string, opts ...jetstream.JetStreamOpt) (jetstream.JetStream, error) {
	if strings.ContainsAny(domain, ".*>") || strings.ContainsFunc(domain, unicode.IsSpace) {
		return nil, fmt.Errorf("JetStream domain %.64q: want one word, with no dot or wildcard", domain)
	}
	prefix := jetstream.DefaultAPIPrefix
	if domain != "" {
		prefix = "$JS." + domain + ".API."
	}
	// The prefix is always given, so that Options().APIPrefix has it for the requests that we make ourselves.
	return jetstream.NewWithAPIPrefix(conn, prefix, opts...)
}
