package invokertest

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
)

// Import begins the story with an exported owner, to reproduce what happened to it.
// The owner keeps its name and stands in for [Player]. The story begins at the time of
// the export, unless a later [StartAt] says otherwise.
func Import(exported []byte) Option {
	var head struct {
		Owner events.Owner `json:"owner"`
		At    time.Time    `json:"at"`
	}
	_ = json.Unmarshal(bytes.TrimPrefix(exported, []byte("\uFEFF")), &head) // the import itself says what is wrong
	return func(s *settings) {
		s.player, s.exported = head.Owner, append([]byte{}, exported...)
		if !head.At.IsZero() {
			s.start = head.At
		}
	}
}

// importPlayer is a step, so that what a patch sends on arrival can be expected.
func (s *Story) importPlayer() {
	s.t.Helper()
	s.step("an exported owner is imported", func(inv *invoker.Invoker) error {
		_, err := inv.Import(s.exported, "")
		return err
	})
	snapshot, err := s.live.Snapshot()
	s.must(err)
	saved, err := savedRequests(snapshot)
	s.must(err)
	for _, request := range saved {
		if !slices.ContainsFunc(s.requests, func(c events.Command) bool { return c.ID == request.ID && c.Owner == request.Owner }) {
			s.requests = append(s.requests, request)
		}
	}
}
