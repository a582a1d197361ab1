package yarn_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
)

func TestSmallSlipsAreToldFromWhatIsMeant(t *testing.T) {
	for script, want := range map[string]string{
		"See https://example.com":                                 `a.yarn:3:1: the // of the link begins a comment, so players do not see the rest: write \/\/`,
		"-> See http: #line:a //example.com":                      "the // of the link",
		"Look. #link:https://example.com":                         "the // of the link",
		`See https:\/\/example.com // or http://other`:            "",
		"<<jmup Start>>":                                          `did you mean "jump"?`,
		"<<jimp Start>>":                                          `did you mean "jump"?`,
		"<<wiat 2>>":                                              `did you mean "wait"?`,
		"<<stopp>>":                                               `did you mean "stop"?`,
		"<<stp>>":                                                 `did you mean "stop"?`,
		"<<sat $gold to 1>>":                                      `did you mean "set"?`,
		"<<bump Otto>>\n<<get key>>\n<<rise>>\n<<cast>>":          "",
		"<<set $trust to 1>>\n<<set $trsut += 1>>\n{$trust}":      `a.yarn:4:7: no script reads $trsut: declare it if the game does; did you mean "trust"?`,
		"<<set $gold to 1>>\n<<declare $a = 0>>\n<<set $a to 1>>": "",
	} {
		project, err := yarn.Load(folder(script), yarn.Options{Game: []nodes.Definition{gold}})
		require.NoError(t, err, script)
		if want == "" {
			assert.Empty(t, project.Warnings, script)
		} else {
			assert.ErrorContains(t, errors.Join(project.Warnings...), want, script)
		}
	}
}
