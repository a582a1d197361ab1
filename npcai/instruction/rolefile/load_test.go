package rolefile_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/throughline-engine/throughline/npcai/instruction"
	"github.com/throughline-engine/throughline/npcai/instruction/rolefile"
)

// files maps names, less .json, to contents.
type files map[string]string

func (f files) load(options rolefile.Options) (rolefile.Set, error) {
	fsys := fstest.MapFS{}
	for name, content := range f {
		fsys[name+".json"] = &fstest.MapFile{Data: []byte(content)}
	}
	return rolefile.Load(fsys, options)
}

// role loads a folder that must give one role and no warning.
func (f files) role(t *testing.T) instruction.Role {
	t.Helper()
	set, err := f.load(rolefile.Options{})
	require.NoError(t, err)
	require.Empty(t, set.Warnings)
	require.Len(t, set.Roles, 1)
	return set.Roles[0]
}

func (f files) faults(t *testing.T) []string {
	t.Helper()
	_, err := f.load(rolefile.Options{})
	require.Error(t, err)
	return strings.Split(err.Error(), "\n")
}

func listing(instructions string) string { return `{"Instructions": [` + instructions + `]}` }

func part(class, content string) string {
	return `{"Type": "Component", "Class": "` + class + `", "Content": ` + content + `}`
}

func seeing(distance string) string {
	return `{"Sensor": {"Type": "Player", "Range": ` + distance + `}}`
}

func TestAFileAsPeopleSaveItLoadsLikeACleanOne(t *testing.T) {
	clean := "{\n\"Instructions\": [{\"Actions\": [{\"Type\": \"DisplayName\", \"DisplayName\": \"Zoë // 衛兵\"}]}]\n}"
	wide := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		require.NoError(t, err)
		return encoded
	}
	for name, saved := range map[string]string{
		"BOM":             "\ufeff" + clean,
		"UTF-16LE":        wide(unicode.LittleEndian),
		"UTF-16BE":        wide(unicode.BigEndian),
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"comments":        "/* a guard */" + clean + "// the end",
		"comment keys":    `{"$Comment": 1, "$Comment": 2,` + clean[1:],
		"trailing commas": strings.ReplaceAll(clean, "}]", ",},]"),
	} {
		assert.Equal(t, files{"r": clean}.role(t), files{"r": saved}.role(t), name)
	}
	assert.Equal(t, []string{"r.json:2:73: this is not UTF-8 text: save the file as UTF-8"},
		files{"r": strings.Replace(clean, "ë", "\xeb", 1)}.faults(t))
}

func TestCompute(t *testing.T) {
	computing := func(expression string) files {
		return files{"r": `{"Parameters": {"A": {"Value": 7}, "B": {"Value": {"Compute": "A * 2"}}, "S": {"Value": ""}, "L": {"Value": ["x"]}},
			"Instructions": [` + seeing(`{"Compute": "`+expression+`"}`) + `]}`}
	}
	for expression, want := range map[string]string{
		"A": "7", "B + 1": "15", "A / 2": "3.5", "A % 4": "3", "min(A, 3, B)": "3", "max(A, 2.5)": "7",
		"isEmpty(S) && !isEmptyStringArray(L) ? 1 : 2": "1", "'x' in L && A >= 8 ? 1 : 2": "2",
		"randomInRange(4, 4)": "4", "4294967296 * 4294967296 > 0 ? 1 : 2": "1",
	} {
		assert.Equal(t, files{"r": listing(seeing(want))}.role(t), computing(expression).role(t), expression)
	}
	for expression, want := range map[string]string{
		"Aa + 1": `unknown name "Aa"; the nearest is "A"`, "A / 0": "the result is +Inf", "A +": "unexpected token",
		"now()": "the function now is not allowed", "1..9": "the operator .. is not allowed", "let a = 1; 2": "only parameters",
		"S + 1": "invalid operation", "makeRange(1)": "want a number, not a list", strings.Repeat("1+", 600): "limit of 1024 bytes",
	} {
		faults := computing(expression).faults(t)
		assert.Len(t, faults, 1, expression)
		assert.Contains(t, faults[0], want)
	}
}

func TestRandomNumbersDependOnTheRolesNameAlone(t *testing.T) {
	role := listing(seeing(`{"Compute": "1 + random()"}`))
	both, err := files{"a": role, "b": role}.load(rolefile.Options{})
	require.NoError(t, err)
	assert.Equal(t, both.Roles[1], files{"b": role}.role(t))
	assert.NotEqual(t, both.Roles[0].Instructions, both.Roles[1].Instructions)
}

func TestTheOutermostVariantWins(t *testing.T) {
	set, err := files{
		"base": `{"Type": "Abstract", "Parameters": {"A": {"Value": 1}, "B": {"Value": 2}},
			"Instructions": [` + seeing(`{"Compute": "A + B"}`) + `]}`,
		"mid": `{"Type": "Variant", "Reference": "base", "Parameters": {"C": {"Value": 5}}, "Modify": {"A": 10, "B": {"Compute": "C * 4"}}}`,
		"top": `{"Type": "Variant", "Reference": "mid", "Modify": {"A": 100, "C": 50}}`,
	}.load(rolefile.Options{})
	require.NoError(t, err)
	assert.Equal(t, []instruction.Role{
		files{"mid": listing(seeing("30"))}.role(t), files{"top": listing(seeing("300"))}.role(t),
	}, set.Roles)
}

var composed = files{
	"r": `{"StartState": "Idle", "Parameters": {"Body": {"Value": "outer"}}, "Instructions": [
		{"Enabled": {"Compute": "isEmpty(Body)"}, "Reference": "absent"},
		{"Reference": {"Compute": " Body "}, "Modify": {"Far": 9, "_ExportStates": ["Idle", "Alert"]}},
		{"Sensor": {"Type": "State", "State": "Alert"}, "Actions": [{"Reference": "parts"}, {"Type": "Attack", "Enabled": false}]}]}`,
	"parts": part("Action", `{"Type": "Timeout", "Delay": {"Compute": "makeRange(2, 3)"}}`),
	"sub/outer": `{"Type": "Component", "Class": "Instruction", "Parameters": {"_ImportStates": ["Calm", "Seen"], "Far": {"Value": 1}},
		"Content": {"Sensor": {"Type": "Player", "Range": {"Compute": "Far"}}, "Actions": {"Reference": "inner", "Modify": {"_ExportStates": ["Seen"]}}}}`,
	"sub/inner": `{"Type": "Component", "Class": "ActionList", "Parameters": {"_ImportStates": ["Next"]},
		"Content": [{"Type": "ParentState", "State": "Next"}]}`,
}

func TestComponentsExpandInPlace(t *testing.T) {
	assert.Equal(t, files{"r": `{"StartState": "Idle", "Instructions": [
		{"Sensor": {"Type": "Player", "Range": 9}, "Actions": [{"Type": "State", "State": "Alert"}]},
		{"Sensor": {"Type": "State", "State": "Alert"}, "Actions": [{"Type": "Timeout", "Delay": [2, 3]}]}]}`}.role(t), composed.role(t))
}

func TestOneRunReportsEveryFaultWithItsPlace(t *testing.T) {
	assert.Equal(t, []string{
		`a.json:2:40: Range: want a number, not the text "far"`,
		`a.json:3:12: Player needs Range`,
		`a.json:4:20: duplicate key "Continue", first given on line 4`,
		`a.json:5:15: no file is named "lok"; the nearest is "look"`,
		`a.json:6:45: look has no parameter "X"`,
		`b.json:1:7: invalid JSON: invalid literal: tru`,
		`parts/look.json:1:62: unknown Sensor type "Playr"; the nearest is "Player" (via a.json:6:26)`,
		`z/b.json: the name "b" is taken by b.json`,
	}, files{
		"a": listing("\n" + seeing(`"far"`) + `,
{"Sensor": {"Type": "Player"}},
{"Continue": true, "Continue": false},
{"Reference": "lok"},
{"Sensor": {"Reference": "look", "Modify": {"X": 1}}}`),
		"b": `{"é": tru}`, "z/b": "{}", "parts/look": part("Sensor", `{"Type": "Playr"}`),
	}.faults(t))
}

func TestFaults(t *testing.T) {
	for want, folder := range map[string]files{
		"r.json:2:":                       {"r": listing(`{"Enabled": false}, {},` + "\n" + `{"TreeMode": true, "Continue": true, "Instructions": [{}]}`)},
		"a role needs Instructions":       {"r": `{}`},
		"holds one object, not a list":    {"r": `[]`},
		"it has no .json files":           {},
		"want one of Generic":             {"r": `{"Type": "Template"}`},
		"a Variant cannot set StartState": {"r": `{"Type": "Variant", "Reference": "s", "StartState": "A"}`, "s": listing("{}")},
		"but c is of Class Sensor":        {"r": listing(`{"Reference": "c"}`), "c": part("Sensor", `{"Type": "Any"}`)},
		"not among the Interfaces":        {"r": listing(`{"Reference": "c", "Interfaces": ["I"]}`), "c": part("Instruction", "{}")},
		"is given 1 _ExportStates":        {"r": listing(`{"Reference": "c", "_ExportStates": ["A"]}`), "c": part("Instruction", "{}")},
		"is not among the _ImportStates":  {"r": listing(`{"Actions": [{"Type": "ParentState", "State": "A"}]}`)},
		"want a list of 2, not of 3":      {"r": listing(`{"Actions": [{"Type": "Timeout", "Delay": [1, 2, 3]}]}`)},
		"Version: want a whole number":    {"r": `{"Version": 1.5, "Instructions": [{}]}`},
		"1e999 is out of range":           {"r": listing(seeing("1e999"))},
		"cycle: a -> b -> a":              {"r": listing(`{"Reference": "a"}`), "a": part("Instruction", `{"Reference": "b"}`), "b": part("Instruction", listing(`{"Reference": "a"}`))},
		"cycle: r -> r":                   {"r": `{"Type": "Variant", "Reference": "r"}`},
		"limit of 1048576 bytes":          {"r": strings.Repeat(" ", 1<<20+1)},
		"limit of 20000 opening brackets": {"r": strings.Repeat("[", 1<<20)},
		"limit of 100 levels":             {"r": strings.Repeat("[", 101) + strings.Repeat("]", 101)},
		"deeper than the limit of 32":     chain(40, `{"Reference": "NEXT"}`),
		"r nests deeper than the limit":   chain(20, listing(listing(listing(listing(`{"Reference": "NEXT"}`))))),
		"limit of 100000 values":          chain(30, listing(`{"Reference": "NEXT"}, {"Reference": "NEXT"}`)),
	} {
		faults := folder.faults(t)
		assert.Len(t, faults, 1, want)
		assert.Contains(t, faults[0], want)
	}
}

// chain returns a role over n components, each of which refers to the next as NEXT.
func chain(n int, content string) files {
	folder := files{"r": listing(`{"Reference": "c0"}`), fmt.Sprint("c", n): part("Instruction", "{}")}
	for i := range n {
		folder[fmt.Sprint("c", i)] = part("Instruction", strings.ReplaceAll(content, "NEXT", fmt.Sprint("c", i+1)))
	}
	return folder
}

func TestParametersCannotOutgrowTheLimit(t *testing.T) {
	for _, doubled := range []string{"P%d + P%[1]d", "[P%d, P%[1]d]"} {
		parameters := `"P0": {"Value": "ha"}`
		for i := range 60 {
			parameters += fmt.Sprintf(`, "P%d": {"Value": {"Compute": %q}}`, i+1, fmt.Sprintf(doubled, i))
		}
		faults := files{"r": `{"Parameters": {` + parameters + `}, "Instructions": [{}]}`}.faults(t)
		assert.Regexp(t, "limit of 100000 values|memory budget exceeded", faults[0])
	}
}

func TestWarningsAndGameTypes(t *testing.T) {
	set, err := files{
		"r": `{"MaxHealth": 5, "StartStat": "A", "Instructions": [
{"Sensor": {"Type": "Any", "Rang": 1}, "BodyMotion": {"Type": "seek"}, "Weight": null},
{"Sensor": {"Type": "Hungry"}, "Actions": [{"Type": "Eat", "Bites": [{"Compute": "1 + 2"}]}]}]}`,
		"spare": part("Sensor", `{"Type": "Player"}`),
	}.load(rolefile.Options{GameTypes: true})
	require.NoError(t, err)
	var warnings []string
	for _, w := range set.Warnings {
		warnings = append(warnings, w.Error())
	}
	assert.Equal(t, []string{
		`r.json:1:18: unknown key "StartStat" is left to the game; did you mean "StartState"?`,
		`r.json:2:28: unknown attribute "Rang" on Any is ignored; the nearest is "Range"`,
		`r.json:2:63: BodyMotion type "seek" is left to the game; did you mean "Seek"?`,
		`r.json:2:82: Weight is null, and is read as absent`,
		`spare.json:1:53: Player needs Range (in a part that no role uses)`,
	}, warnings)
	assert.Equal(t, []rolefile.GameType{
		{Class: "Action", Name: "Eat"}, {Class: "BodyMotion", Name: "seek"}, {Class: "Sensor", Name: "Hungry"},
	}, set.GameTypes)
}

func FuzzLoad(f *testing.F) {
	f.Add(composed["r"], composed["sub/outer"], false)
	f.Add(`{"Type": "Variant", "Reference": "outer", "Modify": {"A": [1]}}`, `{"Type": "Abstract", "Parameters": {"A": {"Value": 1}},
		"StateTransitions": [{"States": [{"From": [], "To": ["A"]}], "Actions": [{"Type": "Wave", "N": {"Compute": "A"}}]}],
		"Instructions": [{"Sensor": {"Type": "Not", "Sensor": {"Type": "Eval", "Expression": "health < 1", "Once": true}},
		"BodyMotion": {"Type": "Sequence", "Motions": [{"Type": "Timer", "Time": [1, 2], "Motion": {"Type": "Wander"}}]}}]}`, true)
	f.Fuzz(func(t *testing.T, role, outer string, gameTypes bool) {
		folder := files{"r": role, "outer": outer, "inner": composed["sub/inner"], "parts": composed["parts"]}
		set, err := folder.load(rolefile.Options{GameTypes: gameTypes})
		for _, role := range set.Roles {
			require.Empty(t, role.Validate())
		}
		if err != nil {
			require.ErrorAs(t, err, new(rolefile.Problem))
		}
	})
}

func TestVersionIsTheHighestOfAVariantAndItsTemplate(t *testing.T) {
	template := `{"Type": "Abstract", "Version": 2, "Instructions": []}`
	for given, want := range map[string]uint64{``: 2, `, "Version": 1`: 2, `, "Version": 3`: 3} {
		assert.Equal(t, want, files{"t": template, "r": `{"Type": "Variant", "Reference": "t"` + given + `}`}.role(t).Version)
	}
	assert.EqualValues(t, 4, files{"r": `{"Version": 4, "Instructions": []}`}.role(t).Version)
}

func TestZeroIsNotReadAsAbsent(t *testing.T) {
	for _, in := range []string{
		`{"Type": "Random", "Instructions": [{"Weight": 0}, {}]}`,
		`{"Sensor": {"Type": "Target", "Range": 0}}`,
		`{"Sensor": {"Type": "Any", "Range": {"Compute": "5 - 5"}}}`,
	} {
		faults := files{"r": listing(in)}.faults(t)
		require.Len(t, faults, 1)
		assert.Contains(t, faults[0], "0 would be read as absent")
	}
}

func TestAVariantsParameterThatSetsNothingIsPointedOut(t *testing.T) {
	folder := files{
		"t": `{"Type": "Abstract", "Parameters": {"Sight": {"Value": 20}}, "Instructions": []}`,
		"r": `{"Type": "Variant", "Reference": "t", "Parameters": {"Sight": {"Value": 60}}}`,
	}
	set, err := folder.load(rolefile.Options{})
	require.NoError(t, err)
	require.Len(t, set.Warnings, 1)
	assert.EqualError(t, set.Warnings[0], `r.json:1:54: parameter "Sight" does not set that of t: name it in Modify`)

	folder["r"] = strings.Replace(folder["r"], `"t",`, `"t", "Modify": {"Sight": {"Compute": "Sight"}},`, 1)
	folder.role(t)
}
