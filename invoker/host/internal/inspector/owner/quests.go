package owner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/nodes/quest"
)

const questsPerPage = 20

// A questLog is one page of the log that the game shows to the player, for one status.
type questLog struct {
	Status  quest.Status
	Tabs    []logTab
	Entries []logEntry
	Pager   web.Pager
	Journal quest.Journal
}

type logTab struct {
	Status         quest.Status
	Label, Address string
	// Count is left at zero for the statuses that the journal does not count.
	Count int
}

type logEntry struct {
	quest.LogEntry
	Owner events.Owner
	// SetAside says that its run is, for which the log has no word.
	SetAside bool
}

func (e logEntry) PlayLeft() time.Duration { return time.Duration(e.PlaySecondsLeft) * time.Second }

// readLog returns nil if the game has no quests.
func (s section) readLog(r *web.Request, st *standing) (*questLog, error) {
	if !slices.ContainsFunc(st.outlines, func(o invoker.Outline) bool { return drawing.Category(o) == "quest" }) {
		return nil, nil //nolint:nilnil // the page then leaves the log out
	}
	log := &questLog{Status: cmp.Or(quest.Status(r.Query("quests")), quest.Active)}
	if err := s.query(r.Context(), st.Owner, "journal", &log.Journal); err != nil {
		return nil, err
	}
	counts := map[quest.Status]int{}
	for _, taken := range log.Journal.Quests {
		counts[taken.Status]++
	}
	for _, status := range []quest.Status{quest.Active, quest.Completed, quest.Failed, quest.Available, quest.Locked} {
		address := ownerAddress(st.Owner) + "&quests=" + string(status) + "#quests"
		log.Tabs = append(log.Tabs, logTab{status, capitalize(string(status)), address, counts[status]})
	}
	after := r.Query("after")
	entries, next, err := s.queryLog(r.Context(), st, events.Data{"status": string(log.Status), "limit": questsPerPage, "after": after})
	if log.Entries = entries; next != "" {
		log.Pager.Next = r.Link("after", next) + "#quests"
	}
	if after != "" {
		log.Pager.Previous = r.Link("after", "") + "#quests"
	}
	return log, err
}

func (s section) queryLog(ctx context.Context, st *standing, args events.Data) (entries []logEntry, next string, _ error) {
	body, err := args.Body()
	if err != nil {
		return nil, "", err
	}
	text, err := s.Owners.Glance(ctx, st.Owner, "quest.log", body)
	if err != nil {
		return nil, "", err
	}
	var page quest.LogPage
	err = json.Unmarshal(text, &page)
	for _, e := range page.Quests {
		in := st.Run(e.Quest)
		entries = append(entries, logEntry{e, st.Owner, in != nil && in.SetAside})
	}
	return entries, page.Next, err
}

// describeLock says what keeps the owner from a quest, but not until when.
func describeLock(lock quest.Lock) string {
	others := strings.Join(lock.Quests, " or ")
	if endings := slices.Concat(lock.Outcomes, lock.Reasons); len(endings) > 0 {
		others += " (as " + strings.Join(endings, " or ") + ")"
	}
	switch lock.Kind {
	case quest.LockAfter, quest.LockAfterAny:
		return "Opens when " + others + " is completed"
	case quest.LockAfterFailure:
		return "Opens when " + others + " has failed"
	case quest.LockRival:
		return "Shut out by its rival " + others
	case quest.LockPartySize:
		return fmt.Sprintf("Needs a party of %d or more", lock.Members)
	case quest.LockAttempted:
		return "Its one attempt has been made"
	case quest.LockSeason:
		return "Its season has not begun"
	case quest.LockSeasonOver:
		return "Its season is over"
	case quest.LockCooldown:
		return "On cooldown"
	case quest.LockPaused, quest.LockWithdrawn:
		return capitalize(string(lock.Kind)) + " by an operator"
	case quest.LockOwner:
		return "For another kind of owner"
	default:
		return "Its condition is not met"
	}
}

// describeReward puts a reward that has yet to be earned into a few words.
func describeReward(r quest.ListedReward) string {
	var parts []string
	for _, option := range r.Options {
		parts = append(parts, describeReward(option))
	}
	for _, tier := range r.Tiers {
		parts = append(parts, fmt.Sprintf("%s from %d contributed", describeReward(tier), tier.AtLeast))
	}
	if len(parts) > 0 {
		return strings.Join(parts, " or ")
	}
	if r.Data.Len() > 0 {
		parts = append(parts, goods(r.Data))
	}
	for _, field := range r.Computed {
		parts = append(parts, field+" (worked out when paid)")
	}
	text := cmp.Or(strings.Join(parts, ", "), r.ID)
	if r.ToMembers {
		text += " for each member"
	}
	return text
}

// goods writes the data of a reward as in: gold 20, item "sword".
func goods(data events.Value) string {
	var fields []string
	for name, value := range data.Fields() {
		fields = append(fields, name+" "+web.Clip(value))
	}
	return web.Clip(strings.Join(fields, ", "))
}

// capitalize is for the project's own words, which are ASCII.
func capitalize(word string) string { return strings.ToUpper(word[:1]) + word[1:] }
