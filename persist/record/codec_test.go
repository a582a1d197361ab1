package record_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

func TestOwnerRoundTrip(t *testing.T) {
	value := events.Body(`{"all":[null,true,5,200,-1,9007199254740993,-9223372036854775808,0.5,"Zoë",[],{}]}`).Value()
	vars := []record.Var{{Name: "v", Value: value}}
	want := record.Owner{
		Vars: vars,
		Trees: []record.Tree{{
			Name: "t", Version: 1, Fingerprint: math.MaxUint64, Run: 2, Random: []byte{3}, Rewards: vars,
			Nodes: []record.Node{{}, {
				ID: "n", Kind: "k", State: value, Broadcast: true, Board: vars, Request: "r",
				Timer: record.Timer{Due: 4, Since: 5, Every: 6, Play: true},
			}},
		}},
		Finished:  []record.Finished{{Tree: "f", Run: 7, Result: "success"}},
		Broadcast: 8, Due: 9, Presence: record.Presence{Online: true, Since: 10, Played: 11},
	}
	data := record.EncodeOwner(&want)
	got, err := record.DecodeOwner(data)
	require.NoError(t, err)
	require.Equal(t, want, got)
	for i := range data {
		_, err := record.DecodeOwner(data[:i])
		require.ErrorContains(t, err, "decode owner")
	}
}

func TestWorldAndBroadcastRoundTrip(t *testing.T) {
	world := record.World{Clock: 1, Offset: -2, Seed: math.MaxUint64, Epoch: 4, Counter: 5, Broadcasts: 6}
	gotWorld, err := record.DecodeWorld(record.EncodeWorld(world))
	require.NoError(t, err)
	require.Equal(t, world, gotWorld)

	b := record.Broadcast{Number: 1, Name: "n", Data: "{}", At: 2, From: "p.1", Hops: 3, Done: "l\x00"}
	got, err := record.DecodeBroadcast(record.EncodeBroadcast(&b))
	require.NoError(t, err)
	require.Equal(t, b, got)
}

func TestIndexKeysSortAndParse(t *testing.T) {
	require.Less(t, record.TimerKey(255, "z.z"), record.TimerKey(256, "a.a"))
	require.Less(t, record.BroadcastKey(255), record.BroadcastKey(256))
	due, o := record.ParseTimerKey(record.TimerKey(256, "p.1"))
	require.Equal(t, []any{int64(256), events.Owner("p.1")}, []any{due, o})
	require.Equal(t, o, record.ListenerOwner(record.ListenerKey("t", "n", o)))
	require.Less(t, record.End(record.ListenerKey("t", "n", "")), record.ListenerKey("t", "n2", o))
}
