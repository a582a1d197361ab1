package runner

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/partition"
)

// thinkGrain is the least wait between two turns, so that thinks and intents come in batches.
const thinkGrain = 5 * time.Millisecond

// A liveLoop carries the traffic that is never written to disk: sense in, thinks by the clock,
// and intents out.
type liveLoop struct {
	*Runner
	// due is when the brains want their next turn, or zero if they want none.
	due time.Duration
	// held is the time for which brains have had the partition since events last had it, and
	// cursor is where the events were then.
	held     time.Duration
	cursor   events.Mark
	refusals rate.Sometimes
}

func (r *Runner) serveLive(senses *senseQueue) {
	l := liveLoop{Runner: r, refusals: rate.Sometimes{Interval: 5 * time.Second}}
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		var sense *invoker.LiveMessage
		select {
		case <-r.life.Done():
			return
		case sense = <-senses.waiting:
			senses.taken(sense)
		case <-alarm.C:
		case <-r.committed:
		}
		l.takeTurn(sense)
		switch wait := l.due - clock.Now().Uptime; {
		case l.due == 0:
			alarm.Stop()
		case wait > -thinkGrain:
			alarm.Reset(max(wait, thinkGrain))
		default:
			alarm.Reset(0)
		}
	}
}

func (l *liveLoop) takeTurn(sense *invoker.LiveMessage) {
	turn, err := l.Think(l.life, sense)
	if err != nil {
		l.due = 0 // the partition has stopped
		return
	}
	if turn.Refusal != nil {
		l.refusals.Do(func() {
			l.cfg.Partition.Logger.Warn("refused a sense message", "owner", string(sense.Owner), "error", turn.Refusal)
		})
	}
	if l.due != 0 && turn.Began >= l.due {
		l.cfg.Thought(turn.Began - l.due)
	}
	l.due = turn.Next
	l.held += clock.Now().Uptime - turn.Began
	if l.Current() { // a former holder's intents might cross its successor's
		for _, m := range turn.Intents {
			_ = l.conn.Publish(l.cfg.Partition.World.IntentSubject(m.Owner.ID()), m.Data) // the game sees a loss as a gap
		}
	}
	l.yield(turn)
}

// yield leaves the partition to events for as long as brains have had it, if events are coming.
// The lock alone would give them one batch for each turn.
func (l *liveLoop) yield(turn partition.Turn) {
	if l.held < thinkGrain {
		return
	}
	if turn.Cursor != l.cursor {
		clock.Sleep(l.life, l.held)
	}
	l.held, l.cursor = 0, turn.Cursor
}
