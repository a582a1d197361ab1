package nodes_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

type (
	signedID   int64
	unsignedID uint64
)

// goValue draws a Go value of a random type, and adds the integers in it to digits.
func goValue(t *rapid.T, depth int, digits *[]string) reflect.Value {
	if depth == 0 {
		near := rapid.SampledFrom([]uint64{0, 1 << 53, 76561198000000000, 1 << 63, 14000000000000000000, math.MaxUint64})
		n := rapid.OneOf(rapid.Uint64(), near).Draw(t, "near") + uint64(rapid.IntRange(-2, 2).Draw(t, "off"))
		x := rapid.SampledFrom([]any{int64(n), int(n), signedID(n), -signedID(n), n, uint(n), unsignedID(n), uint32(n)}).Draw(t, "integer")
		*digits = append(*digits, fmt.Sprint(x))
		return reflect.ValueOf(x)
	}
	inner := goValue(t, depth-1, digits)
	typ := inner.Type()
	if rapid.Bool().Draw(t, "as any") {
		typ = reflect.TypeFor[any]()
	}
	switch rapid.SampledFrom([]string{"pointer", "slice", "array", "map", "struct"}).Draw(t, "kind") {
	case "pointer":
		v := reflect.New(typ)
		v.Elem().Set(inner)
		return v
	case "slice":
		return reflect.Append(reflect.Zero(reflect.SliceOf(typ)), inner)
	case "array":
		v := reflect.New(reflect.ArrayOf(1, typ)).Elem()
		v.Index(0).Set(inner)
		return v
	case "map":
		v := reflect.MakeMap(reflect.MapOf(reflect.TypeFor[string](), typ))
		v.SetMapIndex(reflect.ValueOf("key"), inner)
		return v
	}
	second := goValue(t, depth-1, digits)
	v := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "A", Type: typ}, {Name: "B", Type: second.Type(), Tag: `json:"b"`}})).Elem()
	v.Field(0).Set(inner)
	v.Field(1).Set(second)
	return v
}

var integers = regexp.MustCompile(`-?[0-9][-+.e0-9]*`)

// holder is a mind that keeps one value, of the type that Value points to.
type holder struct {
	Value any
	fill  func() any
}

func (*holder) Think(*npcai.NPC) time.Duration   { return time.Hour }
func (h *holder) Handle(*npcai.NPC, npcai.Event) { h.Value = h.fill() }

func (h *holder) State() string {
	text, _ := json.Marshal(h.Value)
	return string(text)
}

type holderBrain func() npcai.Mind

func (b holderBrain) Define(r nodes.Registry) {
	npcai.Register(r, npcai.Brain{Name: "holder", Style: "holder", NewMind: b})
}

// The defaults make the run the same every time. Flags on the command line still win.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

func TestEveryIntegerIsExactOrRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var digits []string
		v := goValue(t, rapid.IntRange(0, 3).Draw(t, "depth"), &digits)
		x := v.Interface()
		// The one integer that is not told apart: encoders spell the float 2^63 so.
		if slices.Contains(digits, "9223372036854776000") {
			t.Skip()
		}
		same := func(way string, got any) {
			text, err := json.Marshal(got)
			require.NoError(t, err, way)
			require.Equal(t, digits, integers.FindAllString(string(text), -1), way)
		}
		blank := func() any { return reflect.New(v.Type()).Interface() }

		body, err := events.Data{"x": x}.Body()
		require.NoError(t, err)
		same("a body", body)
		field, err := events.Field[any](body, "x")
		require.NoError(t, err)
		same("a field", field)
		typed := blank()
		require.NoError(t, events.Unmarshal([]byte(body.Get("x").String()), typed))
		same("its own type", typed)

		own, game := nodes.StateVar[any]("own", nil), nodes.StateVar("game", events.Data{}).GameSet()
		defs := []nodes.Definition{
			game,
			holderBrain(func() npcai.Mind { return &holder{Value: blank(), fill: func() any { return x }} }),
			nodes.Tree("keep",
				nodes.Exec("set", func(c nodes.Context) error { own.Set(c, x); return nil }),
				nodes.Await("ask", "ask"),
				nodes.Emit("tell", "tell", events.Data{"own": own}),
				nodes.Emit("relay", "relay", events.Data{"game": game})),
		}
		open := func() *invoker.Invoker {
			inv, err := invoker.New(defs, invoker.Config{Now: time.Unix(1e9, 0)})
			require.NoError(t, err)
			return inv
		}
		inv := open()
		send := func(owner events.Owner, name string, data events.Body) []events.Command {
			require.NoError(t, inv.HandleEvent(events.Event{Owner: owner, Name: name, Data: data}))
			return inv.Commands()
		}
		send("zone.a", npcai.Spawned, `{"npc":"n","brain":"holder","pos":[0,0,0]}`)
		refusals := append(send("player.1", events.StateSet, `{"game":`+body+`}`), send("player.1", events.TreeStart, `{"tree":"keep"}`)...)

		saved, err := inv.Snapshot()
		require.NoError(t, err)
		inv = open()
		require.NoError(t, inv.Restore(saved))
		answer, err := inv.Query("zone.a", "npcs")
		require.NoError(t, err)
		same("a mind", events.Body(answer).Get("npcs").Index(0).Get("state"))

		where := nodes.Where("x", x)
		if where.Err != nil {
			require.True(t, slices.ContainsFunc(digits, func(n string) bool { _, err := strconv.ParseInt(n, 10, 64); return err != nil }))
			require.Len(t, refusals, 2)
			for _, cause := range []string{where.Err.Error(), string(refusals[0].Data), string(refusals[1].Data)} {
				require.Contains(t, cause, "does not fit a signed 64-bit integer")
			}
			return
		}
		require.Empty(t, refusals)
		require.True(t, where.Passes(nil, events.Event{Data: body}))
		neighbour := integers.ReplaceAllStringFunc(string(body), func(n string) string { return n[:len(n)-1] + string(n[len(n)-1]^1) })
		require.False(t, where.Passes(nil, events.Event{Data: events.Body(neighbour)}))

		exported, err := inv.Export("player.1")
		require.NoError(t, err)
		_, err = inv.Import(exported, "player.2")
		require.NoError(t, err)
		sent := send("player.2", "ask", "")
		same("a variable", sent[0].Data)
		same("state.set", sent[1].Data)
	})
}

func TestADefaultThatCannotBeKeptFailsItsReader(t *testing.T) {
	id := nodes.StateVar("id", unsignedID(14000000000000000001))
	invokertest.New(t, []nodes.Definition{nodes.Tree("t", nodes.Emit("tell", "tell", events.Data{"id": id}))}).
		Start("t").ExpectFault("does not fit").ExpectFinished("t", nodes.Failure)
}
