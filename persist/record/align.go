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

// Align puts all partitions on the clock of the one that is furthest ahead, and on one play
// clock for each game server, with each timer keeping the time that it had left. It walks each
// partition once, to find its clocks.
func Align(parts []Walk) ([]Walk, error) {
	all, least := make([]clocks, len(parts)), int64(math.MaxInt64)
	for i, part := range parts {
		all[i].servers = map[string]Server{}
		if err := part(all[i].read); err != nil {
			return nil, err
		}
		least = min(least, all[i].world.Offset)
	}
	// The play clock that stops first is kept. If a partition has parked a player, the next
	// heartbeat then ends a silence, and so wakes them.
	common := map[string]Server{}
	for _, c := range all {
		by := c.world.Offset - least
		for key, s := range c.servers {
			if kept, found := common[key]; !found || s.Until+by < kept.Until {
				common[key] = Server{Played: s.Played + by, Since: s.Since + by, Until: s.Until + by}
			}
		}
	}
	aligned := make([]Walk, len(parts))
	for i, part := range parts {
		aligned[i] = all[i].shifted(part, all[i].world.Offset-least, common)
	}
	return aligned, nil
}

// clocks are one partition's, with its servers under their keys.
type clocks struct {
	world   World
	servers map[string]Server
}

func (c *clocks) read(key string, value []byte) (err error) {
	switch key[:1] {
	case WorldKey:
		c.world, err = DecodeWorld(value)
	case ServerPrefix:
		c.servers[key], err = DecodeServer(value)
	}
	return err
}

func (s Server) at(clock int64) int64 { return s.Played + max(0, min(clock, s.Until)-s.Since) }

// shifted moves a world's clock on, with all the times on it, and puts its players on the given
// servers' clocks. That keeps its keys in order.
func (c clocks) shifted(world Walk, by int64, servers map[string]Server) Walk {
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
				server := ServerPrefix + o.Presence.Server
				if was, known := c.servers[server]; known {
					o.Presence.Since += servers[server].at(c.world.Clock+by) - (was.at(c.world.Clock) + by)
				}
				value = EncodeOwner(&o)
			case ServerPrefix:
				value = EncodeServer(servers[key])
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
