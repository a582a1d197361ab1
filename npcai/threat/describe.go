package threat

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// A section is one heading of a brain's description, with the sentences that apply.
type section struct{ npcai.BrainPart }

func heading(title string, code ...any) *section {
	return &section{npcai.BrainPart{Description: nodes.Description{Title: title, Code: nodes.CodeOf(code...)}}}
}

func (s *section) add(applies bool, format string, args ...any) *section {
	for i, arg := range args {
		switch arg := arg.(type) {
		case time.Duration:
			args[i] = nodes.Plain(arg)
		case float64: // A distance that has been scaled has many digits.
			args[i] = math.Round(100*arg) / 100
		}
	}
	if applies {
		s.Details = append(s.Details, fmt.Sprintf(format, args...))
	}
	return s
}

func (r *rules) describe(nodes.Surroundings) npcai.BrainPart {
	brain := heading("Fights whoever threatens it most").add(true, "Thinks every %s", r.interval).BrainPart
	sections := slices.Concat([]*section{r.describeStart(), r.describeFight()}, r.describeSpells(), []*section{r.describeEnd()})
	if r.flees() {
		brain.Title = "Runs from players, and never fights"
		sections = []*section{heading("Fleeing").add(true, "Runs %g away from the nearest player within %g", r.Flee.Distance, r.Flee.Range)}
	}
	for _, s := range append(sections, r.describePeace(), r.describeHooks()) {
		if len(s.Details) > 0 {
			brain.Parts = append(brain.Parts, s.BrainPart)
		}
	}
	brain.Source = r.source
	return brain
}

func (r *rules) describeStart() *section {
	a := r.Aggro
	return heading("Starting a fight", a.Prey).
		add(a.Level == 0, "Attacks nobody unprovoked").
		add(a.Level > 0, "Looks for prey among %s within %g, at aggro level %d", a.Among.Describe(), r.reach, a.Level).
		add(a.Level > 0 && a.Prey != nil, "Attacks only if %s", nodes.Plain(a.Prey)).
		add(a.Level > 0 && a.Grey != nil, "Leaves alone players far above its level").
		add(a.NeedsSight, "Needs a clear line of sight").
		add(a.Grace > 0, "Starts no fight for %s after it spawns", a.Grace).
		add(r.Friends.CallRange > 0, "Calls its group within %g", r.Friends.CallRange).
		add(r.Friends.Comes, "Comes when its group calls").
		add(r.Service.Lord == Master, "Fights for its master").
		add(r.Service.Lord == Caster, "Fights for whoever gave it this brain").
		add(r.Service.OneTarget, "Attacks only the target that it was created with")
}

func (r *rules) describeFight() *section {
	l, m := r.List, r.Margins
	return heading("Choosing a target").
		add(true, "Threat counts in full within %g, and falls to a third with each further %g", l.FullWithin, l.ThirdEvery).
		add(l.HealPercent > 0, "%d%% of a heal counts against the healer", l.HealPercent).
		add(l.SplitHeals, "A heal's threat is shared among all who fight the healed").
		add(l.MasterPercent > 0, "%d%% of a pet's damage counts against its master", l.MasterPercent).
		add(m.Near > 0 || m.Far > 0, "Changes target at %d%% of the present one's threat within %g, and at %d%% beyond", m.Near, m.Within, m.Far).
		add(r.Retreat.Below > 0, "Flees for %s below %.3g%% of its health", r.Retreat.Time, 100*r.Retreat.Below)
}

func (r *rules) describeSpells() (all []*section) {
	for i, s := range slices.Concat(r.Defensive, r.Offensive) {
		kind := "Offensive"
		if i < len(r.Defensive) {
			kind = "Defensive"
		}
		all = append(all, heading(kind+" spell "+s.Name, s.When).
			add(s.Range > 0, "Range %g", s.Range).add(true, "Cooldown %s", s.Cooldown).
			add(s.CastTime > 0, "Takes %s to cast", s.CastTime).add(s.Cost > 0, "Costs %g", s.Cost).
			add(s.When != nil, "Only if %s", nodes.Plain(s.When)))
	}
	return all
}

func (r *rules) describeEnd() *section {
	l := r.Leash
	return heading("Giving up").
		add(true, "After %s with no attack and no new threat", r.List.Patience).
		add(true, "Forgets whoever is beyond %g", r.List.Range).
		add(r.List.LoseStealthed > 0, "Forgets whoever stays stealthed for %s", r.List.LoseStealthed).
		add(l.Distance > 0 && l.Distance < npcai.MaxCoordinate, "When it is %g from home", l.Distance).
		add(l.Time > 0, "After %s further than %g from home", l.Time, max(l.Area, r.Walk.NearSpawn)).
		add(l.Unreachable > 0, "After %s of failing to reach its target", l.Unreachable)
}

func (r *rules) describePeace() *section {
	w := r.Walk
	return heading("At peace").
		add(r.isPet(), "Follows its master at %g, and is released beyond %g", r.Service.FollowDistance, r.Service.Leash).
		add(!r.isPet() && w.RoamRadius == 0, "Stays at home, or patrols its path if it has one").
		add(w.RoamRadius > 0, "Roams within %g of home, with pauses of %s to %s", w.RoamRadius, w.MinPause, w.MaxPause).
		add(r.Respawn.Delay > 0 && r.Respawn.Variance == 0, "Comes back %s after it dies", r.Respawn.Delay).
		add(r.Respawn.Variance > 0, "Comes back %s after it dies, give or take %s", r.Respawn.Delay, r.Respawn.Variance)
}

func (r *rules) describeHooks() *section {
	h := r.Hooks
	s := heading("Code of its own", h.ChooseTarget, h.MayAttack, h.OnEvent).
		add(h.ChooseTarget != nil, "Chooses its target").add(h.MayAttack != nil, "Decides whom it may attack").add(h.OnEvent != nil, "Hears each event")
	for _, name := range slices.Sorted(maps.Keys(r.States)) {
		if code := nodes.CodeOf(r.States[name].Enter, r.States[name].Leave, r.States[name].Think); len(code) > 0 {
			s.Details, s.Code = append(s.Details, "Runs in the state "+name), append(s.Code, code...)
		}
	}
	return s
}
