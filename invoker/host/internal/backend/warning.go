package backend

import (
	"fmt"
	"log/slog"
)

// A RepeatedWarning logs an error that recurs only when its text changes.
type RepeatedWarning struct{ last string }

// Clear has the next error logged, whatever it is.
func (w *RepeatedWarning) Clear() { w.last = "" }

func (w *RepeatedWarning) Log(to *slog.Logger, message string, err error) {
	if text := fmt.Sprint(err); text != w.last {
		w.last = text
		to.Warn(message, "error", text)
	}
}
