package invokertest

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/internal/world"
)

// maxStops bounds the timers of one Advance, so that a slip in a unit of time
// fails the test instead of hanging it.
const maxStops = 100_000

// Start starts a tree, with its params if it takes any.
func (s *Story) Start(tree string, params ...events.Data) *Story {
	s.t.Helper()
	data := events.Data{"tree": tree}
	if len(params) > 0 {
		data["params"] = merge(params)
	}
	return s.Send(events.TreeStart, data)
}

// Stop interrupts a tree.
func (s *Story) Stop(tree string) *Story {
	s.t.Helper()
	return s.Send(events.TreeStop, events.Data{"tree": tree})
}

// Send gives the owner an event.
func (s *Story) Send(event string, data ...events.Data) *Story {
	s.t.Helper()
	return s.SendN(1, event, data...)
}

// SendN gives the owner an event n times, each as a step of its own.
func (s *Story) SendN(n int, event string, data ...events.Data) *Story {
	s.t.Helper()
	if n < 0 {
		s.fail("send %s %d times: want 0 or more", event, n)
	}
	s.failIfUnexpected()
	e := events.Event{Owner: s.owner(), Name: event, Data: s.body(data)}
	for range n {
		s.deliver(e)
	}
	return s
}

// Broadcast offers an event to every node that awaits that broadcast.
func (s *Story) Broadcast(event string, data ...events.Data) *Story {
	s.t.Helper()
	return s.Deliver(events.Event{Name: event, Data: s.body(data), Broadcast: true})
}

// Deliver hands over an event exactly as given, even a malformed one.
func (s *Story) Deliver(e events.Event) *Story {
	s.t.Helper()
	s.failIfUnexpected()
	s.deliver(e)
	return s
}

func (s *Story) deliver(e events.Event) {
	s.t.Helper()
	to := string(e.Owner)
	if e.Broadcast {
		to = "everyone"
	}
	s.step(fmt.Sprintf("%s gets %s", to, show(e.Name, e.Data)), func(inv *world.World) error {
		return inv.HandleEvent(e)
	})
	if e.Name == events.Reply && e.Data.Get("ok").Kind() == events.KindBool {
		s.closeRequest(e.Owner, e.Data.Get("to").Text())
	}
}

// Reply answers the owner's one open request.
func (s *Story) Reply(ok bool, data ...events.Data) *Story {
	s.t.Helper()
	open := s.openRequests()
	if len(open) != 1 {
		s.fail("reply: want one open request, but %s has %s", s.owner(), list(open))
	}
	return s.reply(open[0], ok, data)
}

// ReplyTo answers the oldest of the owner's open requests with that name.
func (s *Story) ReplyTo(command string, ok bool, data ...events.Data) *Story {
	s.t.Helper()
	open := s.openRequests()
	i := slices.IndexFunc(open, func(c events.Command) bool { return c.Name == command })
	if i < 0 {
		s.fail("reply: want an open request %s, but %s has %s", command, s.owner(), list(open))
	}
	return s.reply(open[i], ok, data)
}

func (s *Story) reply(request events.Command, ok bool, data []events.Data) *Story {
	s.t.Helper()
	reply := events.Data{"to": request.ID, "ok": ok}
	if len(data) > 0 {
		reply["data"] = merge(data)
	}
	return s.Send(events.Reply, reply)
}

func (s *Story) openRequests() []events.Command {
	return slices.DeleteFunc(slices.Clone(s.requests), s.forOtherOwner)
}

func (w *session) closeRequest(owner events.Owner, id string) {
	w.requests = slices.DeleteFunc(w.requests, func(c events.Command) bool { return c.Owner == owner && c.ID == id })
}

// Advance lets time pass as on a live server: it stops at each timer as that
// comes due, and each stop is a step.
func (s *Story) Advance(d time.Duration) *Story {
	s.t.Helper()
	end := s.later(d)
	for range maxStops {
		due, err := s.live.NextDue()
		s.must(err)
		if due.IsZero() || due.After(end) {
			if s.Now().Before(end) {
				s.moveTo("time passes", end)
			}
			return s
		}
		s.moveTo("a timer is due", due)
	}
	s.fail("advance %v: over %d timers came due: advance by less, or use Outage", d, maxStops)
	return s
}

// Outage lets time pass with the server down. What came due meanwhile is taken
// late, in one step, and missed intervals collapse into one.
func (s *Story) Outage(d time.Duration) *Story {
	s.t.Helper()
	s.moveTo("an outage ends", s.later(d))
	return s
}

// later begins an action that takes d, and returns its end.
func (s *Story) later(d time.Duration) time.Time {
	s.t.Helper()
	s.failIfUnexpected()
	if d < 0 {
		s.fail("move time by %v: it never runs backward", d)
	}
	return s.Now().Add(d)
}

func (s *Story) moveTo(why string, t time.Time) {
	s.t.Helper()
	s.step(fmt.Sprintf("%s at +%v", why, t.Sub(s.start)), func(inv *world.World) error {
		return inv.Update(t.Sub(inv.Now()))
	})
	if s.Now().Before(t) {
		s.fail("move time to %v: the clock ends at %v", t, s.Now())
	}
}

// step is the one way in which a story changes its world.
func (s *Story) step(title string, act func(*world.World) error) {
	s.t.Helper()
	title = s.stepLog.begin(title)
	s.must(act(s.live))
	commands := s.live.Commands()
	s.stepLog.sent(commands)
	for _, c := range commands {
		s.receive(c)
	}
	if s.twin != nil {
		s.must(s.follow(playedStep{title: title, act: act, commands: commands}))
	}
}

func (w *session) receive(c events.Command) {
	switch {
	case c.Name == events.EventRejected:
		w.rejections = append(w.rejections, c)
		return
	case c.Name == events.RequestCancelled:
		w.closeRequest(c.Owner, c.Data.Get("id").Text())
	case c.Request:
		w.requests = append(w.requests, c)
	}
	w.unread = append(w.unread, c)
}

func (s *Story) body(data []events.Data) events.Body {
	s.t.Helper()
	body, err := merge(data).Body()
	if err != nil {
		s.fail("encode data: %v", err)
	}
	return body
}

func merge(data []events.Data) events.Data {
	all := events.Data{}
	for _, d := range data {
		maps.Copy(all, d)
	}
	return all
}
