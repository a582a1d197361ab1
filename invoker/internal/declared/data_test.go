package declared_test

import (
	"bytes"
	"encoding/json"
	"net/netip"
	"strings"
	"testing"
	"time"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/internal/declared"
	"github.com/throughline-engine/throughline/nodes"
)

type Drop struct {
	Item  string `json:"item" jsonschema:"The id of the item."`
	Count uint8  `json:"count,omitempty"`
}

type Common struct {
	Zone string `json:"zone,omitempty"`
}

type Kill struct {
	Common
	Creature string           `json:"creature"`
	Amount   int              `json:"amount,omitempty"`
	Elite    *bool            `json:"elite"`
	Loot     []Drop           `json:"loot,omitempty"`
	Best     *Drop            `json:"best"`
	Pos      [2]float64       `json:"pos,omitzero"`
	Damage   map[string]uint  `json:"damage,omitempty"`
	At       time.Time        `json:"at,omitzero"`
	Address  *netip.Addr      `json:"address"`
	Replay   []byte           `json:"replay,omitempty"`
	Exact    json.Number      `json:"exact,omitempty"`
	Note     any              `json:"note,omitempty"`
	Raw      *json.RawMessage `json:"raw"`
	Secret   func()           `json:"-"`
}

func setOf(t testing.TB, d nodes.Definition) *declared.Set {
	set := declared.New([]nodes.Hooks{{Declarations: []nodes.Declaration{d.(nodes.Declaration)}}})
	require.NoError(t, set.Err)
	return &set
}

// compile gives the schema of kill to another library, which also checks it against the standard.
func compile(t testing.TB, d nodes.Definition) func(body string) error {
	text, err := invoker.Schema([]nodes.Definition{d})
	require.NoError(t, err)
	document, err := validator.UnmarshalJSON(bytes.NewReader(text))
	require.NoError(t, err)
	compiler := validator.NewCompiler()
	require.NoError(t, compiler.AddResource("game.json", document))
	schema, err := compiler.Compile("game.json#/properties/events/properties/kill")
	require.NoError(t, err)
	return func(body string) error {
		value, err := validator.UnmarshalJSON(strings.NewReader(body))
		require.NoError(t, err)
		return schema.Validate(value)
	}
}

var kill = nodes.DeclareEvent[Kill]("kill", "A creature was killed.")

func TestAnEventIsAdmittedOrItsFieldNamed(t *testing.T) {
	set, validate := setOf(t, kill), compile(t, kill)
	for fields, want := range map[string]string{
		`"amount":3,"zone":"bog"`:                     "",
		`"amount":3.0,"pos":[1,2.5]`:                  "",
		`"amount":1e2,"note":[{}],"raw":7`:            "",
		`"amount":null,"loot":null,"best":null`:       "",
		`"weapon":"bow","best":{"item":"","new":1}`:   "",
		`"amount":"3"`:                                `field "amount": want an integer, got "3"`,
		`"\u0061mount":2.5`:                           `field "amount": want an integer, got 2.5`,
		`"elite":1`:                                   `field "elite": want a boolean, got 1`,
		`"zone":[]`:                                   `field "zone": want a string, got []`,
		`"loot":{}`:                                   `field "loot": want a list, got {}`,
		`"loot":[{"item":"a"},{}]`:                    `field "loot[1].item" is missing`,
		`"loot":[null]`:                               `field "loot[0]": want an object, got null`,
		`"best":{"item":"a","count":256}`:             `field "best.count": want an integer from 0 to 255, got 256`,
		`"pos":[1]`:                                   `field "pos": want a list of 2, got [1]`,
		`"damage":{"fire":1,"ice":-1}`:                `field "damage.ice": want an integer, 0 or more, got -1`,
		`"at":1700000000`:                             `field "at": want a string, got 1700000000`,
		`"address":"::1","replay":"AQ==","exact":1.5`: "",
	} {
		body := `{"creature":"wolf",` + fields + `}`
		err := set.Admit(&events.Event{Name: "kill", Data: events.Body(body)})
		if want == "" {
			assert.NoError(t, err, body)
		} else {
			assert.EqualError(t, err, want, body)
		}
		assert.Equal(t, want == "", validate(body) == nil, body)
	}
	for body, want := range map[events.Body]string{
		``:                              `field "creature" is missing`,
		" \n":                           `field "creature" is missing`,
		`{"creature":null}`:             `field "creature": want a string, got null`,
		`{"creature":1,"creature":"a"}`: `field "creature": want a string, got 1`,
	} {
		assert.EqualError(t, set.Admit(&events.Event{Name: "kill", Data: body}), want)
	}
	assert.NoError(t, set.Admit(&events.Event{Name: "kill", Data: `{"creature":"a","creature":1}`}))
	assert.NoError(t, set.Admit(&events.Event{Name: "new", Data: `{"creature":1}`}))
}

func TestTheSchemaAdmitsWhatTheInvokerDoes(t *testing.T) {
	set, validate := setOf(t, kill), compile(t, kill)
	names := rapid.SampledFrom(strings.Fields("zone amount elite loot best pos damage at address replay exact note raw other"))
	values := rapid.SampledFrom(strings.Fields(`null true 0 -1 256 2.5 1e3 "" "a" [] [1,2] [1,"a"] [null] {} {"item":"a"} {"fire":2}
		{"item":"a","count":-1} [{"item":"a","count":null}] [{"count":1}]`))
	rapid.Check(t, func(t *rapid.T) {
		fields := map[string]json.RawMessage{"creature": []byte(`"wolf"`)}
		for range rapid.IntRange(1, 2).Draw(t, "fields") {
			fields[names.Draw(t, "name")] = []byte(values.Draw(t, "value"))
		}
		body, err := json.Marshal(fields)
		require.NoError(t, err)
		admitted := set.Admit(&events.Event{Name: "kill", Data: events.Body(body)})
		require.Equal(t, validate(string(body)) == nil, admitted == nil, "%s: %v", body, admitted)
	})
}

func TestWhatGoWritesAndWhatIsMadeUpAreAdmitted(t *testing.T) {
	type Required struct {
		List  []Drop
		Map   map[string]int
		Pair  [2]Drop
		Inner struct{ Level uint16 }
		Empty struct{}
		At    time.Time
		Bytes []byte
		Any   any
		Value events.Value
		Flag  bool
	}
	d := nodes.DeclareEvent[Required]("kill", "")
	set, validate := setOf(t, d), compile(t, d)
	zero, err := json.Marshal(Required{})
	require.NoError(t, err)
	madeUp := set.Complete("kill", `{"Flag":true}`)
	assert.True(t, madeUp.Get("Flag").Bool())
	for _, body := range []events.Body{events.Body(zero), madeUp} {
		assert.NoError(t, set.Admit(&events.Event{Name: "kill", Data: body}), body)
		assert.NoError(t, validate(string(body)), body)
		assert.NoError(t, json.Unmarshal([]byte(body), new(Required)), body)
	}
}

func TestADeclarationThatCannotBeUsedIsRefused(t *testing.T) {
	type Loop struct{ Next []Loop }
	type Quoted struct {
		N int `json:"n,string"`
	}
	type Tagged struct {
		Drop `json:"drop"`
	}
	type Twice struct {
		Drop
		Name string `json:"item"`
	}
	for want, d := range map[string]nodes.Definition{
		"its data is string: want a struct or a map": nodes.DeclareEvent[string]("a", ""),
		"time.Time marshals itself":                  nodes.DeclareEvent[time.Time]("a", ""),
		"cycle detected":                             nodes.DeclareEvent[Loop]("a", ""),
		"chan int is unsupported":                    nodes.DeclareCommand[struct{ C chan int }]("a", ""),
		`field N: the option "string"`:               nodes.DeclareEvent[Quoted]("a", ""),
		"field Drop: only a struct with no json tag": nodes.DeclareEvent[Tagged]("a", ""),
		`field Name: the field Item is named "item"`: nodes.DeclareEvent[Twice]("a", ""),
		`"a b": name`:                                nodes.DeclareEvent[Drop]("a b", ""),
		`"kill": it is declared already`:             nodes.DeclareEvent[Drop]("kill", ""),
		`"reply": its data differs`:                  nodes.DeclareEvent[Drop]("reply", ""),
	} {
		_, err := invoker.New([]nodes.Definition{kill, d}, invoker.Config{})
		require.ErrorContains(t, err, want)
		assert.Regexp(t, `data_test.go:\d+: declare the `, err.Error())
		_, err = invoker.Schema([]nodes.Definition{kill, d})
		assert.ErrorContains(t, err, want)
	}
}

var typical = events.Event{Owner: "player.1", Name: "kill", Data: `{"creature":"wolf","amount":1,"zone":"forest"}`}

func TestAdmittingDoesNotAllocate(t *testing.T) {
	set := setOf(t, kill)
	e := events.Event{Name: "kill", Data: `{"creature":"wolf","amount":1,"loot":[{"item":"pelt","count":2}],"new":{}}`}
	assert.Zero(t, testing.AllocsPerRun(10, func() { _ = set.Admit(&e) }))
}

func BenchmarkEvent(b *testing.B) {
	hunt := nodes.Tree("hunt", nodes.Await("wolves", "kill", nodes.Where("creature", "wolf"), nodes.Times(1<<31-1)))
	for name, definitions := range map[string][]nodes.Definition{"undeclared": {hunt}, "declared": {hunt, kill}} {
		b.Run(name, func(b *testing.B) {
			inv, err := invoker.New(definitions, invoker.Config{})
			require.NoError(b, err)
			require.NoError(b, inv.HandleEvent(events.Event{Owner: typical.Owner, Name: events.TreeStart, Data: `{"tree":"hunt"}`}))
			for b.Loop() {
				_ = inv.HandleEvent(typical)
			}
			require.Empty(b, inv.Commands())
		})
	}
}
