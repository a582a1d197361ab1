package threat

import (
	"time"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// Standard is the ordinary mob. It only fights back until it is given an aggro level.
func Standard(name string) Brain {
	return Brain{
		Name:    name,
		source:  nodes.Caller(),
		Pace:    Pace{Interval: 1500 * time.Millisecond, Hurry: 100 * time.Millisecond, Least: 500 * time.Millisecond},
		Aggro:   Aggro{Range: 500, MaxRange: 3600, Among: npcai.Players, Prey: Unwelcome, Grey: HighestGrey},
		List:    List{FullWithin: 250, ThirdEvery: 1250, Range: 6000, MasterPercent: 15, HealPercent: 100, Patience: 25 * time.Second},
		Friends: Friends{CallRange: 450, Comes: true},
		Walk:    Walk{NearSpawn: 25, MinPause: 5 * time.Second, MaxPause: 40 * time.Second, Speed: 0.5, ReturnSpeed: 1},
		Crowd:   Crowd{EvadeLoss: 0.03, MissLoss: 0.03},
		Flee:    Flee{Distance: 300, Speed: 1},
		Service: Service{FollowDistance: 50, Leash: 10000},
		Leash:   Leash{Return: 30 * time.Second},
		Retreat: Retreat{Time: 8 * time.Second, Distance: 300, Speed: 1},
	}
}

// Leashed is a Standard that players cannot drag about or trap. It evades 2000 from home, or 6 s after a chase
// has failed. It has margins of 110% within 250 and 130% beyond, splits heals, loses the stealthed after 3 s,
// and has a grace of 5 s.
func Leashed(name string) Brain {
	b := Standard(name)
	b.Leash.Distance, b.Leash.Unreachable = 2000, 6*time.Second
	b.Margins = Margins{Near: 110, Far: 130, Within: 250}
	b.List.SplitHeals, b.List.LoseStealthed = true, 3*time.Second
	b.Aggro.Grace = 5 * time.Second
	return b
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
