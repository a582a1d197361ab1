package npcai_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/npcai"
)

const spawnW1 = `{"npc":"w1","brain":"probe","pos":[0,0,0]}`

var resync = []string{"zone.resync"}

// A lookout is a zone whose NPC is kept awake by the player p0, out of its sight.
type lookout struct {
	*wire
	brain probe
	seen  []npcai.Entity
}

const p0 = `{"id":"p0","kind":"player","pos":[500,0,0]}`

func newLookout(t *testing.T) *lookout {
	l := &lookout{}
	l.brain = probe{name: "probe", think: func(n *npcai.NPC) {
		l.seen = nil
		for _, e := range n.Near(100, npcai.Everyone) {
			l.seen = append(l.seen, *e)
		}
	}}
	l.wire = newWire(t, l.brain)
	l.send(npcai.Spawned, spawnW1)
	l.sense(`{"entities":[` + p0 + `]}`)
	return l
}

func (l *lookout) sees() (ids []string) {
	l.seen = nil
	l.pass(2 * time.Second)
	for _, e := range l.seen {
		ids = append(ids, e.ID)
	}
	return ids
}

func at(id string, x int) string {
	return fmt.Sprintf(`{"id":%q,"kind":"thing","pos":[%d,0,0]}`, id, x)
}

func TestADeltaKeepsWhatItLeavesOutAndAFullUpdateDoesNot(t *testing.T) {
	l := newLookout(t)
	l.sense(`{"entities":[{"id":"p1","kind":"player","pos":[1,0,0],"level":9,"mounted":true,"facts":{"a":1,"b":2}}]}`)
	l.sense(`{"entities":[{"id":"p1","health":0.5,"facts":{"a":null,"c":3}},` + at("rock", 0) + `]}`)
	require.Equal(t, []string{"rock", "p1"}, l.sees())
	p1 := l.seen[1]
	assert.Equal(t, []any{"player", npcai.Vec{X: 1}, 9, true, 0.5}, []any{p1.Kind, p1.Pos, p1.Level, p1.Mounted, p1.Health})
	assert.JSONEq(t, `{"b":2,"c":3}`, events.Map(p1.Facts).String())

	l.sense(`{"full":true,"entities":[` + p0 + `,{"id":"p1","pos":[2,0,0]}]}`)
	require.Equal(t, []string{"p1"}, l.sees())
	p1 = l.seen[0]
	assert.Equal(t, []any{"", 0, false, 1.0}, []any{p1.Kind, p1.Level, p1.Mounted, p1.Health})
	assert.Empty(t, l.commands())
}

func TestAFullUpdateInPartsReplacesTheLastOnlyOnceItIsWhole(t *testing.T) {
	l := newLookout(t)
	l.sense(`{"entities":[` + at("old", 1) + `]}`)
	l.sense(`{"full":true,"more":true,"entities":[` + at("a", 2) + `]}`)
	l.sense(`{"entities":[` + at("between", 3) + `]}`)
	assert.Equal(t, []string{"old", "a", "between"}, l.sees())
	l.sense(`{"full":true,"entities":[` + p0 + `]}`)
	assert.Equal(t, []string{"a", "between"}, l.sees())
}

func TestAHoleAsksForAFullUpdateAndDropsNothing(t *testing.T) {
	const bad = `"entities":[{"id":"x","health":7}]`
	for name, messages := range map[string][]string{
		"a gap":                    {`{"seq":1}`, `{"seq":3}`},
		"a gap past one with none": {`{"seq":1}`, `{}`, `{"seq":3}`},
		"a late start":             {`{"seq":500}`},
		"a change to a stranger":   {`{"entities":[{"id":"x","health":1}]}`},
		"a lost middle part":       {`{"seq":1,"full":true,"more":true}`, `{"seq":3,"full":true}`},
		"a lost final part":        {`{"full":true,"more":true}`},
		"a refused first part":     {`{"full":true,"more":true,` + bad + `}`, `{"full":true}`},
		"a refused final part":     {`{"full":true,"more":true}`, `{"full":true,` + bad + `}`},
		"a gap, then a refusal":    {`{"seq":1}`, `{"seq":3}`, `nonsense`},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLookout(t)
			l.sense(`{"entities":[` + at("a", 1) + `]}`)
			for _, m := range messages {
				_ = l.try(m) // some are meant to be refused
			}
			l.commands()
			l.pass(5 * time.Second)
			l.sense(`{}`)
			l.sense(`{}`)
			assert.Equal(t, resync, l.commands(), "asked once in five seconds")
			assert.Equal(t, []string{"a"}, l.sees())

			l.sense(`{"full":true,"entities":[` + p0 + `,` + at("b", 1) + `]}`)
			assert.Equal(t, []string{"b"}, l.sees())
			l.pass(time.Minute)
			l.sense(`{}`)
			assert.Empty(t, l.commands())
		})
	}
}

func TestASequenceStartsAtZeroOrOneAndAGapAsksAtOnce(t *testing.T) {
	for first := range 2 {
		l := newLookout(t)
		for seq := first; seq < 3; seq++ {
			l.sense(fmt.Sprintf(`{"seq":%d}`, seq))
		}
		assert.Empty(t, l.commands())
		l.sense(`{"seq":4}`)
		assert.Equal(t, resync, l.commands())
	}
}

func TestBrainsPauseAfterARestartUntilAFullUpdateComes(t *testing.T) {
	l := newLookout(t)
	l.sense(`{"entities":[` + at("a", 1) + `,` + at("b", 2) + `]}`)
	l.send(npcai.Attacked, `{"target":"w1","attacker":"a","damage":5}`)
	l.restart(l.brain)
	assert.Equal(t, resync, l.commands())

	l.send(npcai.Attacked, `{"target":"w1","attacker":"b","damage":6}`)
	l.sense(`{"full":true,"more":true,"entities":[` + at("b", 2) + `]}`)
	assert.Empty(t, l.sees())
	assert.Empty(t, l.intents())
	assert.Len(t, l.npcs()[0].Threat, 2)

	l.sense(`{"full":true}`)
	assert.Equal(t, []string{`{"seq":1,"intents":[{"npc":"w1","do":"attack","target":"b"}]}`}, l.intents())
	assert.Equal(t, []npcai.ListedThreat{{Threat: npcai.Threat{ID: "b", Base: 6}, Effective: 6}}, l.npcs()[0].Threat)
}

func TestBadSenseIsRefusedWhole(t *testing.T) {
	with := func(entity string) string { return `{"entities":[` + at("a", 1) + `,` + entity + `]}` }
	for reason, message := range map[string]string{
		"not a JSON object":      `[]`,
		"unexpected end":         `{"entities":`,
		"send it in parts":       `{` + strings.Repeat(" ", 1<<20) + `}`,
		"want [x, y, z]":         with(`{"id":"x","pos":[1,2]}`),
		"is beyond":              with(`{"id":"x","pos":[1e300,0,0]}`),
		"health is 50":           with(`{"id":"x","health":50}`),
		"level is -1":            with(`{"id":"x","level":-1}`),
		"cannot be string":       with(`{"id":"x","level":"high"}`),
		"unknown attitude":       with(`{"id":"x","attitude":"cross"}`),
		"an id must be 1 to 128": with(`{"pos":[0,0,0]}`),
		"is over 128 bytes":      with(`{"id":"x","group":"` + strings.Repeat("g", 129) + `"}`),
	} {
		l := newLookout(t)
		require.ErrorContains(t, l.try(message), reason)
		assert.Contains(t, events.Body(l.intents()[0]).Get("rejected").Text(), reason)
		assert.Empty(t, l.sees(), reason)
		assert.Empty(t, l.commands(), reason)
	}
}

func TestIntentsAreSentOnChangeAndNumbered(t *testing.T) {
	l := newLookout(t)
	l.send(npcai.Attacked, `{"target":"w1","attacker":"p0","damage":5}`)
	for range 5 {
		l.pass(time.Second)
	}
	l.send("resync", `{}`)
	l.sense(`{"gone":["p0"]}`)
	assert.Equal(t, []string{
		`{"seq":1,"intents":[{"npc":"w1","do":"attack","target":"p0"}]}`,
		`{"seq":2,"intents":[{"npc":"w1","do":"attack","target":"p0"}]}`,
		`{"seq":3,"intents":[{"npc":"w1","do":"stop"}]}`,
	}, l.intents())
}

func TestALargeBatchOfIntentsIsSplit(t *testing.T) {
	const npcs = 3000
	w := newWire(t, probe{name: "probe"})
	for i := range npcs {
		w.send(npcai.Spawned, fmt.Sprintf(`{"npc":"w%d","brain":"probe","pos":[0,0,0]}`, i))
	}
	w.send("resync", `{}`)
	messages, stops := w.intents(), 0
	require.Len(t, messages, 2)
	for i, m := range messages {
		assert.True(t, events.Body(m).Is("seq", events.Int(int64(i+1))))
		for range events.Body(m).Get("intents").Items() {
			stops++
		}
	}
	assert.Equal(t, npcs, stops)
}
