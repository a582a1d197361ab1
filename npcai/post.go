package npcai

import (
	"cmp"
	"slices"
)

// maxPostFailures is how many moves may fail in a row before an NPC settles where it stands.
const maxPostFailures = 3

// A post is where a schedule or a formation has an NPC, and how far it has got on the way there.
type post struct {
	// At is the NPC's home. It follows the body on the way to Goal, and stays behind during a fight, so
	// that a leash is measured from where the NPC was interrupted.
	At    Vec     `json:"at"`
	Goal  Vec     `json:"goal"`
	Speed float64 `json:"speed,omitempty"`
	// Within is how far from At the brain counts as there.
	Within  float64 `json:"within,omitempty"`
	Walking bool    `json:"walking,omitempty"`
	// Detour says that the body has been sent somewhere else since it was last at At.
	Detour   bool `json:"detour,omitempty"`
	Failures int  `json:"failures,omitempty"`
}

// Post returns where a schedule or a formation has the NPC, and false if neither does. On the way
// to a new place, it is the point that the NPC has reached.
func (n *NPC) Post() (Vec, bool) {
	if a := n.assigned; a != nil && a.Post != nil {
		return a.Post.At, true
	}
	return Vec{}, false
}

// Home returns where the NPC belongs: its [NPC.Post], or else its spawn.
func (n *NPC) Home() Vec {
	if post, posted := n.Post(); posted {
		return post
	}
	return n.spawn.Pos
}

// GoToPost walks the NPC to where its formation or its schedule wants it, and reports whether it is on its way.
// One that has been there goes back when other intents have taken it farther off than within. A mind calls this
// in each think at peace, and leaves the body alone while it returns true. It is not told when these moves end.
func (n *NPC) GoToPost(within float64) (onItsWay bool) {
	a := n.assigned
	if a == nil {
		return false
	}
	goal, speed, posted := n.wantedAt()
	p := a.Post
	switch {
	case !posted && p == nil:
		return false
	case !posted:
		n.stopWalking()
		a.Post = nil
		n.Touch()
		return false
	case p == nil || p.Goal != goal:
		next := &post{At: n.body.Pos, Goal: goal, Speed: speed, Walking: n.body.Pos != goal}
		if n.stopWalking(); p != nil && p.Walking && p.Detour && next.Walking {
			next.At, next.Detour = p.At, true
		}
		p, a.Post = next, next
		n.Touch()
	}
	if p.Within = within; !p.Walking && p.strayed(n) {
		p.Walking, p.Speed = true, speed
		n.Touch()
	}
	if p.Walking {
		n.SetBody(Move(p.Goal, p.Speed))
	}
	return p.Walking
}

// wantedAt returns where the NPC should be now. It is not posted if its brain is to choose, as on a patrol.
func (n *NPC) wantedAt() (goal Vec, speed float64, posted bool) {
	if goal, speed, follows := n.assigned.squad.slotOf(n); follows {
		return goal, speed, true
	}
	path, p, e := n.spawn.Path, n.assigned.Post, n.entry()
	if speed = walkingSpeed; e != nil {
		speed = cmp.Or(e.Speed, speed)
	}
	switch {
	case e != nil && (!e.Patrol || len(path) < 2):
		return n.placeOf(e), speed, true
	case p == nil:
		return Vec{}, 0, false
	// It is to go back to its own ways. It stays posted until it is there, so that its home goes with it.
	case len(path) == 0:
		return n.spawn.Pos, speed, true
	case slices.Contains(path, p.Goal):
		return p.Goal, speed, p.Walking
	}
	nearer := func(a, b Vec) int { return cmp.Compare(a.Distance(p.At), b.Distance(p.At)) }
	return slices.MinFunc(path, nearer), speed, true
}

// atPost reports whether the NPC is where it is wanted, or on its patrol.
func (n *NPC) atPost() bool {
	goal, _, posted := n.wantedAt()
	p := n.assigned.Post
	return !posted || p != nil && !p.Walking && p.Goal == goal && p.At == goal && !p.strayed(n)
}

func (n *NPC) stopWalking() {
	if n.assigned.Post.steers(n) {
		n.Stop()
	}
}

func (p *post) strayed(n *NPC) bool { return p.Detour && n.body.Pos.Distance(p.At) > p.Within }

// steers reports whether the body's intent is the walk to the post. Here and below, p may be nil.
func (p *post) steers(n *NPC) bool {
	body := &n.intents.body
	return p != nil && p.Walking && body.Do == "move" && body.To == p.Goal
}

// advance brings the NPC's home along. After a detour that waits until the body has made up the
// ground, or one fight after another could drag the home away.
func (p *post) advance(n *NPC) {
	if pos := n.body.Pos; p.steers(n) && (!p.Detour || pos.Distance(p.Goal) < p.At.Distance(p.Goal)) {
		p.At, p.Detour = pos, false
	}
}

func (p *post) noteDetour(n *NPC) {
	if p != nil && n.intents.body.Do != "" && !p.steers(n) {
		p.Detour = true
	}
}

// endWalk is given a move that has ended, and reports whether that was the walk to the post. a may be nil.
func (a *assignment) endWalk(n *NPC, to Vec, arrived bool) bool {
	if a == nil {
		return false
	}
	a.squad.moveEnded(n, arrived)
	p := a.Post
	if p == nil || !p.Walking || p.Goal != to {
		return false
	}
	if p.Failures++; arrived {
		*p = post{At: to, Goal: to, Within: p.Within}
		n.Wake()
	} else if p.Failures >= maxPostFailures {
		*p = post{At: n.body.Pos, Goal: to, Within: p.Within}
	}
	n.Touch()
	return !n.evading() // An evade may lead to the same point, and its mind must hear of the end.
}
