package npcai

import (
	"cmp"
	"math"
	"slices"
)

// A course is where a squad's formation is going, or where it stands. Each follower walks to its own slot at the
// end of the leader's move, so a formation costs one intent for each member and leg, and needs nothing new of the game.
type course struct {
	// Leader is going to To, over a distance of Length at Speed. Moving is false once it has stopped.
	Leader string  `json:"leader"`
	To     Vec     `json:"to"`
	Length float64 `json:"length,omitempty"`
	Speed  float64 `json:"speed,omitempty"`
	Moving bool    `json:"moving,omitempty"`
	// Origin is where the formation's own origin then is. Ahead is level, and one unit long.
	Origin Vec `json:"origin"`
	Ahead  Vec `json:"ahead"`
}

// turned returns a slot's offset in the world.
func (c *course) turned(slot Vec) Vec {
	right := Vec{X: c.Ahead.Y, Y: -c.Ahead.X}
	return right.Scale(slot.X).Add(c.Ahead.Scale(slot.Y)).Add(Vec{Z: slot.Z})
}

// offsetOf returns a member's slot, if the formation has one for it. s may be nil.
func (s *squad) offsetOf(n *NPC) (Vec, bool) {
	if s != nil {
		if rank := slices.Index(s.Members, n.body.ID); rank < len(s.kind.Formation) {
			return s.kind.Formation[rank], true
		}
	}
	return Vec{}, false
}

// slotOf returns where a follower is wanted, and the speed that gets it there together with the leader.
func (s *squad) slotOf(n *NPC) (goal Vec, speed float64, follows bool) {
	offset, has := s.offsetOf(n)
	if !has || s.leader() == n {
		return Vec{}, 0, false
	}
	c := s.Course
	if c == nil {
		return n.Home(), walkingSpeed, true
	}
	goal, speed = c.Origin.Add(c.turned(offset)).inWorld(), walkingSpeed
	if c.Moving && c.Length > 0 {
		speed = math.Round(100*c.Speed*n.body.Pos.Distance(goal)/c.Length) / 100
		speed = min(max(speed, c.Speed/2), 1)
	}
	return goal, speed, true
}

// lead follows a think of the leader, and turns what it wants of its body into the course.
func (s *squad) lead(leader *NPC) {
	c, body, pos := s.Course, leader.intents.body, leader.body.Pos
	switch known := c != nil && c.Leader == leader.body.ID; {
	case leader.fighting() || leader.pushed != nil || leader.evading():
	case body.Do == "move":
		if known && c.To == body.To {
			return
		}
		way := body.To.Sub(pos)
		next := course{To: body.To, Length: way.Len(), Speed: cmp.Or(body.Speed, 1), Moving: true}
		if body.To == leader.Home() { // Coming back from a fight does not turn a camp around.
			way = Vec{}
		}
		s.setCourse(leader, next, way)
	case !known || c.Moving:
		s.setCourse(leader, course{To: pos}, Vec{})
	case body.Do == "follow" && pos != c.To:
		s.setCourse(leader, course{To: pos}, pos.Sub(c.To))
	}
}

// setCourse turns the formation to face along way, unless that has no direction.
func (s *squad) setCourse(leader *NPC, next course, way Vec) {
	offset, has := s.offsetOf(leader)
	if !has {
		return
	}
	const noDirection = 1e-6
	switch way.Z = 0; {
	case way.Len() > noDirection:
		next.Ahead = way.Scale(1 / way.Len())
	case s.Course != nil:
		next.Ahead = s.Course.Ahead
	default:
		next.Ahead = Vec{Y: 1}
	}
	next.Leader, next.Origin = leader.body.ID, next.To.Sub(next.turned(offset))
	s.Course = &next
	s.touch()
	for _, n := range s.living()[1:] {
		n.Wake()
	}
}

// moveEnded keeps the formation where it was going, whatever the leader's body was last sensed at. s may be nil.
func (s *squad) moveEnded(n *NPC, arrived bool) {
	if s != nil && s.Course != nil && s.Course.Leader == n.body.ID && s.Course.Moving && arrived {
		s.Course.Moving = false
		s.touch()
	}
}

// placeFollowers teleports the followers of a leader that is being teleported.
func (s *squad) placeFollowers(leader *NPC, to Vec) {
	if _, has := s.offsetOf(leader); !has {
		return
	}
	s.setCourse(leader, course{To: to}, Vec{})
	for _, n := range s.living() {
		if goal, _, follows := s.slotOf(n); follows {
			n.beginTeleport(goal)
		}
	}
}

// inWorld clamps a computed point to the range that an intent may carry.
func (v Vec) inWorld() Vec {
	clamp := func(x float64) float64 { return min(max(x, -MaxCoordinate), MaxCoordinate) }
	return Vec{clamp(v.X), clamp(v.Y), clamp(v.Z)}
}
