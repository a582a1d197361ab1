package boss_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/boss"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/threat"
)

func Example() {
	t := &exampleT{}

	queen := boss.New(threat.Leashed("queen"),
		boss.Phase("webs", boss.AtPull(),
			boss.Every("spinning", 3*time.Second, boss.Cast("web", "web", boss.Farthest)),
		),
		boss.Phase("brood", boss.HealthBelow(0.5),
			boss.Summon("hatch", "spiderling", npcai.Vec{Y: 100}),
		),
	).Throughout(
		boss.After("hunger", 10*time.Second, boss.Cast("enrage", "enrage", boss.Self)),
	)

	g := npctest.NewGame(t, []nodes.Definition{queen, threat.Standard("spiderling")})
	g.Templates["spiderling"] = npctest.Body{Brain: "spiderling"}
	g.Spells["enrage"] = npctest.Spell{Effect: func(caster, _ *npctest.Body) { caster.Damage = 500 }}
	g.Add(npctest.Body{ID: "queen", Brain: "queen"}, npctest.Body{ID: "ann", Damage: 7, Script: npctest.Tank("queen")})
	g.Play(13 * time.Second)
	for _, line := range g.Log() {
		if !strings.Contains(line, " hits ") {
			fmt.Println(line)
		}
	}
	// Output:
}

// exampleT stands in for the *testing.T of a test, which an example does not have.
type exampleT struct{ testing.TB }

func (*exampleT) Helper()                           {}
func (*exampleT) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }
func (*exampleT) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
