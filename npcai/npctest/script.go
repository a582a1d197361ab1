package npctest

import (
	"cmp"
	"slices"

	"github.com/throughline-engine/throughline/npcai"
)

// A Script plays a player. It is called at each tick while the player lives, before the body acts,
// and mostly sets the body's Intent.
type Script func(g *Game, self *Body)

// tankThreat is the threat that a tank adds to each blow, as a multiple of its damage.
const tankThreat = 5

// Tank is a [Script] that attacks the NPC named, but first any that is attacking another player.
// Its blows earn six times the usual threat.
func Tank(pull string) Script {
	return func(g *Game, self *Body) {
		target := g.bodies[pull]
		foes := g.foes()
		if loose := slices.IndexFunc(foes, func(b *Body) bool { return b.Intent.Target != self.ID }); loose >= 0 {
			target = foes[loose]
		} else if !target.Alive() && len(foes) > 0 {
			target = foes[0]
		}
		if self.tanking = true; target.Alive() {
			self.Intent = npcai.Attack(target.ID)
		}
	}
}

// DamageDealer is a [Script] that starts no fight. It attacks whichever NPC in the fight has the
// fewest hit points, so it kills adds before a boss.
func DamageDealer() Script {
	return func(g *Game, self *Body) {
		if foes := g.foes(); len(foes) > 0 {
			self.Intent = npcai.Attack(slices.MinFunc(foes, func(a, b *Body) int { return cmp.Compare(a.HP, b.HP) }).ID)
		}
	}
}

// Healer is a [Script] that heals the most hurt player by about amount, once in each Swing and
// from any distance.
func Healer(amount int) Script {
	return func(g *Game, self *Body) {
		hurt := slices.DeleteFunc(g.Bodies(), func(b *Body) bool { return !b.isPlayer() || !b.Alive() || b.HP >= b.MaxHP })
		if len(hurt) > 0 && g.swing(self) {
			g.heal(self, slices.MinFunc(hurt, func(a, b *Body) int { return cmp.Compare(a.health(), b.health()) }), g.roll(amount))
		}
	}
}

// foes returns the NPCs that are attacking a player.
func (g *Game) foes() []*Body {
	return slices.DeleteFunc(g.Bodies(), func(b *Body) bool {
		target := g.bodies[b.Intent.Target]
		return b.isPlayer() || !b.Alive() || b.Intent.Do != "attack" || !target.Alive() || !target.isPlayer()
	})
}
