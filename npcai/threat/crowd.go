package threat

import (
	"math"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

// Crowd says what being outnumbered costs a defender. The game decides each hit, and is
// sent these numbers with the attack intent.
type Crowd struct {
	// Each attacker after the first takes the fraction EvadeLoss off the chance to
	// evade, and MissLoss itself off the chance to be missed: 0.03 and 0.03.
	EvadeLoss, MissLoss float64
}

// Evade returns what is left of a chance to evade.
func (c Crowd) Evade(chance float64, attackers int) float64 {
	return chance * max(0, 1-c.EvadeLoss*extra(attackers))
}

// Parry returns what is left of a chance to parry, which is shared among each two
// attackers.
func (Crowd) Parry(chance float64, attackers int) float64 {
	return chance / float64(max(1, (attackers+1)/2))
}

// Miss returns what is left of an attacker's chance to miss.
func (c Crowd) Miss(chance float64, attackers int) float64 {
	return max(0, chance-c.MissLoss*extra(attackers))
}

func extra(attackers int) float64 { return float64(max(0, attackers-1)) }

// attack returns the intent to attack in a crowd. It holds nothing that changes more often than the number of
// attackers, since a standing intent is sent again with each change.
func (c Crowd) attack(target string, attackers int) npcai.Intent {
	intent := npcai.Attack(target)
	if attackers > 1 {
		// A Value's text is canonical, so the intent is still equal to itself after a restore.
		intent.With = events.Body(events.Map(map[string]events.Value{
			"attackers":      events.Int(int64(attackers)),
			"evade_factor":   rounded(c.Evade(1, attackers)),
			"parry_factor":   rounded(c.Parry(1, attackers)),
			"miss_reduction": rounded(1 - c.Miss(1, attackers)),
		}).String())
	}
	return intent
}

func rounded(f float64) events.Value { return events.Float(math.Round(f*1e6) / 1e6) }
