package npctest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/npctest"
)

// A counter is a brain that walks a step farther at each think, with a flaw or none.
type counter struct {
	Steps, hidden int
	flaw          string
}

func (c counter) Define(r nodes.Registry) {
	npcai.Register(r, npcai.Brain{Name: "counter", Style: "counter", NewMind: func() npcai.Mind { return new(c) }})
}

func (c *counter) Think(n *npcai.NPC) time.Duration {
	c.Steps++
	switch c.flaw {
	case "hidden field":
		c.hidden++
	case "panic":
		panic("boom")
	}
	if c.flaw != "no Touch" {
		n.Touch()
	}
	n.SetBody(npcai.Move(npcai.Vec{X: float64(c.Steps + c.hidden)}, 1))
	return time.Second
}

func (c *counter) Handle(*npcai.NPC, npcai.Event) {}
func (c *counter) State() string                  { return fmt.Sprint(c.Steps) }

// A witness turns the end of a test into a panic that says why.
type witness struct{ testing.TB }

func (witness) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }
func (witness) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func play(t *testing.T, flaw string, options ...npctest.Option) (failure any) {
	defer func() { failure = recover() }()
	z := npctest.New(witness{t}, []nodes.Definition{counter{flaw: flaw}}, options...)
	z.Spawn("c1", "counter", npcai.Vec{})
	z.Player("p1", npcai.Vec{})
	z.Advance(3 * time.Second)
	assert.Len(t, z.Intents(), 3)
	return nil
}

func TestFlawedMindsAreCaught(t *testing.T) {
	assert.Nil(t, play(t, ""))
	assert.Contains(t, play(t, "hidden field"), "a twin that restarts after every step differs")
	assert.Contains(t, play(t, "no Touch"), "is a Touch missing?")
	assert.Contains(t, play(t, "panic"), "boom")
	assert.Nil(t, play(t, "no Touch", npctest.WithoutRestarts()))
}
