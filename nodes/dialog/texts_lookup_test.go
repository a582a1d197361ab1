package dialog_test

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
)

func TestLookupSaysWhichTextAPlayerGets(t *testing.T) {
	troll := dialog.LoadTexts(fstest.MapFS{
		"en.json": {Data: []byte(`{"toll.ask": "Pay?", "shared.yes": "Yes.", "toll.ask.no": "No."}`)},
		"de.json": {Data: []byte(`{"toll.ask": "Zahlen?", "toll.ask.no": "{{.broken"}`)},
	}, "en").Speaker("troll")
	project, err := yarn.Load(fstest.MapFS{
		"a.yarn": {Data: []byte("title: A\n---\nOne. #line:a\nTwo. #line:b\nThree. #line:c\nOne. #shadow:a\n===")},
		"de.csv": {Data: []byte("id,text\nline:a,Eins.\nline:b,(NEEDS UPDATE) Zwo.\nline:c,Drei {0}.\n")},
	}, yarn.Options{})
	require.NoError(t, err)
	var texts dialog.Inventory
	game := []nodes.Definition{dialog.New("toll", troll.Asks("ask", dialog.Choice("yes").Key("shared.yes"), dialog.Choice("no"))), &texts}
	world, err := invoker.New(append(game, project.Definitions...), invoker.Config{})
	require.NoError(t, err)

	lookup := func(name, line, choice, lang string) string {
		shown, found := texts.Lookup(name, line, choice, lang)
		require.True(t, found, line)
		return fmt.Sprint(shown.Source.Text, " ", shown.Lang, " missing:", shown.Missing, " outdated:", shown.Outdated)
	}
	assert.Equal(t, "Pay? de missing:false outdated:false", lookup("toll", "ask", "", "de-AT"))
	assert.Equal(t, "Pay? en missing:false outdated:false", lookup("toll", "ask", "", ""))
	assert.Equal(t, "Pay? en missing:false outdated:false", lookup("toll", "ask", "", "en-GB"))
	assert.Equal(t, "Yes. en missing:true outdated:false", lookup("toll", "ask", "yes", "de"))
	assert.Equal(t, "No. en missing:true outdated:false", lookup("toll", "ask", "no", "de"))

	var script []string
	for _, n := range world.Outlines()[1].Nodes {
		if n.Kind == "line" {
			script = append(script, lookup("A", n.ID, "", "de"))
		}
	}
	assert.Equal(t, []string{
		"One. de missing:false outdated:false", "Two. de missing:false outdated:true",
		"Three. en missing:true outdated:false", "One. de missing:false outdated:false",
	}, script)
	_, found := texts.Lookup("toll", "gone", "", "de")
	assert.False(t, found)
}
