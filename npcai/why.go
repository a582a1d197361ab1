package npcai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// WhyQuery names the query that a zone answers with an [Explanation]. Its arguments are
// "npc", an id, and "limit", which if given is the most decisions to list.
const WhyQuery = "npc.why"

// An Explanation says what an NPC is doing, and how it came to.
type Explanation struct {
	// NPC is as the query "npcs" lists it. The state of one that has been removed is "REMOVED".
	NPC Listed `json:"npc"`
	// Style is that of the brain in charge.
	Style string `json:"style,omitempty"`
	// Idle is why the NPC is not thinking: "asleep", "paused", "no_body", "dead", "removed" or
	// "set_aside". If it is empty, NextThinkMS is the time until it does.
	Idle        string `json:"idle,omitempty"`
	NextThinkMS int64  `json:"next_think_ms"`
	// Body and Head are its standing intents.
	Body Intent `json:"body,omitzero"`
	Head Intent `json:"head,omitzero"`
	// RecordedMS is for how long its decisions have been recorded. It is 0 if this query began that.
	RecordedMS int64 `json:"recorded_ms"`
	// Decisions are the newest, in the order in which they were made. Earlier counts those before them.
	Decisions []Decision `json:"decisions"`
	Earlier   int        `json:"earlier,omitempty"`
}

// Answers implements [nodes.Answerer].
func (x *extension) Answers() map[string]nodes.Answer {
	return map[string]nodes.Answer{WhyQuery: explain, StatusQuery: answerStatus, PageQuery: listPage, MapQuery: answerMap}
}

// parseArguments reports whether a query's arguments fit a struct. None at all do.
func parseArguments(args events.Body, to any) bool {
	decoder := json.NewDecoder(strings.NewReader(string(args)))
	decoder.DisallowUnknownFields()
	return args == "" || decoder.Decode(to) == nil
}

type whyArguments struct {
	NPC   string `json:"npc"`
	Limit int    `json:"limit"`
}

func parseWhy(args events.Body) (q whyArguments, _ error) {
	if !parseArguments(args, &q) || q.NPC == "" || q.Limit < 0 {
		return q, fmt.Errorf(`%w: want an id in "npc", at most a "limit" above 0 beside it`, nodes.ErrBadArguments)
	}
	return q, nil
}

// explain begins to record the NPC if need be, which is no change to the world: records are never saved,
// and no mind can read them.
func explain(s nodes.Scope, args events.Body) (any, error) {
	q, err := parseWhy(args)
	if err != nil {
		return nil, err
	}
	unknown := fmt.Errorf("%w: %s has no npc %.64q", nodes.ErrBadArguments, s.Owner(), q.NPC)
	z, ok := s.Resident().(*zone)
	if !ok {
		return nil, unknown
	}
	now := max(z.now, s.Clock())
	e := Explanation{NPC: Listed{ID: q.NPC, Threat: []ListedThreat{}}, Decisions: []Decision{}}
	n, log := z.npcs.byID[q.NPC], z.decisions.byID[q.NPC]
	switch aside, isAside := z.saves.aside[q.NPC]; {
	case isAside:
		e.NPC.Brain, e.NPC.State, e.Idle = aside.brain, "SET_ASIDE", "set_aside"
		return e, nil
	case n != nil:
		if n.decisions == nil {
			z.decisions.assign(n, now, true)
			n.skip.until = 0 // Its next think shows what it has decided.
		}
		e.describe(n, now)
		log = n.decisions
	case log != nil:
		n = log.npc
		e.NPC.Brain, e.Style, e.NPC.Pos, e.NPC.State, e.Idle = n.own.brain.Name, n.own.brain.Style, n.body.Pos, "REMOVED", "removed"
	default:
		return nil, unknown
	}
	log.used, log.asked = now, true
	e.list(log, now, cmp.Or(q.Limit, maxDecisions))
	return e, nil
}

func (e *Explanation) describe(n *NPC, now time.Duration) {
	e.NPC, e.Style, e.Body, e.Head = n.listed(), n.active().brain.Style, n.intents.body, n.intents.head
	z := n.zone
	// Asking the scheduler changes which player it tries first, and that is a part of play.
	defer func(near *Entity) { n.nearPlayer = near }(n.nearPlayer)
	switch {
	case n.dead:
		e.Idle = "dead"
	case z.sync.Paused:
		e.Idle = "paused"
	case !n.body.indexed() || !n.body.Alive():
		e.Idle = "no_body"
	case n.asleep || !z.schedule.staysAwake(n):
		e.Idle = "asleep"
	default:
		e.NextThinkMS = max(n.due-now, 0).Milliseconds()
	}
}

func (e *Explanation) list(l *decisionLog, now time.Duration, limit int) {
	l.finish() // A record may have been made outside the NPC's own mind.
	e.RecordedMS, e.Earlier = (now - l.since).Milliseconds(), l.made-min(len(l.ring), limit)
	for i := e.Earlier; i < l.made; i++ {
		d := *l.ring[i%maxDecisions]
		d.AgoMS = (now - d.at).Milliseconds()
		e.Decisions = append(e.Decisions, d)
	}
}
