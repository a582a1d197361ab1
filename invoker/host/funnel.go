package host

import (
	"context"

	"github.com/throughline-engine/throughline/invoker/host/admin"
)

// Funnels says how far the attempts at a quest or tree have got, or gives the totals of each one if
// the request names none. It answers in full, where [admin.GetFunnels] may need several pages.
func (h *Host) Funnels(ctx context.Context, request admin.FunnelRequest) ([]admin.Funnel, error) {
	return h.commands.Funnels.Whole(ctx, request)
}
