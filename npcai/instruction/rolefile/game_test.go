package rolefile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/npcai/instruction"
	"github.com/throughline-engine/throughline/npcai/instruction/rolefile"
)

func TestAnAbsentFileGivesOneErrorAndNoneThatFollow(t *testing.T) {
	folder := files{
		"a": listing(`{"Reference": "Chase", "Modify": {"_ExportStates": ["Lost"]}},
{"Sensor": {"Type": "State", "State": "Lost"}, "Actions": [{"Type": "State", "State": "Hunt"}, {"Type": "Sequence", "Actions": {"Reference": "Chase"}}]},
{"Sensor": {"Type": "Player"}}`),
		"b":     `{"Type": "Variant", "Reference": "Beast", "Modify": {"Speed": 1}}`,
		"c":     `{"Type": "Variant", "Reference": "Beast"}`,
		"spare": part("Instruction", `{"Reference": "Chase"}`),
	}
	faults := folder.faults(t)
	require.Len(t, faults, 3)
	assert.Contains(t, faults[0], `a.json:1:33: no file is named "Chase"`)
	assert.Contains(t, faults[1], "Player needs Range")
	assert.Contains(t, faults[2], `b.json:1:34: no file is named "Beast"`)
	set, _ := folder.load(rolefile.Options{})
	assert.Empty(t, set.Roles)
	assert.Empty(t, set.Warnings)
}

func TestAReferenceMayNameNothing(t *testing.T) {
	assert.Empty(t, files{"r": listing(`{"Reference": "", "Nullable": true}, {"Reference": "$Null"}`)}.role(t).Instructions)
}

func TestModifyMaySetWhatBelongsToTheGame(t *testing.T) {
	folder := files{
		"t": `{"Type": "Abstract", "Instructions": []}`,
		"r": `{"Type": "Variant", "Reference": "t", "Modify": {"_InteractionVars": {}, "_CombatConfig": "Brute"}}`,
	}
	folder.role(t)
	folder["r"] = `{"Type": "Variant", "Reference": "t", "Modify": {"_InteractionVar": {}}}`
	assert.Len(t, folder.faults(t), 1)
}

func TestInteractionInstructionIsRead(t *testing.T) {
	set, err := files{"r": `{"Instructions": [{"Sensor": {"Type": "State", "State": "Talk"}}], "InteractionInstruction":
{"Sensor": {"Type": "HasInteracted"}, "Actions": [{"Type": "Sequence", "Actions": [{"Type": "State", "State": "Talk"}, {"Type": "OpenShop"}]}]}}`,
	}.load(rolefile.Options{})
	require.NoError(t, err)
	assert.Equal(t, &instruction.Instruction{Sensor: &instruction.HasInteracted{}, Actions: []instruction.Action{
		&instruction.ActionSequence{Actions: []instruction.Action{&instruction.SetState{State: "Talk"}, &instruction.Custom{Type: "OpenShop", Params: "{}"}}},
	}}, set.Roles[0].InteractionInstruction)
	require.Len(t, set.Warnings, 1)
	assert.EqualError(t, set.Warnings[0], `r.json:2:129: unknown Action type "OpenShop" is left to the game`)

	assert.Nil(t, files{"r": `{"Instructions": [], "InteractionInstruction": {"Enabled": false}}`}.role(t).InteractionInstruction)
}

func TestAMistypedStateIsAWarningAtItsPlace(t *testing.T) {
	set, err := files{"r": listing(`{"Sensor": {"Type": "State", "State": "Start"},
"Actions": [{"Type": "State", "State": "Starrt"}]}`)}.load(rolefile.Options{})
	require.NoError(t, err)
	require.Len(t, set.Warnings, 1)
	assert.EqualError(t, set.Warnings[0], `r.json:2:40: State: nothing tests for the state "Starrt"; the nearest is "Start"`)
	assert.Empty(t, set.Roles[0].Warnings(), "it is not given twice")
}

func TestASensorLeftToTheGameKeepsItsAttributes(t *testing.T) {
	set, err := files{"r": listing(`{"Sensor": {"Type": "Ore", "Range": {"Compute": "2 + 3"}, "Kind": "tin", "Once": true}}, {"Sensor": {"Type": "Ore"}}`)}.
		load(rolefile.Options{GameTypes: true})
	require.NoError(t, err)
	assert.Equal(t, []rolefile.GameFact{{Class: "Sensor", Name: `Ore{"Kind":"tin","Range":5}`, Type: "Ore", Params: `{"Kind":"tin","Range":5}`}}, set.GameFacts)
	assert.Equal(t, &instruction.OnceSensor{Sensor: &instruction.CustomFact{Type: "Ore", Params: `{"Kind":"tin","Range":5}`}}, set.Roles[0].Instructions[0].Sensor)
	assert.Equal(t, &instruction.Fact{Name: "Ore"}, set.Roles[0].Instructions[1].Sensor)
}

type rope struct{ Knots float64 }

func (rope) CompileSensor(*instruction.Compiler) func(*instruction.Tick) bool {
	return func(*instruction.Tick) bool { return true }
}

func TestAStudioKeepsItsOwnPartUnderABuiltInName(t *testing.T) {
	types := instruction.Builtin()
	types.Sensors["Leash"] = func() instruction.Sensor { return &rope{} }
	folder := files{"r": listing(`{"Sensor": {"Type": "Leash", "Knots": 3}, "BodyMotion": {"Type": "Teleport"}}`)}
	set, err := folder.load(rolefile.Options{Types: types, LeaveToGame: "Teleport"})
	require.NoError(t, err)
	assert.Empty(t, set.Warnings)
	assert.Equal(t, []instruction.Instruction{{Sensor: &rope{3}, BodyMotion: &instruction.Custom{Type: "Teleport", Params: "{}"}}}, set.Roles[0].Instructions)

	_, err = folder.load(rolefile.Options{LeaveToGame: "Telport"})
	assert.EqualError(t, err, `leave "Telport" to the game: no built-in type has that name`)
}

func TestATypeIsLeftToTheGameInOneClass(t *testing.T) {
	set, err := files{"r": listing(`{"BodyMotion": {"Type": "Sequence", "Motions": [{"Type": "Nothing"}]}, "Actions": [{"Type": "Sequence"}]}`)}.
		load(rolefile.Options{LeaveToGame: "Action.Sequence"})
	require.NoError(t, err)
	assert.Equal(t, []rolefile.GameType{{Class: "Action", Name: "Sequence"}}, set.GameTypes)
}

func TestARoleLoadsWithoutAFaultyInteraction(t *testing.T) {
	for interaction, cause := range map[string]string{
		`"InteractionInstruction": {"Reference": "Shop"}`:                            `no file is named "Shop"`,
		`"InteractionInstruction": {"Sensor": {"Type": "Player"}}`:                   "Player needs Range",
		`"InteractionInstruction": {"Sensor": {"Type": "State", "State": "Asleep"}}`: "nothing sets the state",
		`"InteractionInstruction": []`:                                               "InteractionInstruction: want",
		`"InteractionRange": "far"`:                                                  "InteractionRange: want",
	} {
		set, err := files{
			"t": `{"Type": "Abstract", ` + interaction + `, "Instructions": [` + seeing("5") + `]}`,
			"a": `{"Type": "Variant", "Reference": "t"}`,
			"b": `{"Type": "Variant", "Reference": "t"}`,
		}.load(rolefile.Options{})
		require.NoError(t, err, interaction)
		require.Len(t, set.Roles, 2)
		assert.Equal(t, instruction.Role{Name: "a", Instructions: []instruction.Instruction{{Sensor: &instruction.Player{Range: 5}}}}, set.Roles[0])
		require.Len(t, set.Warnings, 1)
		assert.ErrorContains(t, set.Warnings[0], cause)
		assert.ErrorContains(t, set.Warnings[0], "so the InteractionInstruction is left out (via a.json:")
	}
}

func TestAFaultyInteractionHidesNoError(t *testing.T) {
	faults := files{
		"a": `{"InteractionInstruction": {"Reference": "Shop"}, "Instructions": []}`,
		"b": listing(`{"Reference": "Shop"}`),
		"c": `{"InteractionInstruction": {"Sensor": {"Type": "Player"}, "Actions": [{"Type": "State", "State": "Talk"}]},
"Instructions": [{"Sensor": {"Type": "State", "State": "Talk"}}]}`,
	}.faults(t)
	require.Len(t, faults, 2)
	assert.Contains(t, faults[0], `b.json:1:33: no file is named "Shop"`)
	assert.Contains(t, faults[1], "Player needs Range", "c cannot do without its interaction")
}
