package npcai

import "time"

// A queue is a heap of turns, by time and then id. It is not container/heap, which
// would allocate for each. Turns are never searched for: one whose time is no
// longer its NPC's is skipped when it comes up.
type queue []turn

type turn struct {
	at  time.Duration
	npc *NPC
}

// branching makes one cache line of a turn's children.
const branching = 4

func (t turn) before(u turn) bool { return t.at < u.at || t.at == u.at && byID(t.npc, u.npc) < 0 }

func (q *queue) add(t turn) {
	*q = append(*q, t)
	turns, i := *q, len(*q)-1
	for ; i > 0 && t.before(turns[(i-1)/branching]); i = (i - 1) / branching {
		turns[i] = turns[(i-1)/branching]
	}
	turns[i] = t
}

func (q *queue) take() turn {
	turns, size := *q, len(*q)-1
	first, last, i := turns[0], turns[size], 0
	for child := 1; child < size; child = i*branching + 1 {
		least := child
		for c := child + 1; c < min(child+branching, size); c++ {
			if turns[c].before(turns[least]) {
				least = c
			}
		}
		if !turns[least].before(last) {
			break
		}
		turns[i], i = turns[least], least
	}
	turns[i], turns[size] = last, turn{}
	*q = turns[:size]
	return first
}
