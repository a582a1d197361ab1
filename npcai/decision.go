package npcai

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"
)

const (
	// maxDecisions is how many an NPC keeps, and maxDetails how many scores and threats each has.
	maxDecisions, maxDetails = 32, 8
	// maxTextBytes bounds each text of a decision.
	maxTextBytes = 300
	// maxKinds bounds the kinds of decision whose last choice an NPC remembers.
	maxKinds = 16
)

// A Decision is one choice of a mind, as the query "npc.why" shows it.
type Decision struct {
	// AgoMS is how long before the query it was made, in milliseconds.
	AgoMS int64  `json:"ago_ms"`
	Brain string `json:"brain"`
	// Kind says what was being decided, such as "target", and Choice what came of it.
	Kind   string `json:"kind"`
	Choice string `json:"choice"`
	// Repeats is how often the same was decided straight before. Only the last of such a run is kept.
	Repeats int `json:"repeats,omitempty"`

	// The mind may fill in these four. Reason is for people to read. File and Line are
	// where the content that decided is written.
	Reason string  `json:"reason,omitempty"`
	Scores []Score `json:"scores,omitempty"`
	File   string  `json:"file,omitempty"`
	Line   int     `json:"line,omitempty"`

	// Event is the one that the mind was handling, if any, and Source is who caused it.
	Event  string `json:"event,omitempty"`
	Source string `json:"source,omitempty"`
	// Threats were the greatest on its list as it decided, the greatest first.
	Threats []ListedThreat `json:"threats,omitempty"`
	// Intent is what it wanted of its body when it had finished the think or the event.
	Intent Intent `json:"intent,omitzero"`

	at time.Duration
}

// A Score is what one of a decision's options was worth.
type Score struct {
	Name  string  `json:"name"`
	Score float64 `json:"score"`
}

// Decided records a choice for the query "npc.why", unless it is the same as the last of its kind.
// A mind may therefore call it in every think. It returns the record for the mind to add its
// reasons to, or nil if it made none:
//
//	if d := n.Decided("state", "flee"); d != nil {
//		d.Reason = fmt.Sprintf("health is %v", n.Body().Health)
//	}
//
// Records are not saved and most of a large crowd has none, so play must never depend on the result.
func (n *NPC) Decided(kind, choice string) *Decision {
	if !n.Recording() || !n.decisions.changes(kind, choice) {
		return nil
	}
	return n.record(kind, choice)
}

// Acted is [NPC.Decided] for what is done once, such as a cast, and so is recorded each time.
func (n *NPC) Acted(kind, choice string) *Decision {
	if !n.Recording() {
		return nil
	}
	return n.record(kind, choice)
}

// Recording reports whether the NPC's decisions are being recorded. A mind needs it only
// if even the name of its choice takes work.
func (n *NPC) Recording() bool {
	if n.decisions != nil {
		return true
	}
	z := n.zone
	wanted := len(n.threats) > 0 || n.target != "" || len(z.npcs.byID) <= smallZone && z.liveLogs.Load() < fewLogs
	return wanted && z.decisions.assign(n, z.now, false)
}

func (n *NPC) record(kind, choice string) *Decision {
	d := Decision{at: n.zone.now, Brain: n.active().brain.Name, Kind: kind, Choice: choice, Threats: n.greatestThreats()}
	if running := &n.zone.minds.running; running.npc == n {
		d.Event, d.Source = running.event.Name, running.event.Source
	}
	return n.decisions.add(d)
}

// recordEnd records the NPC's death or removal.
func (n *NPC) recordEnd(last Event) {
	if n.decisions != nil && n.living() {
		d := n.record("life", "ended")
		d.Event, d.Source = last.Name, last.Source
	}
}

// greatestThreats asks the mind for its weights. That does not count as work or as an input of the
// think, so that a recorded NPC thinks exactly when any other would.
func (n *NPC) greatestThreats() []ListedThreat {
	if len(n.threats) == 0 {
		return nil
	}
	d := &n.zone.minds
	defer func(in inputs, visits int) { d.inputs, d.visits = in, visits }(d.inputs, d.visits)
	all := make([]ListedThreat, len(n.threats))
	for i, t := range n.threats {
		all[i] = ListedThreat{Threat: t, Effective: t.Base}
	}
	_ = n.weigh(all) // After a fault, the bases stand.
	return greatest(all)
}

func greatest(all []ListedThreat) []ListedThreat {
	slices.SortStableFunc(all, func(a, b ListedThreat) int { return cmp.Compare(b.Effective, a.Effective) })
	return firstDetails(all)
}

func (n *NPC) weigh(threats []ListedThreat) (err error) {
	defer recoverTo(&err)
	if weigher, weighs := n.Mind().(Weigher); weighs {
		for i := range threats {
			threats[i].Effective = weigher.Effective(n, threats[i].Threat)
		}
	}
	return nil
}

// firstDetails copies what it keeps of a long list, so that the rest can be freed.
func firstDetails[T any](all []T) []T {
	if len(all) > maxDetails {
		return slices.Clone(all[:maxDetails])
	}
	return all
}

// A decisionLog holds the recent decisions of one NPC.
type decisionLog struct {
	npc *NPC
	// since is when recording began, and used is the time of the last record or query.
	since, used time.Duration
	// asked says that a query has asked about it.
	asked bool
	// ring holds record number i at i%maxDecisions. Of those made, the first finished are complete.
	ring           []*Decision
	made, finished int
	last           []lastChoice
}

type lastChoice struct{ kind, choice string }

// changes notes a choice, and reports whether it differs from the last of its kind.
func (l *decisionLog) changes(kind, choice string) bool {
	for i := range l.last {
		if last := &l.last[i]; last.kind == kind {
			changed := last.choice != choice
			last.choice = choice
			return changed
		}
	}
	if len(l.last) == maxKinds {
		l.last = slices.Delete(l.last, 0, 1)
	}
	l.last = append(l.last, lastChoice{kind, choice})
	return true
}

func (l *decisionLog) add(d Decision) *Decision {
	if newest := l.made - 1; newest >= 0 {
		if was := l.ring[newest%maxDecisions]; was.Kind == d.Kind && was.Choice == d.Choice && was.Brain == d.Brain {
			d.Repeats, l.made, l.finished = was.Repeats+1, newest, min(l.finished, newest)
		}
	}
	if len(l.ring) == l.made && l.made < maxDecisions {
		l.ring = append(l.ring, nil)
	}
	l.ring[l.made%maxDecisions] = &d
	l.made, l.used = l.made+1, d.at
	return &d
}

// finish completes the records of a call to the mind, once that has returned. l may be nil.
func (l *decisionLog) finish() {
	if l == nil {
		return
	}
	for l.finished = max(l.finished, l.made-maxDecisions); l.finished < l.made; l.finished++ {
		d := l.ring[l.finished%maxDecisions]
		if d.Intent = l.npc.intents.body; len(d.Intent.With) > maxTextBytes {
			d.Intent.With = ""
		}
		d.Kind, d.Choice, d.Reason, d.File = clip(d.Kind), clip(d.Choice), clip(d.Reason), clip(d.File)
		d.Scores = bestScores(d.Scores)
	}
}

// bestScores copies the highest scores, in a form that JSON can hold.
func bestScores(all []Score) (best []Score) {
	for _, s := range all {
		if s.Score > math.Inf(-1) {
			best = append(best, Score{clip(s.Name), min(s.Score, math.MaxFloat64)})
		}
	}
	slices.SortStableFunc(best, func(a, b Score) int { return cmp.Compare(b.Score, a.Score) })
	return firstDetails(best)
}

func clip(text string) string {
	if len(text) > maxTextBytes {
		return strings.ToValidUTF8(text[:maxTextBytes], "") + "…"
	}
	return text
}
