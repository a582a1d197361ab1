package streams

import (
	"fmt"

	"github.com/nats-io/nats.go"
)

// The client drops a subscription's messages without a word to their senders once this many have
// yet to reach its callback. That takes a burst so large that even refusing them falls behind.
const maxPending, maxPendingBytes = 1 << 20, 64 << 20

// Subscribe calls receive with each message of a subject until done closes, through reconnects too.
// receive must not wait: it queues a message or sheds it.
//
// It uses a callback because the client's NextMsg takes a game's Status header for an error.
func Subscribe(conn *nats.Conn, subject string, done <-chan struct{}, receive nats.MsgHandler) error {
	sub, err := conn.Subscribe(subject, receive)
	if err != nil {
		return fmt.Errorf("subscribe to %s: %w", subject, err)
	}
	go func() {
		<-done
		_ = sub.Unsubscribe() // fails only on a closed connection
	}()
	return sub.SetPendingLimits(maxPending, maxPendingBytes)
}
