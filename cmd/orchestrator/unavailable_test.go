//go:build unix

package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host"
)

func TestClusterAnswersEachRequestOnceDuringAFailover(t *testing.T) {
	f := faultyFleet(t)
	t.Parallel()
	f.grow()
	victim, owners := f.processes[0], oneInEach()
	lost := heldBy(f.await("a status", func(s host.Status) bool { return s.Ready }), victim)
	inbox := f.operator.NewInbox()
	answers, err := f.operator.SubscribeSync(inbox + ".*")
	require.NoError(t, err)
	// ask returns the error code that each partition's query and admin request got.
	ask := func() map[string]string {
		for i, owner := range owners {
			require.NoError(t, f.operator.PublishRequest(events.DefaultWorld.QuerySubject(owner, "state"), fmt.Sprint(inbox, ".query", i), nil))
			require.NoError(t, f.operator.PublishRequest(events.DefaultWorld.AdminSubject("why"), fmt.Sprint(inbox, ".why", i), fmt.Appendf(nil, `{"owner":%q}`, owner)))
		}
		codes := map[string]string{}
		for range 2 * len(owners) {
			answer, err := answers.NextMsg(waitLimit)
			require.NoError(t, err, "answered: %v", codes)
			codes[answer.Subject[len(inbox)+1:]] = gjson.GetBytes(answer.Data, "error.code").Str
		}
		_, err := answers.NextMsg(1500 * time.Millisecond)
		require.Error(t, err, "a second answer")
		return codes
	}
	want := map[string]string{}
	for i := range owners {
		want[fmt.Sprint("query", i)], want[fmt.Sprint("why", i)] = "", ""
	}
	require.Equal(t, want, ask())

	victim.Kill()
	for _, i := range lost {
		want[fmt.Sprint("query", i)], want[fmt.Sprint("why", i)] = "unavailable", "unavailable"
	}
	require.Equal(t, want, ask())
}
