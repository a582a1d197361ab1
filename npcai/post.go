package npcai

// Teleport is the one-off intent to put the body at a point at once.
func Teleport(to Vec) Intent { return Intent{Do: "teleport", To: to, HasTo: true} }

// Post returns where a schedule or a formation has the NPC, and false if neither does.
func (n *NPC) Post() (Vec, bool) { return Vec{}, false }

// Home returns where the NPC belongs: its [NPC.Post], or else its spawn.
func (n *NPC) Home() Vec {
	if post, posted := n.Post(); posted {
		return post
	}
	return n.spawn.Pos
}
