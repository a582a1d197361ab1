package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/nodes"
)

func TestCheckFailsOnASoftLock(t *testing.T) {
	locked := []nodes.Definition{nodes.Tree("vault", nodes.WaitUntil("door", nodes.TreeVar("key", false).Get))}
	got := invoke(t, locked, []string{"check"})
	assert.Equal(t, exitFailure, got.status)
	assert.Contains(t, got.stdout, "check_test.go:12: vault/door: soft-lock: ")
	assert.Regexp(t, "\nplayed 0 of 1 definition to an ending\n$", got.stdout)
	assert.Contains(t, invoke(t, locked, []string{"check", "--json"}).stdout, `"file":"check_test.go","line":12,`)
	assert.Contains(t, invoke(t, locked, []string{"check", "--json", "--seed=3"}).stdout, `"seed":3,"fails":true`)
}

func TestCheckWarnsUnlessStrict(t *testing.T) {
	spare := []nodes.Definition{nodes.Tree("t", nodes.Selector(nodes.Await("a", "a"), nodes.Await("b", "b")))}
	want := "check_test.go:22: t/selector[0]/b: unreached: no play got here\nok: 1 tree, 1 warning\nplayed 1 of 1 definition to an ending\n"
	assert.Equal(t, outcome{0, want, ""}, invoke(t, spare, []string{"check"}))
	assert.Equal(t, exitFailure, invoke(t, spare, []string{"check", "--strict"}).status)
	assert.Equal(t, exitUsage, invoke(t, spare, []string{"check", "--effort=0"}).status)
}
