package threat

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// A Brain defines a kind of NPC. Its fields mean what they say, zero included, so
// start from [Standard] or a variant. The defaults given here are Standard's, and [Brain.In]
// converts their distances to a game's units.
type Brain struct {
	Name string
	// Version is saved with each NPC. Zero means 1.
	Version uint64

	Pace    Pace
	Aggro   Aggro
	List    List
	Friends Friends
	Walk    Walk
	Crowd   Crowd
	Flee    Flee
	Service Service
	Respawn Respawn
	// Defensive spells are for itself, its master and its group, and Offensive ones
	// for its target. The first that can be cast is.
	Defensive, Offensive []Spell

	Leash   Leash
	Margins Margins
	Retreat Retreat

	Hooks Hooks
	// States holds, by name, the hooks of built-in states and the states of the studio's own.
	States map[string]State

	// source is where [Standard] or a variant was called.
	source nodes.Source
	// units is the scale that In has given it, or zero.
	units float64
}

// Pace says how often a brain thinks.
type Pace struct {
	// Interval is the time between thinks at aggro level 0: 1500 ms.
	Interval time.Duration
	// Hurry is taken off Interval for each ten aggro levels, down to Least: 100 ms and 500 ms.
	Hurry, Least time.Duration
}

// Aggro says whom a brain attacks unprovoked.
type Aggro struct {
	// Level runs from 0, the default, which starts no fights, to 100.
	Level int
	// Range is how far it looks, and is held to MaxRange: 500 and 3600.
	Range, MaxRange float64
	// Among are those it looks at: players.
	Among npcai.Who
	// Prey chooses among those that it may attack and that are not stealthed, mounted
	// or shades: [Unwelcome]. It must depend only on its arguments.
	Prey func(n *npcai.NPC, e *npcai.Entity) bool
	// Grey gives the highest level of mob that leaves a player alone: [HighestGrey].
	// Nil makes no such check, nor is one made for a mob of level 0, which is unstated.
	Grey func(playerLevel int) int
	// NeedsSight has it ask the game for a clear line before it attacks unprovoked or
	// casts at its target.
	NeedsSight bool
	// Grace is how long after it spawns it looks for no prey and answers no call. It still
	// fights back. The default is zero.
	Grace time.Duration
}

// List says how threat is earned, weighed and lost.
type List struct {
	// Threat counts in full within FullWithin, and falls to a third with each further
	// ThirdEvery: 250 and 1250.
	FullWithin, ThirdEvery float64
	// Range is the distance past which an entry is dropped: 6000.
	Range float64
	// MasterPercent of a pet's damage counts against its master instead: 15.
	MasterPercent int
	// HealPercent of a heal on its target counts against the healer: 100.
	HealPercent int
	// Patience is how long a fight lasts with no attack and no new threat: 25 s.
	Patience time.Duration
	// SplitHeals counts a heal on anyone on the list, and divides it among all the NPCs that
	// are fighting the healed.
	SplitHeals bool
	// LoseStealthed, unless it is zero, has the mob pass over a stealthed entry, and drop one
	// that stays stealthed for this long.
	LoseStealthed time.Duration
}

// Friends says how the NPCs of one group call each other into a fight.
type Friends struct {
	// CallRange is how far it calls as a fight begins: 450. Zero calls nobody.
	CallRange float64
	// Comes says whether it answers a call: true.
	Comes bool
}

// Walk says how a brain moves at peace. An NPC spawned with a path patrols it.
type Walk struct {
	// NearSpawn is how close to home is close enough: 25.
	NearSpawn float64
	// RoamRadius is how far from home it wanders. The default, zero, stays put.
	RoamRadius float64
	// It pauses from MinPause to MaxPause between walks: 5 s and 40 s.
	MinPause, MaxPause time.Duration
	// Speed is for patrolling and roaming, and ReturnSpeed for going home, as fractions
	// of top speed: 0.5 and 1.
	Speed, ReturnSpeed float64
}

// Flee, if it has a Range, makes a brain that runs from players and never fights.
type Flee struct {
	// It runs Distance away from the nearest player within Range, at Speed: 300, 0 and 1.
	Distance, Range, Speed float64
}

// A Lord is whom a brain fights for.
type Lord uint8

// Master is the NPC's master, and Caster whoever pushed the brain.
const (
	Nobody Lord = iota
	Master
	Caster
)

// Service makes a brain fight for another, and only against those whom that one may
// attack. The fields after Lord matter only to a pet, which serves its Master.
type Service struct {
	Lord Lord
	// FollowDistance is how near it follows: 50.
	FollowDistance float64
	// Leash is the distance from its master past which it is released: 10000.
	Leash float64
	// OneTarget has it ignore orders, and attack only the target it was created with.
	OneTarget bool
}

// Respawn, if it has a Delay, asks the game for a new body after a death.
type Respawn struct {
	// The wait is Delay, give or take up to Variance.
	Delay, Variance time.Duration
}

// thinkInterval returns the time between its thinks.
func (b Brain) thinkInterval() time.Duration {
	p := b.Pace
	return max(min(p.Least, p.Interval), p.Interval-time.Duration(b.Aggro.Level/10)*p.Hurry)
}

// rules are a registered Brain, with what is worked out once for all its minds. They never change.
type rules struct {
	Brain
	interval time.Duration
	// reach is how far it looks for prey, which is never past where it would drop it.
	reach float64
}

func (r *rules) isPet() bool { return r.Service.Lord == Master }
func (r *rules) flees() bool { return r.Flee.Range > 0 }

// Define implements [nodes.Definition].
func (b Brain) Define(r nodes.Registry) {
	compiled, err := b.Compile()
	if err != nil {
		r.Refuse(err)
		return
	}
	npcai.Register(r, compiled)
}

// Compile checks the brain, and returns what Define registers. It is for a style that keeps a threat mind
// inside its own; see [Of]. Its minds are also an [npcai.Weigher] and an [npcai.Evader].
func (b Brain) Compile() (npcai.Brain, error) {
	if err := b.validate(); err != nil {
		return npcai.Brain{}, fmt.Errorf("brain %s: %w", b.Name, err)
	}
	b.Defensive, b.Offensive, b.States = slices.Clone(b.Defensive), slices.Clone(b.Offensive), maps.Clone(b.States)
	shared := &rules{Brain: b, interval: b.thinkInterval(), reach: min(b.Aggro.Range, b.Aggro.MaxRange, b.List.Range)}
	return npcai.Brain{
		Name: b.Name, Style: "threat", Version: b.Version, UnitsPerMetre: b.unitsPerMetre(), Describe: shared.describe,
		NewMind: func() npcai.Mind { return &mind{rules: shared, Phase: WakingUp} },
	}, nil
}
