package world

import (
	"math"
	"time"
)

// Content that passes one of these fails its tree; nothing else stops.
const (
	// stepBudget is how many nodes one tree may enter, and commands and events
	// it may send, in one step.
	stepBudget = 10_000
	// maxHops is the length of a chain of messages and broadcasts, each caused
	// by the one before.
	maxHops = 64
	// maxCascade is how many messages one event or timer may cause in all.
	maxCascade = 100_000
	// maxFan does that job among partitions, where nobody sees a whole cascade. It bounds
	// the product of how many were sent at each link of a chain.
	maxFan = 10 * maxCascade
	// maxBroadcasts is how many broadcasts may be under way at once.
	maxBroadcasts = 1024
)

const (
	// maxTreeDepth bounds recursion, and catches a node that contains itself.
	maxTreeDepth = 200
	// maxTreeNodes counts a subtree once for each use.
	maxTreeNodes = 100_000
	// maxReplay is how many overdue timers an owner takes at their own times
	// before it skips to the present.
	maxReplay = 1000
	// A run that is set aside keeps this many events for its return, with this much data in all.
	maxKeptEvents, maxKeptBytes = 1000, 256 << 10
	// eagerOwners is how many owners, in one batch, take their due timers ahead
	// of other owners' events. More would let a mass expiry stall play.
	eagerOwners = 2048
	// wakePerStep is how much a resident does on one step's budget.
	wakePerStep = 256
	// maxLodgers is where live messages stop bringing more zones into memory.
	maxLodgers = 10_000
	// longestTimer keeps deadlines within an int64 of nanoseconds.
	longestTimer = 100 * 365 * 24 * time.Hour
	// lastClock is where time stops, in 2161, with room left for the longest timer.
	lastClock = math.MaxInt64 - int64(longestTimer+365*24*time.Hour)
)
