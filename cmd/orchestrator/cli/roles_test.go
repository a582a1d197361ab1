package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/instruction"
)

func roleFolder(t *testing.T, guard string) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "guard.json"), []byte(guard), 0o600))
	return dir
}

const saluting = `{"Instructions": [{"Sensor": {"Type": "OnDuty"}, "Actions": [{"Type": "Salute"}]}]}`

func TestCheckListsGameTypes(t *testing.T) {
	args := []string{"check", "--roles", roleFolder(t, saluting)}
	refused := invoke(t, nil, args)
	assert.Equal(t, exitFailure, refused.status)
	assert.Contains(t, refused.stdout, `guard.json:1:39: unknown Sensor type "OnDuty"`)
	assert.Contains(t, refused.stdout, `guard.json:1:71: unknown Action type "Salute"`)

	want := "game type: Action Salute\ngame type: Sensor OnDuty\nok: 0 trees, 1 role\nplayed 0 of 0 definitions to an ending\n"
	assert.Equal(t, outcome{0, want, ""}, invoke(t, nil, append(args, "--game-types")))
	assert.JSONEq(t, `{"trees": [], "faults": [], "definitions": 0, "ended": 0, "roles": ["guard"],
		"game_types": [{"class": "Action", "name": "Salute"}, {"class": "Sensor", "name": "OnDuty"}]}`,
		invoke(t, nil, append(args, "--game-types", "--json")).stdout)
	assert.Equal(t, exitUsage, invoke(t, nil, []string{"check", "--game-types"}).status)
}

func TestCheckListsTheFactsThatTheGameMustAnswer(t *testing.T) {
	args := []string{"check", "--roles", roleFolder(t, `{"Instructions": [{"Sensor": {"Type": "Leash", "Range": 5}}]}`), "--leave-to-game", "Leash"}
	assert.Contains(t, invoke(t, nil, args).stdout, `game fact: Sensor Leash{"Range":5}`)
	assert.JSONEq(t, `{"trees": [], "faults": [], "definitions": 0, "ended": 0, "roles": ["guard"], "game_types": [{"class": "Sensor", "name": "Leash"}],
		"game_facts": [{"class": "Sensor", "name": "Leash{\"Range\":5}", "type": "Leash", "params": {"Range": 5}}]}`,
		invoke(t, nil, append(args, "--json")).stdout)
}

func TestRoleWarningsFailOnlyAStrictCheck(t *testing.T) {
	args := []string{"check", "--roles", roleFolder(t, `{"Instructions": [{"Continuee": true}]}`)}
	got := invoke(t, nil, args)
	assert.Zero(t, got.status)
	assert.Contains(t, got.stdout, `warning: guard.json:1:20: unknown attribute "Continuee"`)
	assert.Equal(t, exitFailure, invoke(t, nil, append(args, "--strict")).status)
}

func TestRolesMayNameAStudiosTypes(t *testing.T) {
	types := instruction.Builtin()
	types.Sensors["OnDuty"], types.Actions["Salute"] = types.Sensors["Any"], types.Actions["ReleaseTarget"]
	got := invoke(t, nil, []string{"check", "--roles", roleFolder(t, saluting)}, RoleTypes(types))
	assert.Equal(t, outcome{0, "ok: 0 trees, 1 role\nplayed 0 of 0 definitions to an ending\n", ""}, got)
}

func TestARoleCannotTakeTheNameOfAGoBrain(t *testing.T) {
	inGo := []nodes.Definition{instruction.Role{Name: "guard", Instructions: []instruction.Instruction{{}}}}
	args := []string{"--roles", roleFolder(t, saluting), "--game-types"}
	const want = `guard.json: a brain written in Go already has the name "guard"`

	checked := invoke(t, inGo, append([]string{"check"}, args...))
	assert.Equal(t, exitFailure, checked.status)
	assert.Contains(t, checked.stdout, want)

	served := invoke(t, inGo, append([]string{"serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--http", "off"}, args...))
	assert.Equal(t, exitFailure, served.status)
	assert.Contains(t, served.stderr, want)
}
