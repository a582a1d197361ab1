package partition

import "time"

// A budget is a partition's share of the process's memory, in bytes. Owners get half of it, and
// the store has been given a quarter. The rest is for the outbox and the entries, of which one is
// open while another is written, and is copied for the log and for the journal.
type budget int

func (b budget) owners() int { return int(b / 2) }

func (b budget) outbox() int { return int(b / 16) }

// entry is the size at which the open entry takes no more events. Larger ones would gain no speed.
func (b budget) entry() int { return min(int(b/32), 16<<20) }

// work is how many owners one commit takes timers and broadcasts to. The Invoker counts each 8 KiB
// as an owner, so they add about as much again to the entry.
func (b budget) work() int { return min(max(b.entry()>>13, workPerCommit/16), workPerCommit) }

func (p *Partition) outboxHasRoom() bool {
	return p.outbox.len < maxOutbox && p.outbox.bytes < p.budget.outbox()
}

// An eviction drops idle owners from memory at a deadline, and others if the budget shrinks.
type eviction struct{ at time.Duration }

func (e *eviction) advance(p *Partition) {
	if share := budget(p.cfg.MaxMemory()); share != p.budget {
		p.budget = share
		p.world.SetMaxOwnerBytes(share.owners())
	}
	if p.reached(e.at) {
		p.world.Evict()
		e.at = p.after(p.cfg.IdleAfter)
		p.reached(e.at)
	}
}
