package check_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/check"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

var suite = flag.String("yarn-tests", "", "the folder of Yarn Spinner's conformance files")

func sig(result value.Kind, params ...value.Kind) value.Signature {
	return value.Signature{Params: params, Result: result}
}

// checkSuiteFile returns the mistakes in a conformance file, given the functions that the files call.
func checkSuiteFile(t *testing.T, path string) error {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	functions := map[string]value.Signature{
		"assert":                 sig(value.Bool, value.Bool),
		"add_three_operands":     sig(value.Number, value.Number, value.Number, value.Number),
		"dummy_number":           sig(value.Number),
		"dummy_bool":             sig(value.Bool),
		"dummy_string":           sig(value.String),
		"set_objective_complete": sig(value.Bool, value.String),
		"is_objective_active":    sig(value.Bool, value.String),
		"get_quest_status":       sig(value.String, value.String),
		"some_function":          sig(value.Bool, value.Number),
	}
	// Yarn Spinner infers this function from its first call, where we take every signature from Go.
	switch filepath.Base(path) {
	case "Inference-FunctionsCannotChangeType.yarn":
		functions["somefunc"] = sig(value.Number)
	case "Inference-FunctionsMustHaveSameNumberOfParams.yarn":
		functions["somefunc"] = sig(value.Number, value.Number)
	}
	file, errs := syntax.Parse("f", data)
	_, more := check.Check([]*syntax.File{file}, check.Env{Functions: functions})
	return append(errs, more...).Err()
}

func suiteFiles(t *testing.T, pattern string) []string {
	if *suite == "" {
		t.Skip("needs -yarn-tests")
	}
	paths, err := filepath.Glob(filepath.Join(*suite, pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return paths
}

func TestSuiteScriptsWithPlansPass(t *testing.T) {
	for _, plan := range suiteFiles(t, "*.testplan") {
		assert.NoError(t, checkSuiteFile(t, strings.TrimSuffix(plan, "testplan")+"yarn"), plan)
	}
}

func TestSuiteFailuresAreRefusedForTheirCause(t *testing.T) {
	causes := map[string]string{
		"Commands-NewlinesNotPermittedInCommands":                           `3:1: the command has no >>`,
		"Declarations-MustHaveValues":                                       `4:20: expected = and the variable's first value`,
		"Enums-CannotBeComparedAcrossTypes":                                 `20:17: cannot compare`,
		"Enums-FunctionsAcceptingStringCannotAcceptNumberEnums":             `19:31: argument 1 of set_objective_complete must be a string`,
		"Enums-MemberReferenceWithoutTypesMustBeResolvable":                 `10:12: no enum has a case Four`,
		"Enums-MustHaveConstantRawValues":                                   `4:21: a raw value must be`,
		"Enums-MustHaveUniqueCases":                                         `6:5: the enum Food already has a case`,
		"Enums-MustHaveUniqueRawValues":                                     `5:5: Orange has the same raw value`,
		"Enums-MustNotBeEmpty":                                              `4:1: the enum MyEnum has no cases`,
		"Enums-RawValuesCannotBeEnums":                                      `8:21: a raw value must be`,
		"Enums-RawValuesMustAllBeOfSameType":                                `5:5: the raw values of Food must be all`,
		"Enums-StringRawValuesMustAllBeDefined":                             `5:5: either every case`,
		"IncorrectIndentation-IndentedLinesFollowingOptionsMustHaveContent": `4:1: the line is indented under an option`,
		"Inference-FunctionsAndVarsCannotBeSolelyImplicit":                  `4:12: there is no function somefunc`,
		"Inference-FunctionsCannotChangeType":                               `9:12: $b is a bool, and cannot be given a number`,
		"Inference-FunctionsMustHaveSameNumberOfParams":                     `7:12: somefunc takes 1 argument, not 2`,
		"Inference-MemberReferencesMustBeUnambiguous":                       `15:12: .One could be`,
		"Jumps-ExpressionsMustBeStrings":                                    `5:9: a node's title must be a string`,
		"Nodes-MustHaveNodeBody":                                            `1:8: the node has no body`,
		"Nodes-MustHaveUniqueNameAcrossNodesAndGroups":                      `5:8: the title "NodeName" is also used`,
		"Nodes-MustHaveUniqueNames":                                         `5:8: there is already a node titled`,
		"Nodes-MustHaveUniqueSubtitles":                                     `7:8: the group "NodeName" already has a node with the subtitle`,
		"Nodes-NodeGroupsMustAllHaveWhenClauses":                            `6:8: the title "NodeGroup" is also used`,
		"Notes-WhenHeadersMustHaveExpressions":                              `2:6: expected an expression`,
		"Operators-AdditionsRequireNumbersOrStrings":                        `3:17: "+" adds numbers or joins strings`,
		"OptionConditions-MustHaveExpressions":                              `4:12: expected an expression`,
		"SetStatements-MustHaveValues":                                      `3:12: expected an expression`,
		"ShadowLines-MustBeIdenticalToSourceLines":                          `6:1: a shadow line must have the same text`,
		"ShadowLines-MustHaveValidSourceLine":                               `4:1: the shadow line has no source`,
		"ShadowLines-MustNotHaveExpressions":                                `6:1: a shadow line cannot have expressions`,
		"SmartVariables-MustNotContainLoops":                                `6:11: the smart variable $A depends on itself`,
		"Variables-CannotBeAssignedConflictingTypes":                        `6:12: $a is a bool, and cannot be given a number`,
		"Variables-MustBeAbleToInferDefinition":                             `5:21: nothing shows the type of $myVar`,
	}
	for _, path := range suiteFiles(t, "ParseFailures/*.yarn") {
		name := strings.TrimSuffix(filepath.Base(path), ".yarn")
		require.Contains(t, causes, name)
		assert.ErrorContains(t, checkSuiteFile(t, path), "f:"+causes[name], name)
	}
}
