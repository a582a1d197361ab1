//go:build unix

package main

import (
	"encoding/json"
	"flag"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

var prometheusBinary = flag.String("prometheus", "", "the Prometheus that scrapes the metrics and evaluates the manual's alert rules")

// fromOperations returns the block of the manual's page that starts with a text, with the given
// pairs of texts replaced.
func fromOperations(t *testing.T, start string, replacements ...string) string {
	manual, err := os.ReadFile("../../docs/operations.md")
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)```\\w+\n(" + regexp.QuoteMeta(start) + ".*?)```").FindSubmatch(manual)
	require.NotNil(t, block, "no block starts with %q", start)
	return strings.NewReplacer(replacements...).Replace(string(block[1]))
}

// freeAddress is for a program that cannot say which port it has chosen.
func freeAddress(t *testing.T) string {
	listener := busyPort(t)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

// startProgram runs another project's server in a folder until the test ends.
func startProgram(t *testing.T, dir, program string, args ...string) {
	var output strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &output, &output
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, waitLimit
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // It was told to stop.
		if t.Failed() {
			t.Logf("%s said:\n%s", program, &output)
		}
	})
}

// prometheus is the address of one.
type prometheus string

func (p prometheus) get(t require.TestingT, path string, data any) {
	response, err := http.Get("http://" + string(p) + "/api/v1/" + path)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	require.NoError(t, json.NewDecoder(response.Body).Decode(&struct{ Data any }{data}))
}

func (p prometheus) hasSeries(t require.TestingT, expression string) {
	var answer struct{ Result []any }
	p.get(t, "query?query="+url.QueryEscape(expression), &answer)
	assert.NotEmpty(t, answer.Result, expression)
}

// alerts requires that every rule has been evaluated, and returns those whose condition holds.
func (p prometheus) alerts(t require.TestingT) (raised []string) {
	var answer struct {
		Groups []struct {
			Rules []struct{ Name, State, Health, LastError string }
		}
	}
	p.get(t, "rules", &answer)
	require.Len(t, answer.Groups, 1)
	for _, rule := range answer.Groups[0].Rules {
		require.Equal(t, "ok", rule.Health, "%s: %s", rule.Name, rule.LastError)
		if rule.State != "inactive" {
			raised = append(raised, rule.Name)
		}
	}
	return raised
}

func TestPrometheusEvaluatesTheManualsAlerts(t *testing.T) {
	if *prometheusBinary == "" {
		t.Skip("name a Prometheus with -prometheus")
	}
	t.Parallel()
	server := newOrchestrator(t, "--http-token", "repairs", "--metrics-token", "scrapes").Start()
	server.Send(hunt("player.1")...)
	dir, rules, p := t.TempDir(), fromOperations(t, "groups:"), prometheus(freeAddress(t))
	saveFile(t, dir, "alerts.yml", rules)
	saveFile(t, dir, "metrics-token", "scrapes\n")
	saveFile(t, dir, "prometheus.yml", "global: {scrape_interval: 1s, evaluation_interval: 500ms}\n"+
		fromOperations(t, "rule_files:", "127.0.0.1:8080", strings.TrimPrefix(server.HTTP, "http://")))
	startProgram(t, dir, *prometheusBinary, "--web.listen-address", string(p))
	eventually := func(check func(*assert.CollectT)) { require.EventuallyWithT(t, check, waitLimit, 100*time.Millisecond) }

	eventually(func(t *assert.CollectT) {
		p.hasSeries(t, `up{job="throughline"} == 1`)
		// A rule that names a metric which does not exist is valid, and never fires.
		for _, metric := range regexp.MustCompile(`throughline_\w+`).FindAllString(rules, -1) {
			p.hasSeries(t, metric)
		}
		p.hasSeries(t, `throughline_funnel_ended_seconds_count{tree="wolf_hunt",result="completed"} == 1`)
		assert.Empty(t, p.alerts(t))
	})

	server.Send(events.Event{Owner: "player.1", Name: events.TreeStart, Data: `{"tree":"no_such_tree"}`})
	eventually(func(t *assert.CollectT) { assert.Contains(t, p.alerts(t), "Rejections") })
	server.Kill()
	eventually(func(t *assert.CollectT) { assert.Contains(t, p.alerts(t), "NotReady") })
}
