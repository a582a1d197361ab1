package backend

import (
	"fmt"
	"log/slog"

	"github.com/throughline-engine/throughline/events"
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

// OtherWorldWarning is for a world that was saved under one name and is given another. It returns
// "" if the names agree, or if one is unknown, as in the oldest saves.
func OtherWorldWarning(saved, now events.World) string {
	if saved == "" || now == "" || saved == now {
		return ""
	}
	return fmt.Sprintf("this was saved from the world %.64q, and now replaces the world %q", saved, now)
}
