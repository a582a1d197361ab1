package cli

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/nodes"
)

func TestCheckFailsOnASoftLock(t *testing.T) {
	locked := []nodes.Definition{nodes.Tree("vault", nodes.WaitUntil("door", nodes.TreeVar("key", false).Get))}
	got := invoke(t, locked, []string{"check"})
	assert.Equal(t, exitFailure, got.status)
	assert.Contains(t, got.stdout, "check_test.go:14: vault/door: soft-lock: ")
	assert.Regexp(t, "\nplayed 0 of 1 definition to an ending\n$", got.stdout)
	assert.Contains(t, invoke(t, locked, []string{"check", "--json"}).stdout, `"file":"check_test.go","line":14,`)
	assert.Contains(t, invoke(t, locked, []string{"check", "--json", "--seed=3"}).stdout, `"seed":3,"fails":true`)
}

func TestCheckWarnsUnlessStrict(t *testing.T) {
	spare := []nodes.Definition{nodes.Tree("t", nodes.Selector(nodes.Await("a", "a"), nodes.Await("b", "b")))}
	want := "check_test.go:24: t/selector[0]/b: unreached: no play got here\nok: 1 tree, 1 warning\nplayed 1 of 1 definition to an ending\n"
	assert.Equal(t, outcome{0, want, ""}, invoke(t, spare, []string{"check"}))
	assert.Equal(t, exitFailure, invoke(t, spare, []string{"check", "--strict"}).status)
	assert.Equal(t, exitUsage, invoke(t, spare, []string{"check", "--effort=0"}).status)
}

func TestCheckStopsWhenInterrupted(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	rounds, count := 0, nodes.TreeVar("count", 0)
	endless := nodes.Tree("t", nodes.Forever("round", nodes.Sequence(nodes.Await("a", "a"), nodes.Exec("n", func(c nodes.Context) error {
		count.Set(c, count.Get(c)+1)
		if rounds++; rounds == 10 {
			interrupt()
		}
		return nil
	}))))
	var stdout, stderr strings.Builder
	manifest := t.TempDir() + "/m.json"
	status := run(ctx, []string{"check", "--write-manifest", manifest}, console{&stdout, &stderr}, []nodes.Definition{endless})
	assert.Equal(t, outcome{exitFailure, "", "error: interrupted\n"}, outcome{status, stdout.String(), stderr.String()})
	assert.Equal(t, 10, rounds)
	assert.NoFileExists(t, manifest)
}

func TestCheckPlaysNothingAfterALoadError(t *testing.T) {
	firstScene(t)
	assert.Zero(t, invoke(t, village, strings.Fields("check --yarn scenes --write-manifest m.json")).status)
	saveScene(t, "title: Start\n---\n<<jump Inn>>\n===")
	assert.Equal(t, `scenes/gate.yarn:3:8: there is no node titled "Inn"
played no definition to an ending: fix the faults above first
`, invoke(t, village, strings.Fields("check --yarn scenes --manifest m.json")).stdout)
}
