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
	// 0s queen appears
	// 0s ann appears
	// 500ms queen attacks ann
	// 3.25s queen casts web on ann
	// 6.25s queen casts web on ann
	// 6.5s spiderling-30fia60tqmsfp-1 appears
	// 6.75s spiderling-30fia60tqmsfp-1 attacks ann
	// 10.25s queen casts enrage on queen
	// 10.5s ann dies
	// 10.75s queen stops
	// 10.75s spiderling-30fia60tqmsfp-1 stops
	// 10.75s spiderling-30fia60tqmsfp-1 is removed
	// 10.75s queen is reset
}

// exampleT stands in for the *testing.T of a test, which an example does not have.
type exampleT struct{ testing.TB }

func (*exampleT) Helper()                           {}
func (*exampleT) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }
func (*exampleT) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
