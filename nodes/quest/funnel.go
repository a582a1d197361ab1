package quest

import "github.com/throughline-engine/throughline/nodes"

// A funnelHost counts a tree's steps and its success by itself. It must be told when a quest is
// accepted, which may be after its tree starts, and why it has failed.
type funnelHost interface {
	CountStart()
	CountFailure(reason string)
}

// CountsAttempts gives each quest a funnel, which other Managed trees lack.
func (attempt) CountsAttempts() {}

func countStart(c nodes.Context) {
	if host, ok := c.(funnelHost); ok {
		host.CountStart()
	}
}

func countFailure(c nodes.Context, reason string) {
	if host, ok := c.(funnelHost); ok {
		host.CountFailure(reason)
	}
}
