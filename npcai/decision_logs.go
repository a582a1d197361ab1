package npcai

import (
	"cmp"
	"runtime"
	"slices"
	"sync/atomic"
	"time"
)

// This file decides which NPCs have their decisions recorded, so that the memory for that does not grow with the world.

const (
	// While all zones have fewer than fewLogs, one of up to smallZone NPCs records them even at peace, and
	// no log is given up.
	smallZone, fewLogs = 50, 1000
	// maxZoneLogs bounds the logs of one zone, and maxLogs those of all, apart from what queries ask for.
	maxZoneLogs, maxLogs = 500, 5000
	// keepLog is how long a log is safe from being given to another NPC, after its last use.
	keepLog = time.Minute
)

// decisionLogs are those of one zone. A log outlasts its NPC, so that a death can be looked into,
// and goes on with the next NPC of that id.
type decisionLogs struct {
	byID map[string]*decisionLog
	all  []*decisionLog
	// next is the index of the log that was last tried for reuse.
	next int
}

// assign gives an NPC a log if there is room. With force, it makes room.
func (ls *decisionLogs) assign(n *NPC, now time.Duration, force bool) bool {
	l := ls.byID[n.body.ID]
	if l == nil {
		if l = ls.spare(n.zone.liveLogs, now, force); l == nil {
			return false
		}
		*l = decisionLog{since: now}
		ls.byID[n.body.ID] = l
	} else {
		l.npc.decisions = nil
	}
	l.npc, l.used, l.last, n.decisions = n, now, nil, l
	return true
}

// spare returns a log that no NPC has, or nil. It tries one log a call, so that a battle of more NPCs
// than there are logs costs little.
func (ls *decisionLogs) spare(live *atomic.Int64, now time.Duration, force bool) *decisionLog {
	if len(ls.all) < maxZoneLogs && (force || live.Load() < maxLogs) {
		return ls.create(live)
	}
	if len(ls.all) == 0 {
		return nil
	}
	ls.next = (ls.next + 1) % len(ls.all)
	l := ls.all[ls.next]
	if force {
		l = slices.MinFunc(ls.all, func(a, b *decisionLog) int { return cmp.Compare(a.used, b.used) })
	} else if now-l.used < keepLog {
		return nil
	}
	ls.unassign(l)
	return l
}

// create leaves it to the garbage collector to count the log off, since a zone is not told when it is unloaded.
func (ls *decisionLogs) create(live *atomic.Int64) *decisionLog {
	if ls.byID == nil {
		ls.byID = map[string]*decisionLog{}
	}
	l := &decisionLog{}
	live.Add(1)
	runtime.AddCleanup(l, func(live *atomic.Int64) { live.Add(-1) }, live)
	ls.all = append(ls.all, l)
	return l
}

func (ls *decisionLogs) unassign(l *decisionLog) {
	l.npc.decisions = nil
	delete(ls.byID, l.npc.body.ID)
}

// releaseLog gives up the log of an NPC that has stopped thinking, if other zones may need the room.
func (n *NPC) releaseLog() {
	if l, ls := n.decisions, &n.zone.decisions; l != nil && !l.asked && n.zone.liveLogs.Load() > fewLogs {
		ls.unassign(l)
		ls.all = slices.DeleteFunc(ls.all, func(other *decisionLog) bool { return other == l })
	}
}
