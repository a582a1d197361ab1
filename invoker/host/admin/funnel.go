package admin

// GetFunnels says how far the attempts at a quest or tree have got.
const GetFunnels Command[FunnelRequest, FunnelAnswer] = "funnel"

// A FunnelRequest selects attempts by the day and the version at which they started.
type FunnelRequest struct {
	// Tree names a quest or a plain tree. If it is empty, the answer has the totals of each one
	// that has been started, without their steps.
	Tree string `json:"tree,omitempty"`
	// From and To are the first and last day, in UTC and of the form 2006-01-02. Either may be empty.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Version is zero for all.
	Version uint64 `json:"version,omitempty"`
	// ByDay and ByVersion ask for a funnel for each. ByDay needs a Tree.
	ByDay     bool `json:"by_day,omitempty"`
	ByVersion bool `json:"by_version,omitempty"`
	// Skip is the Next of the answer before.
	Skip int `json:"skip,omitempty"`
}

// A FunnelAnswer has funnels in order of tree, day and version.
type FunnelAnswer struct {
	Funnels []Funnel `json:"funnels"`
	// Next is zero unless NATS could not carry all of them.
	Next int `json:"next,omitempty"`
}

// A Funnel follows the attempts that started on a day or at a version, or else all that were selected.
type Funnel struct {
	Tree    string `json:"tree"`
	Day     string `json:"day,omitempty"`
	Version uint64 `json:"version,omitempty"`
	// Started is the sum of Active, Completed, Failed and Abandoned.
	Started uint64 `json:"started"`
	Active  uint64 `json:"active"`
	// Steps are in the order of today's definition, followed by those that it no longer has.
	Steps     []FunnelStep `json:"steps,omitempty"`
	Completed FunnelCount  `json:"completed"`
	Failed    FunnelCount  `json:"failed"`
	Abandoned FunnelCount  `json:"abandoned"`
	// Failures divide Failed by reason, the commonest first.
	Failures []FunnelFailure `json:"failures,omitempty"`
}

// A FunnelCount is a number of attempts, and how long after their starts they got there. The
// percentiles are estimates.
type FunnelCount struct {
	Count        uint64  `json:"count"`
	TotalSeconds float64 `json:"total_seconds"`
	MeanSeconds  float64 `json:"mean_seconds"`
	P50Seconds   float64 `json:"p50_seconds"`
	P90Seconds   float64 `json:"p90_seconds"`
	P99Seconds   float64 `json:"p99_seconds"`
}

// A FunnelStep counts the attempts that have entered a step, whether or not they have finished it.
type FunnelStep struct {
	Node string `json:"node"`
	// Removed says that today's definition has no such step.
	Removed bool `json:"removed,omitempty"`
	FunnelCount
}

// A FunnelFailure counts the attempts that failed for one reason.
type FunnelFailure struct {
	Reason string `json:"reason"`
	FunnelCount
}
