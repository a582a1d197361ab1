package explore_test

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func exploreScript(t *testing.T, body string, game ...nodes.Definition) explore.Report {
	project, err := yarn.Load(fstest.MapFS{"a.yarn": {Data: []byte("title: Start\n---\n" + body + "\n===")}}, yarn.Options{Game: game})
	require.NoError(t, err)
	report, err := explore.Run(append(game, project.Definitions...), explore.Config{})
	require.NoError(t, err)
	return report
}

func TestALoopingScriptIsLeftWhenNothingIsNew(t *testing.T) {
	report := exploreScript(t, "<<set $n += 1>>\n<<if $n == 100>>\n{1 / ($n - 100)}\n<<endif>>\n-> Again\n    <<jump Start>>\n-> Bye")
	require.Len(t, report.Findings, 1)
	assert.Contains(t, report.Findings[0].Message, "division by zero")
	assert.Less(t, report.Trees[0].States, 1000)
}

func TestEveryBranchAfterManyVariablesIsReached(t *testing.T) {
	var questions, answers string
	for i := range 10 {
		questions += fmt.Sprintf("Question %d?\n-> Yes %[1]d\n    <<set $v%[1]d to true>>\n-> No %[1]d\n", i)
		answers += fmt.Sprintf("<<if $v%d>>\n<<nod %[1]d>>\n<<else>>\n<<frown %[1]d>>\n<<endif>>\n", i)
	}
	report := exploreScript(t, questions+answers+"So.\n<<if $rain and $cold>>\nSnow.\n<<endif>>")
	assert.Empty(t, report.Findings)
	assert.Less(t, report.Trees[0].States, 5000)
}

func TestAScriptIsPlayedWithAQuestThatWaitsForIt(t *testing.T) {
	hunt := quest.New("hunt", quest.Count("wolves", "kill", 3), nodes.Await("report", "report"))
	script := `<<if quest_status("hunt") == "active">>
<<raise %s>>
<<if quest_status("hunt") == "completed">>
Well done.
<<endif>>
<<endif>>`
	assert.Empty(t, exploreScript(t, fmt.Sprintf(script, "report"), hunt).Findings)

	misspelt := exploreScript(t, fmt.Sprintf(script, "reprot"), hunt).Findings
	require.Len(t, misspelt, 1)
	assert.Equal(t, explore.Unreached, misspelt[0].Kind)
}
