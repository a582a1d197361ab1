package content_test

import (
	"testing"

	"example.com/village/content"
	"github.com/stretchr/testify/require"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/invokertest"
)

func TestApplesThatAreEatenDoNotCount(t *testing.T) {
	definitions, err := content.Load()
	require.NoError(t, err)
	story := invokertest.New(t, definitions)
	sent := func() (names []string) {
		for _, command := range story.Commands() {
			names = append(names, command.Name)
		}
		return names
	}
	report := events.Data{"quest": "pie"}

	story.Send("quest.accept", events.Data{"quest": "pie"})
	story.Send("state.set", events.Data{"apples": 4}).Send("state.set", events.Data{"apples": 3}).Send("report", report)
	require.NotContains(t, sent(), "quest.take_items")

	story.Send("state.set", events.Data{"apples": 4}).Send("report", report)
	require.Contains(t, sent(), "quest.take_items")
}
