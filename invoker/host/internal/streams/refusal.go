package streams

import (
	"errors"
	"net/http"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// The codes with which JetStream refuses a stream's configuration.
const (
	tooManyStreams  = 10027
	storageExceeded = 10047
	invalidConfig   = 10052
	invalidUpdate   = 10069
	sizeRequired    = 10113
	sizeTooLarge    = 10122
)

// Refusal takes the error of creating or updating a stream. If the server will not take the
// configuration, it marks the error as final and says what to change. sizeFlag sets the stream's
// size. The error of a server that cannot answer for the moment is returned as it is.
func Refusal(err error, sizeFlag string) error {
	api, refused := errors.AsType[*jetstream.APIError](err)
	if !refused {
		return err
	}
	if api.ErrorCode == noSuitablePeers && strings.Contains(api.Description, "insufficient storage") && !strings.Contains(api.Description, "offline") {
		return unusable("%w: lower %s, or raise the servers' max_file_store", err, sizeFlag)
	}
	switch api.ErrorCode {
	case noSuitablePeers, jetstream.JSErrCodeStreamNameInUse:
		return err // The cluster is still forming, or another process is creating the stream.
	case sizeRequired:
		return unusable("%w: give %s", err, sizeFlag)
	case sizeTooLarge:
		return unusable("%w: lower %s, or raise the account's disk_max_stream_bytes", err, sizeFlag)
	case storageExceeded:
		return unusable("%w: lower %s or another stream's limit, or give the account (max_file) and the server (max_file_store) more room", err, sizeFlag)
	case invalidConfig:
		if strings.Contains(api.Description, "duplicates window") { // The code is shared with other faults.
			return unusable("%w: lower --dedupe-window, or raise the server's jetstream.limits.duplicate_window", err)
		}
	case tooManyStreams:
		return unusable("%w: raise the account's max_streams", err)
	}
	if api.Code == http.StatusBadRequest || HasCode(err, invalidConfig, invalidUpdate) {
		return unusable("%w", err)
	}
	return err
}
