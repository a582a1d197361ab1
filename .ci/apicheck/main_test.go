package main

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const declarations = `
type Config struct{ Data string; Limit Limit }
type Limit int
const Most Limit = 3
type Host struct{ port int }
func (*Host) Save(name string) error { return nil }
type Source interface{ Get() Config }
type Var[T any] struct{ Initial T }
func Start(Config, Source, Var[int]) *Host { return nil }
`

const aliases = `
import "example.com/m/host/internal/engine"
type (
	Config = engine.Config
	Limit = engine.Limit
	Host = engine.Host
	Source = engine.Source
	Var[T any] = engine.Var[T]
)
const Most = engine.Most
func Start(c Config, s Source, v Var[int]) *Host { return nil }
`

// user names the types from another package.
const user = `
import "example.com/m/host"
func Run(*host.Host) {}
`

// module writes one, with a text replaced in each of its files.
func module(t *testing.T, host, engine, from, to string) string {
	file := func(text string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte(strings.ReplaceAll(text, from, to))}
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"go.mod":                         file("module example.com/m\ngo 1.26\n"),
		"cli/cli.go":                     file("package cli" + user),
		"host/host.go":                   file("package host" + host),
		"host/internal/engine/engine.go": file("package engine" + engine),
	}))
	return dir
}

func TestTypesAreFollowedBehindAliases(t *testing.T) {
	released := module(t, declarations, "\nfunc Helper() {}", "", "")
	for _, c := range []struct{ name, from, to, want string }{
		{name: "only moved"},
		{name: "field added", from: "Data string;", to: "Data, More string;"},
		{"field removed", "Data string;", "", "host.Config.Data: removed"},
		{"field retyped", "Data string;", "Data int;", "host.Config.Data: changed from string to int"},
		{"generic field removed", "Initial T", "", "Initial: removed"},
		{"method removed", "Save(", "save(", "Save: removed"},
		{"method changed", "name string)", "name string, n int)", "Save: changed"},
		{"function changed", "v Var[int])", "v Var[string])", "host.Start: changed"},
		{"function removed", "func Run", "func run", "cli.Run: removed"},
		{"interface grown", "Get() Config", "Get() Config; Put()", "Put: added"},
		{"no longer comparable", "port int", "ports []int", "host.Host: old is comparable, new is not"},
		{"constant changed", "= 3", "= 4", "host.Most: value changed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			changes, err := incompatible(released, module(t, aliases, declarations, c.from, c.to))
			require.NoError(t, err)
			if c.want == "" {
				assert.Empty(t, changes)
			} else {
				assert.Contains(t, strings.Join(changes, "\n"), c.want)
			}
		})
	}
}

func TestCodeThatDoesNotCompileIsAnError(t *testing.T) {
	broken := module(t, declarations, "", "Limit int", "Limit missing")
	_, err := incompatible(broken, broken)
	assert.ErrorContains(t, err, "missing")
}
