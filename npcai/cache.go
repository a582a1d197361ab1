package npcai

// What a zone with no NPCs has sensed is kept only in case one is spawned. The Invoker counts it
// among the memory of owners, and evicts the zone when there are too many or they are too large.

const (
	// These estimate the memory of a zone, an entity, and one of its facts or standings.
	zoneBytes, entityBytes, factBytes = 4096, 512, 96
	// sensedFactor estimates how many times larger JSON is once it has been read.
	sensedFactor = 16
)

// A senseCache is what a zone keeps for the sake of eviction.
type senseCache struct {
	// measured is the zone's size when it was last measured, and sensed is what it may have grown since.
	measured, sensed int
	// displaced says that the zone may have been evicted while the game was sending it sense.
	displaced bool
}

// CachedBytes estimates the zone's memory. It measures again once that may have doubled, so the
// cost is in proportion to the sense that has come.
func (z *zone) CachedBytes() int {
	c := &z.cache
	if c.sensed >= c.measured {
		c.measured, c.sensed = zoneBytes, 0
		for _, e := range z.entities.byID {
			c.measured += entityBytes
			for name := range e.Standing {
				c.measured += factBytes + len(name)
			}
			for name, fact := range e.Facts {
				if c.measured += factBytes + len(name) + len(fact.Text()); fact.Len() > 0 {
					c.measured += sensedFactor * len(fact.String())
				}
			}
		}
	}
	return c.measured + c.sensed
}

// Displaced makes the zone ask for a full update when it gets an NPC, unless one has come by then.
func (z *zone) Displaced() { z.cache.displaced, z.sync.Doubtful = true, true }

// quiet reports that the zone must not ask for a full update yet. Zones that keep displacing each
// other see a gap in every message, and would otherwise send a command for each.
func (z *zone) quiet() bool { return z.cache.displaced && !z.Occupied() }
