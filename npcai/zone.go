package npcai

import (
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/internal/perception"
)

const (
	// Input past maxEntities or maxIDBytes is rejected.
	maxEntities = 1_000_000
	maxIDBytes  = 128
	// Wake measures its work in thinks. Visiting visitsPerThink entities counts as one more,
	// and leaving an NPC to be saved counts as thinksPerSave.
	visitsPerThink, thinksPerSave = 16, 4
	// A think that is skipped costs about this many times less than one that runs.
	skipsPerThink = 8
)

// A zone is the [nodes.Resident] of one zone owner. It begins and ends each step, and leaves
// the rest to its parts. Zones share only the extension, which does not change in play.
type zone struct {
	*extension
	step
	name     events.Owner
	handlers map[string]handler
	// event is reused for each event, so that reading one allocates nothing.
	event fieldReader
	// resetting is set while the NPCs are told of a reset, which has left no body to remove.
	resetting bool
	// loading is set from the first part that is loaded until Resume.
	loading bool

	npcs     population
	entities entityIndex
	sync     perception.Sync
	senses   senseReader
	moves    moves
	schedule scheduler
	minds    dispatcher
	outbox   outbox
	claims   claims
	saves    saver
	cache    senseCache
	squads   squads
	env      environment

	decisions decisionLogs
}

func newZone(x *extension, name events.Owner) *zone {
	z := &zone{extension: x, name: name}
	z.senses, z.moves = senseReader{zone: z}, moves{zone: z}
	z.minds = dispatcher{step: &z.step}
	z.minds.run = z.minds.callMind
	z.outbox = outbox{step: &z.step, sync: &z.sync}
	z.saves = saver{zone: z, unsaved: map[string]struct{}{}}
	z.empty()

	r := &router{settings: &x.settings, npcs: &z.npcs, entities: &z.entities, minds: &z.minds}
	z.handlers = map[string]handler{
		Spawned: z.npcs.spawn, Removed: z.npcs.despawn, Died: z.npcs.died, "brain.push": z.npcs.push,
		Attacked: r.attacked, Healed: r.healed, Provoked: r.provoked, Speech: r.speech,
		Taunted: r.taunted, Wiped: r.wiped, Evade: r.evade,
		Arrived: z.moves.ended, MoveFailed: z.moves.ended, AttackFinished: r.attackFinished, CastInterrupted: r.castInterrupted,
		PetOrder: r.petOrder, Passive: r.passive, "npc.event": r.custom, events.Reply: r.reply,
		claimEvent: z.claims.claim, releaseEvent: z.claims.ifHeld(z.claims.release),
		directEvent: z.claims.ifHeld(z.claims.direct), haltEvent: z.claims.ifHeld(z.claims.halt),
		summonEvent: z.claims.ifHeld(z.claims.summon), "resync": z.resend, "reset": z.reset,
		"zone.clock": z.env.setClock, "zone.facts": z.env.setFacts, "npc.schedule": z.npcs.setSchedule,
		"squad.form": z.squads.form, "squad.disband": z.squads.disband,
	}
	return z
}

// empty replaces each part that knows of NPCs or entities with an empty one.
func (z *zone) empty() {
	z.npcs = population{
		zone: z, byID: map[string]*NPC{}, foes: links{}, pets: links{}, pushed: map[*NPC]struct{}{}, attackers: map[string]int{},
		summoners: map[string]*NPC{}, retired: map[string]bool{}, byBrain: map[string]int{},
	}
	z.entities = entityIndex{sync: &z.sync, byID: map[string]*Entity{}}
	z.schedule = scheduler{step: &z.step, players: &z.entities.players, radius: z.settings.SleepRadius, sleepers: sleepers{}, watchers: watchers{}}
	z.claims = claims{step: &z.step, npcs: &z.npcs, minds: &z.minds, summoned: map[string]*NPC{}}
	z.saves.aside = map[string]setAside{}
	z.env = environment{zone: z}
	z.squads = squads{zone: z, byID: map[string]*squad{}, byMember: map[string]*squad{}}
	z.decisions = decisionLogs{}
}

// enter begins a step.
func (z *zone) enter(s nodes.Scope) {
	z.begun, z.now = s, max(z.now, s.Clock())
	z.saves.reportErrors()
}

// leave ends a step. It runs the calls that were queued during it, and then sends the intents.
func (z *zone) leave() {
	z.minds.drain(z.think)
	z.outbox.flush()
	z.outbox.sendEcho()
}

func (z *zone) Load(id string, v events.Value) nodes.Fit {
	z.loading = true
	return z.saves.load(id, v)
}

func (z *zone) Save(exact bool, put func(part string, v events.Value)) { z.saves.save(exact, put) }

func (z *zone) Occupied() bool {
	return len(z.npcs.byID) > 0 || len(z.saves.aside) > 0 || len(z.squads.byID) > 0 || z.env.isSet()
}

// Resume pauses the brains and asks for a full update, since a save holds nothing that was sensed.
func (z *zone) Resume(s nodes.Scope) {
	z.enter(s)
	defer z.leave()
	z.loading, z.sync.Paused, z.sync.PausedSince = false, true, z.now
	for _, n := range z.npcs.byID {
		// An NPC with a threat never sleeps, so its overdue think shows when the outage began.
		if len(n.threats) > 0 || n.pushed.holdsThreats() {
			z.sync.PausedSince = min(z.sync.PausedSince, n.due)
		}
	}
	z.outbox.resend(z.npcs.all())
	z.saves.finishLoad()
	z.askForFullUpdate()
}

func (z *zone) HandleLive(s nodes.Scope, data []byte) error {
	z.enter(s)
	defer z.leave()
	z.cache.sensed += sensedFactor * len(data)
	if err := z.senses.read(data); err != nil {
		return err
	}
	z.askIfDue()
	return nil
}

func (z *zone) Due() (time.Duration, bool) {
	if len(z.saves.errors) > 0 { // Only a step can report them.
		return z.now, true
	}
	if z.quiet() {
		return 0, false
	}
	ask, wanted := z.sync.Due(z.now)
	if at, planned := z.schedule.queue.next(); planned && !z.sync.Paused && (!wanted || at < ask) {
		return at, true
	}
	return ask, wanted
}

func (z *zone) Wake(s nodes.Scope, limit int) int {
	z.enter(s)
	return z.wake(limit)
}

func (z *zone) wake(limit int) (done int) {
	defer z.leave()
	z.askIfDue()
	for skips := 0; done < limit && !z.sync.Paused && z.schedule.anyDue(); done++ {
		n := z.schedule.take()
		if n == nil {
			continue
		}
		unsaved, skipped := len(z.saves.unsaved), false
		z.minds.visits = 0
		switch {
		case n.dead:
			n.respawnIfWanted()
		case z.schedule.staysAwake(n):
			skipped = z.thinkOrSkip(n)
		default:
			z.schedule.sleep(n)
		}
		if skipped {
			if skips++; skips%skipsPerThink != 1 {
				done--
			}
		}
		z.minds.drain(z.think)
		done += z.minds.visits/visitsPerThink + (len(z.saves.unsaved)-unsaved)*thinksPerSave
	}
	return min(done, limit)
}

// think has a living NPC think, and plans its next think. In a paused zone it only plans one.
func (z *zone) think(n *NPC) { z.thinkOrSkip(n) }

func (z *zone) thinkOrSkip(n *NPC) (skipped bool) {
	if z.sync.Paused {
		z.schedule.plan(n, z.now)
		return false
	}
	if n.pushed != nil && n.pushed.until <= z.now {
		z.npcs.pop(n)
	}
	z.moves.review(n)
	// While its body is gone or down, it waits for the game to say more.
	delay := pollInterval
	if n.assigned.place(n) {
		delay = teleportRetry
	} else if skipped = n.skip.holds(&z.entities.changes, z.now); skipped {
		delay = n.skip.delay
	} else if n.body.indexed() && n.body.Alive() {
		delay = z.minds.think(n)
	}
	if n.living() {
		z.schedule.planAfter(n, delay)
		z.moves.planReview(n)
	}
	return skipped
}

func (z *zone) askIfDue() {
	if !z.quiet() && z.sync.ShouldAsk(z.now, z.npcs.lacks) {
		z.askForFullUpdate()
	}
}

func (z *zone) askForFullUpdate() {
	z.sync.Asked(z.now)
	z.scope().Emit("zone.resync", nil)
}

// resend handles the game's resync, which asks for every standing intent.
func (z *zone) resend(f *fieldReader) error {
	z.outbox.resend(z.npcs.all())
	z.outbox.echo = f.Data.Get("echo").Text()
	return nil
}

// reset follows a restart of the game server, which has lost every body.
func (z *zone) reset(*fieldReader) error {
	z.resetting = true
	defer func() { z.resetting = false }()
	for _, n := range z.npcs.all() {
		if n.claim != nil {
			n.claim.Summoned = nil
		}
		z.npcs.retire(n, Event{Name: Removed, Target: n.body.ID}, statusReset)
		n.removed = true
	}
	for id := range z.saves.aside {
		z.saves.touch(id)
	}
	for _, part := range z.reservedParts() {
		z.saves.touch(part)
	}
	z.empty()
	z.sync.Reset()
	z.askForFullUpdate()
	return nil
}
