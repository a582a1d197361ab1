package natsbus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
)

// writeFailure matches what the server says when it gives up on a stream, or on all of JetStream.
// It is matched with the format and not the text, in which a client could have put any words.
var writeFailure = regexp.MustCompile(`(?i)critical write error|will be disabled|disabling JetStream`)

// serverLog passes the server's log on, and keeps its first fatal error and its first failure to
// write, which the server reports in no other way.
type serverLog struct {
	to            *slog.Logger
	fatal, broken chan error
}

func (l serverLog) Noticef(format string, v ...any) { l.log(slog.LevelDebug, format, v) }
func (l serverLog) Debugf(format string, v ...any)  { l.log(slog.LevelDebug, format, v) }
func (l serverLog) Tracef(format string, v ...any)  { l.log(slog.LevelDebug, format, v) }
func (l serverLog) Warnf(format string, v ...any)   { l.log(slog.LevelWarn, format, v) }
func (l serverLog) Errorf(format string, v ...any)  { l.log(slog.LevelError, format, v) }

func (l serverLog) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, v...):
	default:
		l.log(slog.LevelError, format, v)
	}
}

func (l serverLog) log(level slog.Level, format string, v []any) {
	text := fmt.Sprintf(format, v...)
	l.to.Log(context.Background(), level, "NATS server", "says", text)
	if level >= slog.LevelWarn && writeFailure.MatchString(format) {
		select {
		case l.broken <- errors.New(text):
		default:
		}
	}
}

func orDiscard(log *slog.Logger) *slog.Logger {
	return cmp.Or(log, slog.New(slog.DiscardHandler))
}
