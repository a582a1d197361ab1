package npcai

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// ZoneKind is the kind of owner that holds NPCs.
const ZoneKind = "zone"

// An extension holds the definitions that all the zones of one Invoker share. Only registration changes it.
type extension struct {
	settings   Settings
	configured bool
	// ownRule says that the studio has given a MayAttack.
	ownRule    bool
	parallel   Parallel
	brains     map[string]*knownBrain
	lines      map[string]knownLine
	schedules  map[string]*Schedule
	squadKinds map[string]*Squad
	migrations []Migration
	// successors maps the former name of a brain to its next name, or to "" if it is retired.
	successors map[string]string
	// liveLogs counts the decision logs of all zones. It alone changes in play, which does not depend on it.
	liveLogs *atomic.Int64
}

func extensionOf(r nodes.Registry) *extension {
	return r.Extension("npcai", func() nodes.Extension {
		return &extension{
			settings: Settings{}.withDefaults(), brains: map[string]*knownBrain{}, lines: map[string]knownLine{}, successors: map[string]string{},
			schedules: map[string]*Schedule{}, squadKinds: map[string]*Squad{}, liveLogs: new(atomic.Int64),
		}
	}).(*extension)
}

func (x *extension) Hooks() (nodes.Hooks, error) {
	hooks := nodes.Hooks{
		Events:  map[string]func(nodes.Scope, events.Event) error{},
		Queries: map[string]func(nodes.Scope) (any, error){"npcs": listNPCs, "zone": describeZone, "squads": listSquads},
		Residents: map[string]func(events.Owner) nodes.Resident{
			ZoneKind: func(name events.Owner) nodes.Resident { return newZone(x, name) },
		},
		Commands: []string{"npc.create", "npc.remove", resetCommand, "zone.resync"},
	}
	for name := range newZone(x, "").handlers {
		hooks.Events[name] = func(s nodes.Scope, e events.Event) error {
			// For other owners these are ordinary events, such as a player's "died".
			z, ok := s.Resident().(*zone)
			if !ok {
				return nil
			}
			z.enter(s)
			defer z.leave()
			z.event = fieldReader{Event: e}
			return z.handlers[name](&z.event)
		}
	}
	hooks.Erase = func(s nodes.Scope) { _ = hooks.Events["reset"](s, events.Event{}) } // A reset cannot be refused.
	return hooks, errors.Join(x.checkMigrations(), x.checkUnits(), x.markParallel())
}

// Settings are a studio's rules for all its zones. List one among the
// definitions, or none for the defaults, which a zero field also takes.
type Settings struct {
	// UnitsPerMetre is the scale of the game's positions: 1 for metres, 100 for centimetres. With it, the defaults of
	// SleepRadius, HearingRange, ArrivalRadius, Gravity and ProjectileSpeed are 187.5, 16, 1, 9.81 and 40 metres, and
	// each threat brain must be made for these settings by its method In. Zero leaves the defaults as given below.
	UnitsPerMetre float64
	// SleepRadius is how near a player must be for an NPC at peace to think: 6000.
	SleepRadius float64
	// HearingRange is how far speech carries: 512.
	HearingRange float64
	// ArrivalRadius is how near its goal a body must be sensed for an arrived that names no move to
	// be believed at once: 1. A tenth of the length of the move is always near enough.
	ArrivalRadius float64
	// SightRefresh is how long an answer to check_sight stands before a brain that
	// still cares asks again: 1 s.
	SightRefresh time.Duration
	// Gravity pulls projectiles down Z, in units a second squared: 9.81. Make it
	// negative for none.
	Gravity float64
	// ProjectileSpeed is in units a second: 40.
	ProjectileSpeed float64
	// InstructionTick is how often instruction lists think: 100 ms.
	InstructionTick time.Duration

	// Factions gives, by an NPC's faction and then another entity's, that entity's
	// attitude.
	Factions map[string]map[string]Attitude
	// MayAttack is the studio's rule of who may attack whom. It is asked only about
	// a living, attackable target that is not the attacker, its master or its pet.
	// The default forbids only those of one faction.
	MayAttack func(attacker, target *Entity) bool
}

// Define implements [nodes.Definition].
func (s Settings) Define(r nodes.Registry) {
	x := extensionOf(r)
	if x.configured {
		r.Refuse(errors.New("npcai.Settings are listed twice"))
	}
	x.settings, x.configured, x.ownRule = s.withDefaults(), true, s.MayAttack != nil
	if u := s.UnitsPerMetre; u != 0 && !(u >= leastUnitsPerMetre && u <= mostUnitsPerMetre) {
		r.Refuse(fmt.Errorf("npcai.Settings: UnitsPerMetre is %g: want %g to %g", u, leastUnitsPerMetre, mostUnitsPerMetre))
		return
	}
	for _, size := range []float64{x.settings.SleepRadius, x.settings.HearingRange, x.settings.ArrivalRadius, x.settings.ProjectileSpeed} {
		if !(size > 0 && size <= MaxCoordinate) {
			r.Refuse(fmt.Errorf("npcai.Settings: a radius, range or speed is %g: want more than 0, up to %g", size, MaxCoordinate))
		}
	}
	if s.SightRefresh < 0 || s.InstructionTick < 0 {
		r.Refuse(errors.New("npcai.Settings: a duration is negative"))
	}
}

func (s Settings) withDefaults() Settings {
	metre := cmp.Or(s.UnitsPerMetre, 1)
	s.SleepRadius = cmp.Or(s.SleepRadius, s.Scale(6000))
	s.HearingRange = cmp.Or(s.HearingRange, s.Scale(512))
	s.ArrivalRadius = cmp.Or(s.ArrivalRadius, metre)
	s.SightRefresh = cmp.Or(s.SightRefresh, time.Second)
	s.Gravity = max(0, cmp.Or(s.Gravity, 9.81*metre))
	s.ProjectileSpeed = cmp.Or(s.ProjectileSpeed, 40*metre)
	s.InstructionTick = cmp.Or(s.InstructionTick, 100*time.Millisecond)
	s.Factions = maps.Clone(s.Factions)
	for faction, attitudes := range s.Factions {
		s.Factions[faction] = maps.Clone(attitudes)
	}
	if s.MayAttack == nil {
		s.MayAttack = func(a, t *Entity) bool { return a.Faction == "" || a.Faction != t.Faction }
	}
	return s
}
