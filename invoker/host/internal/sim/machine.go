package sim

import (
	"context"
	"time"
)

var (
	hungDisk    = newFault("hung disk")
	silentLink  = newFault("network partition")
	deafLink    = newFault("network partition that loses only what NATS sends")
	healedLink  = newFault("request that waits for a network partition to heal")
	skewedClock = newFault("machine whose clock differs from the others'")
)

const (
	// maxSkew is more than a partition takes for jitter.
	maxSkew = 7 * time.Second
	// requestTimeout is how long a process waits for an answer that a broken link holds up.
	requestTimeout = 2 * time.Second
)

// A machine is what can go wrong under one process alone.
type machine struct {
	// skew is how far its calendar clock is from that of NATS.
	skew time.Duration
	// diskHung blocks each write to its disk, and each long read.
	diskHung bool
	// mute and deaf hold up what it sends to NATS, and what NATS sends to it. Neither end is told.
	mute, deaf bool
}

// chooseSkew gives some new processes a clock of their own.
func (p *process) chooseSkew() {
	if p.strikes(skewedClock) {
		p.skew = time.Duration(p.random.Int64N(int64(2*maxSkew))) - maxSkew
		p.tracef("the clock of %s differs by %v", p.name, p.skew)
	}
}

// crosses waits for one direction of the link, and reports whether a message got through in time.
func (p *process) crosses(ctx context.Context, broken *bool) bool {
	if !*broken {
		return true
	}
	if p.wait(requestTimeout, func() bool { return !*broken || ctx.Err() != nil }); !*broken {
		p.count(healedLink)
	}
	return !*broken
}

func hangDisk(w *world, h *holder) { impair(w, h, hungDisk, &h.diskHung) }

// cutLink breaks the link in one direction or in both. A request that cannot leave gets no answer,
// so only the other direction differs from a whole break.
func cutLink(w *world, h *holder) {
	if w.oneIn(2) {
		impair(w, h, deafLink, &h.deaf)
	} else {
		impair(w, h, silentLink, &h.mute, &h.deaf)
	}
}

// impair sets some flags of a machine for a while. In a cluster its process may be replaced
// meanwhile, and carries on with what it was doing when they are cleared.
func impair(w *world, h *holder, f Fault, flags ...*bool) {
	if h.diskHung || h.deaf || h.mute {
		return
	}
	w.tracef("impairs %s", h.name)
	w.count(f)
	for _, flag := range flags {
		*flag = true
	}
	w.meanwhile("impair", func() {
		if w.sleep(w.upTo(2 * time.Second)); w.oneIn(2) {
			replaceHolder(w, h)
		}
		for _, flag := range flags {
			w.sleep(w.upTo(3 * time.Second))
			w.await(func() bool { return !w.offline })
			*flag = false
		}
		w.tracef("mends %s", h.name)
	})
}
