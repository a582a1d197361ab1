package streams

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
)

// The codes with which JetStream refuses a number of replicas.
const (
	noSuitablePeers = 10005
	notClustered    = 10074
	// noTier comes from an account that has limits for other numbers of replicas only.
	noTier = 10120
)

// Replicated calls configure with the number of replicas that a stream should have: one on a
// lone server, and three on a cluster, or fewer if that or the account has no place for more.
//
// The server's greeting can only rule a cluster out. A leaf node always names a cluster, and its
// streams may be on other servers.
func Replicated(ctx context.Context, js jetstream.JetStream, configure func(replicas int) error) error {
	if js.Conn().ConnectedClusterName() == "" && js.Options().APIPrefix == jetstream.DefaultAPIPrefix {
		return configure(1)
	}
	err := configure(3)
	if HasCode(err, noSuitablePeers, noTier) {
		err = configure(2)
	}
	if HasCode(err, notClustered, noTier) || HasCode(err, storageExceeded) && isLone(ctx, js) {
		return configure(1)
	}
	return err
}

// isLone reports whether JetStream is on a single server. Such a server counts three replicas
// against the account's storage before it says that it cannot keep them. So this asks for a stream
// that takes no storage and that no cluster can place either, and reads the refusal.
func isLone(ctx context.Context, js jetstream.JetStream) bool {
	const name = "THROUGHLINE_PROBE"
	_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: name, Replicas: 3, MaxBytes: 1, Placement: &jetstream.Placement{Tags: []string{name}}})
	return HasCode(err, notClustered)
}
