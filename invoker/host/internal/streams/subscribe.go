package streams

import (
	"fmt"

	"github.com/nats-io/nats.go"
)

// Past these limits, messages that wait on one subscription are shed.
const maxWaiting, maxWaitingBytes = 1 << 16, 16 << 20

// Subscribe passes on the wanted messages of a subject until done closes, through reconnects too.
// It uses a callback because the client's NextMsg takes a game's Status header for an error.
func Subscribe(conn *nats.Conn, subject string, done <-chan struct{}, wanted func(*nats.Msg) bool) (<-chan *nats.Msg, error) {
	arrived := make(chan *nats.Msg)
	sub, err := conn.Subscribe(subject, func(msg *nats.Msg) {
		if wanted(msg) {
			select {
			case arrived <- msg:
			case <-done:
			}
		}
	})
	if err != nil {
		return nil, fmt.Errorf("subscribe to %s: %w", subject, err)
	}
	go func() {
		<-done
		_ = sub.Unsubscribe() // fails only on a closed connection
	}()
	return arrived, sub.SetPendingLimits(maxWaiting, maxWaitingBytes)
}
