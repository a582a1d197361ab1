package threat

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// A Brain defines a kind of NPC. Its fields mean what they say, zero included, so
// start from [Standard] or a variant. The defaults given here are Standard's.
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
	if err := b.validate(); err != nil {
		r.Refuse(fmt.Errorf("brain %s: %w", b.Name, err))
		return
	}
	b.Defensive, b.Offensive = slices.Clone(b.Defensive), slices.Clone(b.Offensive)
	shared := &rules{Brain: b, interval: b.thinkInterval(), reach: min(b.Aggro.Range, b.Aggro.MaxRange, b.List.Range)}
	npcai.Register(r, npcai.Brain{
		Name: b.Name, Style: "threat", Version: b.Version,
		NewMind: func() npcai.Mind { return &mind{rules: shared, Phase: WakingUp} },
	})
}

// Standard is the ordinary mob. It only fights back until it is given an aggro level.
func Standard(name string) Brain {
	return Brain{
		Name:    name,
		Pace:    Pace{Interval: 1500 * time.Millisecond, Hurry: 100 * time.Millisecond, Least: 500 * time.Millisecond},
		Aggro:   Aggro{Range: 500, MaxRange: 3600, Among: npcai.Players, Prey: Unwelcome, Grey: HighestGrey},
		List:    List{FullWithin: 250, ThirdEvery: 1250, Range: 6000, MasterPercent: 15, HealPercent: 100, Patience: 25 * time.Second},
		Friends: Friends{CallRange: 450, Comes: true},
		Walk:    Walk{NearSpawn: 25, MinPause: 5 * time.Second, MaxPause: 40 * time.Second, Speed: 0.5, ReturnSpeed: 1},
		Crowd:   Crowd{EvadeLoss: 0.03, MissLoss: 0.03},
		Flee:    Flee{Distance: 300, Speed: 1},
		Service: Service{FollowDistance: 50, Leash: 10000},
	}
}

// Merchant is a Standard that thinks every 5 s.
func Merchant(name string) Brain {
	b := Standard(name)
	b.Pace = Pace{Interval: 5 * time.Second}
	return b
}

// Guard attacks any [Enemy] within 750, player or not and of whatever level. It
// thinks every 2 s, and respawns after 4 to 6 minutes.
func Guard(name string) Brain {
	b := Standard(name)
	b.Pace = Pace{Interval: 2 * time.Second}
	b.Aggro.Level, b.Aggro.Range = 90, 750
	b.Aggro.Among, b.Aggro.Prey, b.Aggro.Grey = npcai.Everyone, Enemy, nil
	b.Respawn = Respawn{Delay: 5 * time.Minute, Variance: time.Minute}
	return b
}

// KeepGuard is a Guard that thinks every 500 ms, and attacks an [EnemyPlayerOrPet]
// that it can see within 1000.
func KeepGuard(name string) Brain {
	b := Guard(name)
	b.Pace = Pace{Interval: 500 * time.Millisecond}
	b.Aggro.Level, b.Aggro.Range = 99, 1000
	b.Aggro.Prey, b.Aggro.NeedsSight = EnemyPlayerOrPet, true
	return b
}

// Fear runs from the nearest player within 750, and thinks every 3 s.
func Fear(name string) Brain {
	b := Standard(name)
	b.Pace = Pace{Interval: 3 * time.Second}
	b.Flee.Range = 750
	return b
}

// Friend is for brain.push. It attacks what its caster may attack within 750.
func Friend(name string) Brain {
	b := servant(name, Caster)
	b.Aggro.Range = 750
	return b
}

// Pet follows and defends its master, and takes pet.order. When aggressive it looks
// for prey within 512.
func Pet(name string) Brain {
	b := servant(name, Master)
	b.Aggro.Range = 512
	return b
}

// ProcPet is a Pet that ignores orders. It attacks only the target of its npc.spawn
// or, failing that, the one that a master who is an NPC had then.
func ProcPet(name string) Brain {
	b := Pet(name)
	b.Service.OneTarget = true
	return b
}

func servant(name string, lord Lord) Brain {
	b := Standard(name)
	b.Pace = Pace{Interval: b.Pace.Interval}
	b.Aggro.Level, b.Aggro.Among, b.Aggro.Prey, b.Aggro.Grey = 100, npcai.Everyone, NotFriendly, nil
	b.Friends = Friends{}
	b.Service.Lord = lord
	return b
}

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
