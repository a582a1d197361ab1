package world_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes/quest"
)

func TestEveryPartitionFollowsAServer(t *testing.T) {
	r := newCluster(t, quest.New("rush", quest.Count("n", "win", 1)).WithinPlay(time.Minute).FailOn(events.Offline))
	broadcast := func(name string, data events.Body) {
		for _, inv := range r.invokers {
			require.NoError(t, inv.HandleEvent(events.Event{Name: name, Broadcast: true, Data: data}))
		}
		r.pass(0)
	}
	var accepted, left, late []string
	for i := range 12 {
		player, server := events.Owner(fmt.Sprint("player.", i)), []string{"a", "b"}[i%2]
		r.send(player, events.Online, events.Data{"server": server}).send(player, "quest.accept", named("rush"))
		if accepted = append(accepted, string(player)+" quest.accepted"); server == "a" {
			left = append(left, string(player)+" quest.failed offline")
		} else {
			late = append(late, string(player)+" quest.failed timeout")
		}
	}
	broadcast(events.ServerHeartbeat, `{"server":"a"}`)
	broadcast(events.ServerHeartbeat, `{"server":"b"}`)
	r.pass(time.Hour).expect(accepted...)
	broadcast(events.ServerOffline, `{"server":"a"}`)
	broadcast(events.ServerHeartbeat, `{"server":"b"}`)
	r.pass(29 * time.Second).expect(left...)
	r.pass(time.Second).expect(late...)
}
