package declared_test

import (
	"bytes"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func TestTheSchemaHasTheBuiltInsOfTheManual(t *testing.T) {
	schema, err := invoker.Schema(nil)
	require.NoError(t, err)
	seen := map[string]bool{}
	tableRow := regexp.MustCompile(`(?m)^\|.*`)
	for _, page := range []string{"protocol", "quests", "dialogs", "zones"} {
		text, err := os.ReadFile("../../../docs/" + page + ".md")
		require.NoError(t, err)
		rows := strings.Join(tableRow.FindAllString(string(text), -1), "\n")
		found := regexp.MustCompile("`([a-z._]+) \\{([a-z_?, ]+)\\}`").FindAllStringSubmatch(rows, -1)
		require.NotEmpty(t, found, page)
		for _, m := range found {
			if seen[m[1]] { // a later mention may be of one use
				continue
			}
			seen[m[1]] = true
			data := gjson.GetBytes(schema, "properties.events.properties."+gjson.Escape(m[1]))
			if !data.Exists() {
				data = gjson.GetBytes(schema, "properties.commands.properties."+gjson.Escape(m[1]))
			}
			var fields []string
			for name := range data.Get("properties").Map() {
				if !strings.Contains(data.Get("required").Raw, `"`+name+`"`) {
					name += "?"
				}
				fields = append(fields, name)
			}
			assert.ElementsMatch(t, strings.Split(m[2], ", "), fields, m[1])
		}
	}
}

func TestBuiltInCommandsFitTheSchema(t *testing.T) {
	game := []nodes.Definition{quest.New("q", quest.Count("n", "kill", 1), quest.Reward("pay", events.Data{"gold": 1}))}
	script := "title: Start\n---\n<<flip>>\n<<accept_quest q>>\nA: [b]Hi[/b] {1} #glad\n-> Yes\n-> No <<if false>>\n==="
	project, err := yarn.Load(fstest.MapFS{"a.yarn": {Data: []byte(script)}}, yarn.Options{Game: game})
	require.NoError(t, err)
	story := invokertest.New(t, append(game, project.Definitions...))
	story.Send("dialog.end").Send("dialog.start", events.Data{"dialog": "Start"}).Send("quest.accept", events.Data{"quest": "q"})
	story.Send("dialog.choose", events.Data{"prompt": "1-4"}).Send("kill").Send("dialog.end")

	schema, err := invoker.Schema(nil)
	require.NoError(t, err)
	decoded, err := validator.UnmarshalJSON(bytes.NewReader(schema))
	require.NoError(t, err)
	compiler := validator.NewCompiler()
	require.NoError(t, compiler.AddResource("game.json", decoded))
	var names []string
	for _, c := range story.Commands() {
		command, err := compiler.Compile("game.json#/properties/commands/properties/" + c.Name)
		require.NoError(t, err)
		data, err := validator.UnmarshalJSON(strings.NewReader(string(c.Data)))
		require.NoError(t, err)
		assert.NoError(t, command.Validate(data), c.Data)
		names = append(names, c.Name)
	}
	assert.Subset(t, names, strings.Fields("dialog.refused dialog.command dialog.prompt dialog.ended quest.refused quest.progress"))
}
