package invokertest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/invokertest"
	"github.com/throughline-engine/throughline/nodes"
)

func TestAStoryBeginsWithAnExportedPlayer(t *testing.T) {
	began := time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC)
	live, err := invoker.New(content, invoker.Config{Now: began})
	require.NoError(t, err)
	play := func(name string, data events.Body) {
		require.NoError(t, live.HandleEvent(events.Event{Owner: "player.zoe", Name: name, Data: data}))
	}
	play("tree.start", `{"tree":"hunt"}`)
	play("tree.start", `{"tree":"bell"}`)
	play("talk", "")
	play("kill", `{"creature":"wolf"}`)
	require.NoError(t, live.Update(40*time.Minute))
	play("tree.start", `{"tree":"ask"}`)
	exported, err := live.Export("player.zoe")
	require.NoError(t, err)

	for _, saved := range []encoding.Encoding{
		unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		file, err := saved.NewEncoder().Bytes(exported)
		require.NoError(t, err)
		s := invokertest.New(t, content, invokertest.Import(file))
		assert.Equal(t, began.Add(40*time.Minute), s.Now())
		s.Reply(true).ExpectFinished("ask", nodes.Success)
	}

	s := invokertest.New(t, content, invokertest.Import(exported))
	assert.Equal(t, began.Add(40*time.Minute), s.Now())
	s.Reply(true).ExpectFinished("ask", nodes.Success)
	s.Send("kill", events.Data{"creature": "wolf"}).As("player.zoe").Expect("reward.grant").ExpectFinished("hunt", nodes.Success)
	s.Advance(20*time.Minute - 1).ExpectNothing()
	s.Advance(1).Expect("bell.rang")
}
