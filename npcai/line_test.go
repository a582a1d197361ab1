package npcai_test

import (
	"errors"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/instruction/rolefile"
	"github.com/throughline-engine/throughline/npcai/npctest"
	"github.com/throughline-engine/throughline/npcai/tree"
)

var toll = npcai.Line{Key: "toll", Text: "{{.who}} pays {{.n}}.", Args: []string{"who", "n"}, Plural: "n", Speaker: "troll", Every: 5 * time.Second}

func folder(files map[string]string) fstest.MapFS {
	all := fstest.MapFS{}
	for name, text := range files {
		all[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return all
}

func sheets(t *testing.T, files map[string]string) *dialog.Translations {
	loaded, err := dialog.LoadTranslations(folder(files))
	require.NoError(t, err)
	return loaded
}

func speaker(args events.Data) probe {
	return probe{name: "probe", think: func(n *npcai.NPC) { n.Say(toll, "p1", args) }}
}

func listen(t *testing.T, brain string, definitions []nodes.Definition, options ...npctest.Option) *npctest.Zone {
	z := npctest.New(t, definitions, options...)
	z.Spawn("w1", brain, npcai.Vec{})
	z.Player("p1", npcai.Vec{X: 5}, events.Data{"facts": events.Data{"name": "Ada"}})
	return z
}

func said(z *npctest.Zone, during time.Duration) (lines []events.Value) {
	z.Advance(during)
	for _, i := range z.Intents() {
		if i.Do == "say" {
			lines = append(lines, i.Fields)
		}
	}
	return lines
}

func TestALineIsSaidInEveryLanguage(t *testing.T) {
	z := listen(t, "probe", []nodes.Definition{toll, speaker(events.Data{"who": `{{.n}} "<b>"`, "n": 3}), sheets(t, map[string]string{
		"pl.csv":    "id,text\ntoll[one],{{.n}} moneta\ntoll[few],{{.n}} monety\ntoll[many],{{.n}} monet\ntoll[other],{{.n}} monety?",
		"de.csv":    "id,text\ntoll,{{.n}} Taler",
		"de-AT.csv": "id,text\nother,Servus",
		"fr.csv":    "id,text\ntoll,{{.broken",
	})})
	lines := said(z, time.Second)
	require.Len(t, lines, 1)
	const english = `"{{.n}} \"<b>\" pays 3."`
	assert.JSONEq(t, `{"npc": "w1", "do": "say", "target": "p1", "key": "toll", "args": {"who": "{{.n}} \"<b>\"", "n": 3}, "text": `+english+`,
		"texts": {"pl": "3 monety", "de": "3 Taler", "de-AT": "3 Taler", "fr": `+english+`, "en": `+english+`}}`, lines[0].String())
}

func TestALineKeepsItsPaceThroughACrashAndTakesNewTexts(t *testing.T) {
	game := func(german string) []nodes.Definition {
		return []nodes.Definition{toll, speaker(events.Data{"who": "Ada", "n": 1}), sheets(t, map[string]string{"de.csv": "id,text\ntoll," + german})}
	}
	z := listen(t, "probe", game("alt"))
	assert.Len(t, said(z, 12*time.Second), 3)
	z.Crash()
	z.Patch(game("neu"))
	assert.Empty(t, said(z, 2*time.Second))
	lines := said(z, 3*time.Second)
	require.Len(t, lines, 1)
	assert.Equal(t, "neu", lines[0].Get("texts").Get("de").Text())
}

func TestSayingALineWronglyIsAFault(t *testing.T) {
	for cause, definitions := range map[string][]nodes.Definition{
		`say line "toll": it is not listed among the definitions`: {speaker(events.Data{"who": "Ada", "n": 1})},
		`say line "toll": argument "n": it is missing`:            {toll, speaker(events.Data{"who": "Ada"})},
	} {
		z := listen(t, "probe", definitions, npctest.AllowFaults())
		assert.Empty(t, said(z, time.Second))
		assert.ErrorContains(t, errors.Join(z.Faults()...), cause)
	}
}

func TestBadLinesAreRefused(t *testing.T) {
	for cause, line := range map[string]nodes.Definition{
		"its key":                      npcai.Line{Text: "Hi"},
		"needs either a Text or Texts": npcai.Line{Key: "hi"},
		`Plural "n" is not among`:      npcai.Line{Key: "hi", Text: "Hi", Plural: "n"},
		"want a language":              npcai.Line{Key: "hi", Text: "Hi", Lang: "not a language"},
		"another line has this key":    npcai.Line{Key: "toll", Text: "Pay!"},
		"no function to give them":     tree.New("troll", tree.Always("ask", tree.Say("ask", toll, nil))),
	} {
		_, err := invoker.New([]nodes.Definition{toll, toll, line}, invoker.Config{Now: time.Now()})
		assert.ErrorContains(t, err, cause)
	}
}

func TestARolesLineIsSaidAndExported(t *testing.T) {
	roles, err := rolefile.Load(folder(map[string]string{"guard.json": `{"Instructions": [{"Sensor": {"Type": "Player", "Range": 10},
		"Actions": [{"Type": "SayLine", "Key": "guard.halt", "Text": "Halt, {{.name}}{{.title}}!", "Facts": ["name", "title"]}]}]}`}), rolefile.Options{})
	require.NoError(t, err)
	var inventory dialog.Inventory
	z := listen(t, "guard", append(roles.Definitions(), &inventory), npctest.WithoutRestarts())
	lines := said(z, 25*time.Second)
	require.Len(t, lines, 3)
	assert.Equal(t, []string{"Halt, Ada!", "p1"}, []string{lines[2].Get("text").Text(), lines[2].Get("target").Text()})

	exported, err := inventory.Export("de", dialog.ExportOptions{})
	require.NoError(t, err)
	assert.Regexp(t, `de,guard.halt,,guard.json,NPC lines,2,\w{8},An NPC says it aloud.,guard,"Halt, `, string(exported["de.csv"]))
}
