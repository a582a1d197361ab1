package runner

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
)

func TestAFloodOfSenseLeavesRoomForOtherZones(t *testing.T) {
	q := newSenseQueue(func(zone events.Owner) bool { return !strings.Contains(string(zone), "empty") })
	flood := func(zone events.Owner) (queued int) {
		for q.offer(&invoker.LiveMessage{Owner: zone, Data: []byte("{}")}) {
			queued += minSenseCost
		}
		return queued
	}
	assert.Equal(t, emptyZoneRoom, flood("zone.empty"))
	assert.Zero(t, flood("zone.empty2"))
	assert.Equal(t, senseRoom/2-emptyZoneRoom, flood("zone.busy"))
	assert.Equal(t, zoneShare, flood("zone.glade"))
	for name := events.Owner("zone.x"); flood(name) > 0; {
		name += "x"
	}
	assert.Equal(t, senseRoom, q.total)

	for range len(q.waiting) {
		q.taken(<-q.waiting)
	}
	assert.Empty(t, q.byZone)
	assert.Equal(t, emptyZoneRoom, flood("zone.empty2"))
}
