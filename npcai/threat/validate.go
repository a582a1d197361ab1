package threat

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

const (
	// shortest catches a duration written as a bare number of milliseconds.
	shortest = 10 * time.Millisecond
	day      = 24 * time.Hour
	year     = 365 * day
	slowest  = 0.001
)

// within checks the range of a field. NaN is outside every range.
func within[T cmp.Ordered](field string, v, least, most T) error {
	if v >= least && v <= most {
		return nil
	}
	return fmt.Errorf("%s is %v: want %v to %v", field, v, least, most)
}

// zeroOrWithin checks a field that zero turns off.
func zeroOrWithin[T time.Duration | int](field string, v, least, most T) error {
	if v == 0 || v >= least && v <= most {
		return nil
	}
	return fmt.Errorf("%s is %v: want 0, or %v to %v", field, v, least, most)
}

func distance(field string, v float64) error { return within(field, v, 0, npcai.MaxCoordinate) }

func (b Brain) validate() error {
	if b.Pace == (Pace{}) && b.List == (List{}) {
		return errors.New("has no settings: start from threat.Standard or a variant")
	}
	if b.Aggro.Prey == nil {
		return errors.New("has no Aggro.Prey")
	}
	return cmp.Or(
		within("Pace.Interval", b.Pace.Interval, shortest, day),
		within("Pace.Hurry", b.Pace.Hurry, 0, day),
		within("Pace.Least", b.Pace.Least, 0, day),
		within("Aggro.Level", b.Aggro.Level, 0, 100),
		within("the think interval", b.thinkInterval(), shortest, day),
		distance("Aggro.Range", b.Aggro.Range),
		distance("Aggro.MaxRange", b.Aggro.MaxRange),
		within("Aggro.Among", b.Aggro.Among, npcai.Players, npcai.Everyone),
		distance("List.FullWithin", b.List.FullWithin),
		within("List.ThirdEvery", b.List.ThirdEvery, 0.001, npcai.MaxCoordinate),
		within("List.Range", b.List.Range, 1, npcai.MaxCoordinate),
		within("List.MasterPercent", b.List.MasterPercent, 0, 100),
		within("List.HealPercent", b.List.HealPercent, 0, 10000),
		within("List.Patience", b.List.Patience, shortest, year),
		distance("Friends.CallRange", b.Friends.CallRange),
		distance("Walk.NearSpawn", b.Walk.NearSpawn),
		distance("Walk.RoamRadius", b.Walk.RoamRadius),
		within("Walk.MinPause", b.Walk.MinPause, 0, day),
		within("Walk.MaxPause", b.Walk.MaxPause, b.Walk.MinPause, day),
		within("Walk.Speed", b.Walk.Speed, slowest, 1),
		within("Walk.ReturnSpeed", b.Walk.ReturnSpeed, slowest, 1),
		within("Crowd.EvadeLoss", b.Crowd.EvadeLoss, 0, 1),
		within("Crowd.MissLoss", b.Crowd.MissLoss, 0, 1),
		distance("Flee.Range", b.Flee.Range),
		distance("Flee.Distance", b.Flee.Distance),
		within("Flee.Speed", b.Flee.Speed, slowest, 1),
		within("Service.Lord", b.Service.Lord, Nobody, Caster),
		distance("Service.FollowDistance", b.Service.FollowDistance),
		within("Service.Leash", b.Service.Leash, b.Service.FollowDistance, npcai.MaxCoordinate),
		within("Respawn.Delay", b.Respawn.Delay, 0, year),
		within("Respawn.Variance", b.Respawn.Variance, 0, b.Respawn.Delay),
		zeroOrWithin("Aggro.Grace", b.Aggro.Grace, shortest, day),
		zeroOrWithin("List.LoseStealthed", b.List.LoseStealthed, shortest, day),
		zeroOrWithin("Margins.Near", b.Margins.Near, 100, 1000),
		zeroOrWithin("Margins.Far", b.Margins.Far, 100, 1000),
		distance("Margins.Within", b.Margins.Within),
		b.validateLeash(),
		b.Retreat.validate(),
		validateStates(b.States),
		validateSpells(slices.Concat(b.Defensive, b.Offensive)),
	)
}

func validateSpells(spells []Spell) error {
	for i, s := range spells {
		if slices.ContainsFunc(spells[:i], func(earlier Spell) bool { return earlier.Name == s.Name }) {
			return fmt.Errorf("spell %q: two have this name", s.Name)
		}
		if err := cmp.Or(
			events.ValidateName(s.Name),
			distance("Range", s.Range),
			within("Cooldown", s.Cooldown, shortest, year),
			within("CastTime", s.CastTime, 0, day),
			within("Cost", s.Cost, 0, npcai.MaxCoordinate),
		); err != nil {
			return fmt.Errorf("spell %q: %w", s.Name, err)
		}
	}
	return nil
}

func (b Brain) validateLeash() error {
	l := b.Leash
	err := cmp.Or(
		distance("Leash.Distance", l.Distance),
		distance("Leash.Area", l.Area),
		zeroOrWithin("Leash.Time", l.Time, shortest, year),
		zeroOrWithin("Leash.Unreachable", l.Unreachable, shortest, year),
		zeroOrWithin("Leash.Return", l.Return, shortest, day),
	)
	switch {
	case err != nil:
		return err
	case b.Service.Lord != Nobody && (l.Distance > 0 || l.Time > 0):
		return errors.New("serves another, so it has no home for Leash.Distance or Leash.Time: see Service.Leash")
	case l.Distance > 0 && l.Distance <= max(b.Walk.NearSpawn, b.Walk.RoamRadius):
		return fmt.Errorf("Leash.Distance is %v: want more than Walk.NearSpawn and Walk.RoamRadius", l.Distance)
	case l.Return == 0 && (l.Distance > 0 || l.Time > 0 || l.Unreachable > 0):
		return errors.New("has a leash, but no Leash.Return to walk home in")
	}
	return nil
}

func (r Retreat) validate() error {
	if r == (Retreat{}) {
		return nil
	}
	return cmp.Or(
		within("Retreat.Below", r.Below, 0, 1),
		within("Retreat.Time", r.Time, shortest, day),
		within("Retreat.Distance", r.Distance, 0.001, npcai.MaxCoordinate),
		within("Retreat.Speed", r.Speed, slowest, 1),
	)
}

func validateStates(states map[string]State) error {
	for _, name := range slices.Sorted(maps.Keys(states)) {
		switch err := events.ValidateName(name); {
		case err != nil:
			return fmt.Errorf("state %w", err)
		case name == WakingUp:
			return fmt.Errorf("state %s takes no hooks: use Hooks.OnEvent for %s", name, npcai.Spawned)
		case name == "DEAD" || name == "SET_ASIDE" || name == "FAULTED":
			return fmt.Errorf("state %s: the query npcs has its own use for this name", name)
		case isBuiltIn(name) && states[name].Fights:
			return fmt.Errorf("state %s is built in: Fights is for states of your own", name)
		case !isBuiltIn(name) && states[name].Think == nil:
			return fmt.Errorf("state %s needs a Think, since it is not one of %v", name, builtInStates)
		}
	}
	return nil
}
