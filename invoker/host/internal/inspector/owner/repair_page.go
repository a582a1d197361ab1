package owner

import (
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// A repairView is the page that repairs one tree of one owner.
type repairView struct {
	*standing
	Tree, Category string
	// Current is nil unless the tree is running or set aside, and Entry unless the quest log lists it.
	Current *run
	Entry   *logEntry
	// Whole are the repairs of the whole tree that fit where the owner stands. The dry run has the last word.
	Whole []option
	// Steps are the nodes at which the run waits, and Targets those to which it can be moved.
	Steps, Targets []step
	// MayPayAgain says that some repair on offer could lead back to a reward that was paid.
	MayPayAgain bool
	// Params are what a new run needs.
	Params []sample
}

// An option is one repair that the form offers.
type option struct {
	// Place is the value of the form's field of that name.
	Place, Label, Hint string
}

type step struct{ ID, Title string }

func (s section) repairPage(r *web.Request) (any, error) {
	st, err := s.readStanding(r)
	if err != nil {
		return nil, err
	}
	v := &repairView{standing: st, Tree: r.Query("tree")}
	outline, known := drawing.Find(st.outlines, v.Tree)
	switch v.Current, v.Category = st.Run(v.Tree), drawing.Category(outline); {
	case v.Tree == "":
		return nil, web.BadRequest(errors.New("name the quest, dialog or tree to repair"))
	case !known && v.Current == nil:
		return nil, web.NotFound(fmt.Errorf("no definition is named %.64q", v.Tree))
	case !known:
		return v, nil // Only a migration can bring it back.
	case v.Category == "quest":
		entries, _, err := s.queryLog(r.Context(), st, events.Data{"quest": v.Tree})
		if st.note("the quest log", err); len(entries) > 0 {
			v.Entry = &entries[0]
		}
	}
	if v.Current != nil {
		v.offerForRun(outline)
	}
	if v.Category == "quest" {
		v.offerForQuest(outline)
	}
	return v, nil
}

// Place returns the value of the field "place" that asks for an action.
func (v *repairView) Place(action, node string) string {
	place := url.Values{"tree": {v.Tree}, "action": {action}}
	if node != "" {
		place.Set("node", node)
	}
	return place.Encode()
}

func (v *repairView) offer(action, label, hint string) {
	v.Whole = append(v.Whole, option{v.Place(action, ""), label, hint})
}

func (v *repairView) offerForRun(outline invoker.Outline) {
	switch {
	case v.Category == "dialog": // To play it to its end would make the player's choices, and buy what is for sale.
		v.offer("complete", "End it", "The conversation closes as if it had come to its end. Nothing on the way is paid.")
	case v.Current.SetAside:
		v.offer("complete", "Complete it without its rewards", "To pay for it, move it to a step first.")
	default:
		v.offer(completePaid, "Complete it, and pay", "Plays the remaining steps as if the player had done them. No fee is charged, and no items are taken.")
		v.offer("complete", "Complete it without its rewards", "Skips the remaining steps, and what they would pay.")
	}
	v.MayPayAgain = true
	v.offer("fail", "Fail it", "Ends it as a failure.")
	v.offer("restart", "Restart it", "Goes back to the first step. Variables keep their values.")

	// A node is a step if none of its children is active.
	parents := map[int]bool{}
	for _, a := range v.Current.nodes {
		parents[outline.Nodes[a.Index].Parent] = true
	}
	for _, a := range v.Current.nodes {
		if n := outline.Nodes[a.Index]; n.ID != "" && !n.Shell && !parents[a.Index] {
			v.Steps = append(v.Steps, step{n.ID, n.Describe().Title})
		}
	}
	for _, n := range outline.Nodes {
		if n.ID != "" && !n.Shell {
			v.Targets = append(v.Targets, step{n.ID, n.Describe().Title})
		}
	}
}

func (v *repairView) offerForQuest(outline invoker.Outline) {
	status, again := quest.Locked, false // The log may hide a quest that is locked.
	if v.Entry != nil {
		status, again = v.Entry.Status, v.Entry.CanAccept || v.Entry.Lock.Kind != ""
	}
	if v.Current == nil {
		if v.Params = paramsOf(outline); status != quest.Completed || again {
			v.offer("grant", "Grant it", "Starts it, in spite of any lock, cooldown or limit.")
		}
		if status != quest.Completed && !slices.Contains(v.Expired, v.Tree) {
			v.offer(completePaid, "Complete it, and pay", "Starts it, and plays every step as if the player had done it.")
			v.offer("complete", "Complete it without its rewards", "It counts as completed, so the quests after it open.")
		}
	}
	if status != quest.Available && status != quest.Locked {
		v.MayPayAgain = true
		v.offer("reset", "Reset it", "Takes back the latest attempt, so that the player can take the quest again.")
	}
}
