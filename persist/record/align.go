package record

import (
	"errors"
	"math"
	"time"
)

// ErrClocksDiffer is the error of a [Merge] whose parts need [Align] first. That happens once a
// wrong stamp has moved some partitions' clocks and not the others'.
var ErrClocksDiffer = errors.New("merge partitions: their clocks differ")

// maxOffsetGap is the most that a merge may take from a timer. Partitions that meet a step of
// the calendar at different moments end with offsets that differ a little.
const maxOffsetGap = int64(time.Second)

// Align puts all partitions on the clock of the one that is furthest ahead, with each timer
// keeping the time that it had left. It walks each one once, to find its [World].
func Align(parts []Walk) ([]Walk, error) {
	offsets, least := make([]int64, len(parts)), int64(math.MaxInt64)
	for i, part := range parts {
		err := part(func(key string, value []byte) error {
			if key != WorldKey {
				return nil
			}
			w, err := DecodeWorld(value)
			offsets[i], least = w.Offset, min(least, w.Offset)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	aligned := make([]Walk, len(parts))
	for i, part := range parts {
		aligned[i] = shifted(part, offsets[i]-least)
	}
	return aligned, nil
}

// shifted moves a world's clock on, with all the times on it. That keeps its keys in order.
func shifted(world Walk, by int64) Walk {
	return func(visit Visit) error {
		return world(func(key string, value []byte) (err error) {
			switch key[:1] {
			case WorldKey:
				var w World
				w, err = DecodeWorld(value)
				w.Clock, w.Offset, w.Stepped = w.Clock+by, w.Offset-by, w.Stepped-by
				value = EncodeWorld(w)
			case OwnerPrefix:
				var o Owner
				o, err = DecodeOwner(value)
				o.Shift(by)
				value = EncodeOwner(&o)
			case ServerPrefix:
				var s Server
				s, err = DecodeServer(value)
				value = EncodeServer(Server{Played: s.Played + by, Since: s.Since + by, Until: s.Until + by})
			case TimerPrefix:
				due, owner := ParseTimerKey(key)
				key = TimerKey(due+by, owner)
			}
			if err != nil {
				return err
			}
			return visit(key, value)
		})
	}
}

// Shift moves an owner's times to a clock that is ahead of theirs by the given amount. It cannot
// reach a time that content has put in a value.
func (o *Owner) Shift(by int64) {
	if o.Due != 0 {
		o.Due += by
	}
	if o.Presence.Online {
		o.Presence.Since += by
	}
	for i := range o.Trees {
		t := &o.Trees[i]
		t.Since += by
		for j := range t.Kept {
			t.Kept[j].At += by
		}
		for j := range t.Nodes {
			if timer := &t.Nodes[j].Timer; timer.Due != 0 && !timer.Play {
				timer.Due, timer.Since = max(timer.Due+by, 1), timer.Since+by
			}
		}
	}
}
