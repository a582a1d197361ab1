package sim

import (
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/events"
)

// A model says what the guarantees allow. It sees only what the game could: the events that the
// stream has stored, the commands in their order, and what each save holds.
type model struct {
	failf func(format string, args ...any)

	tallies tallies
	// history holds every tally that a reward has shown, under its hash.
	history map[int64]tally
	// owed holds each player's events in the stream's order, from the first that has not counted.
	owed [players][]owedEvent
	// counted holds the game's events that have counted. A load lets one count again only if it is a
	// broadcast that the save holds as under way, or an event that it holds.
	// [model.abandonLostCommands] makes the one other exception.
	counted [players]map[cause]bool
	// skipped holds those that a load may have skipped, along with any retry of them.
	skipped map[cause]bool

	// commandIDs holds every id that has been used.
	commandIDs map[string]bool
	// sent counts the commands that the stream has taken, including the lost ones that must come again.
	sent int
	// lostCommands are those that the stream has lost, which must come again before any other.
	lostCommands []events.Command
	// loads holds the tallies to go back to at each world.loaded that may still come, under the name
	// that it will carry. They are nil if the model has gone back already. lastLoad must come.
	loads    map[string]*tallies
	lastLoad string
	// halted says that an operator has been told that the world is halted.
	halted bool
	// halts are those of the halting backups, oldest first.
	halts []haltPoint
}

// A tally is what one player has counted.
type tally struct {
	hash int64
	// These count the effects that the player has set off, and gives is by receiver.
	gives          [players]int64
	shouts, lights int64
	// These count the effects that have reached the player, by sender.
	gifts, echoes [players]int64
	bangs         int64
	// underWay is set in the tally of a save, to the events in it that have yet to reach the player.
	underWay []cause
}

type tallies [players]tally

type owedEvent struct {
	cause
	// excused says that it need not count, since the power failed or a load may have skipped it.
	excused bool
}

func newModel(failf func(string, ...any)) *model {
	m := &model{failf: failf, history: map[int64]tally{}, skipped: map[cause]bool{}, commandIDs: map[string]bool{}, loads: map[string]*tallies{}}
	for player := range players {
		m.counted[player] = map[cause]bool{}
	}
	return m
}

// eventStored notes an event that the stream has taken, and so may acknowledge.
func (m *model) eventStored(e events.Event) {
	for player := range players {
		if e.ID != "" && (e.Broadcast || playerOf(e.Owner) == player) {
			c := causeOf(e.Name, e.Data)
			m.owed[player] = append(m.owed[player], owedEvent{cause: c, excused: m.skipped[c]})
		}
	}
}

// eventLost notes an event that a power loss has taken from the stream.
func (m *model) eventLost(e events.Event) {
	lost := causeOf(e.Name, e.Data)
	m.excuse(func(c cause) bool { return c == lost })
}

func (m *model) excuse(matches func(cause) bool) {
	for _, owed := range m.owed {
		for i := range owed {
			owed[i].excused = matches(owed[i].cause) || owed[i].excused
		}
	}
}

// commandsLost notes commands that a power loss has taken from the end of the stream.
func (m *model) commandsLost(lost []events.Command) { m.lostCommands = append(lost, m.lostCommands...) }

// commandStored checks the next command in the stream.
func (m *model) commandStored(cmd events.Command) {
	if len(m.lostCommands) > 0 {
		if want := m.lostCommands[0]; cmd.ID != want.ID || cmd.Data != want.Data {
			m.failf("the lost command %s %s should have come again, but %s %s came", want.ID, want.Data, cmd.ID, cmd.Data)
		}
		m.lostCommands = m.lostCommands[1:]
		return
	}
	if m.halted {
		m.failf("the command %s %s came from a halted world", cmd.Name, cmd.Data)
	}
	if m.commandIDs[cmd.ID] {
		m.failf("the command id %s was used twice", cmd.ID)
	}
	m.commandIDs[cmd.ID] = true
	m.sent++
	switch cmd.Name {
	case events.RewardGrant:
		m.reward(playerOf(cmd.Owner), causeOf(cmd.Data.Get("kind").Text(), cmd.Data), cmd.Data.Get("hash").Int())
	case "world.loaded":
		m.loaded(cmd.Data.Get("save").Text())
	default:
		m.failf("nothing should have sent %s %s", cmd.Name, cmd.Data)
	}
}

func (m *model) reward(player int, c cause, hash int64) {
	t := &m.tallies[player]
	if t.hash = extend(t.hash, c); t.hash != hash {
		m.failf("player %d's reward for %v does not follow the one before: one is missing, repeated or out of order", player, c)
	}
	next := func(count *int64) {
		if *count++; *count != c.number {
			m.failf("player %d counted %v, where number %d was next", player, c, *count)
		}
	}
	switch c.kind {
	case begin:
	case gift:
		next(&t.gifts[c.peer])
	case echo:
		next(&t.echoes[c.peer])
	case bang:
		next(&t.bangs)
	default:
		m.countEvent(player, c)
	}
	switch c.kind {
	case give:
		t.gives[c.peer]++
	case shout:
		t.shouts++
	case light:
		t.lights++
	}
	m.history[hash] = *t
}

// countEvent checks that one of the game's events counts for the first time, and passes over no other.
func (m *model) countEvent(player int, c cause) {
	owed := m.owed[player]
	at := slices.IndexFunc(owed, func(e owedEvent) bool { return e.cause == c })
	if m.counted[player][c] || at < 0 {
		m.failf("player %d counted %v twice, or out of order", player, c)
		return
	}
	if missed := m.firstUncounted(player, owed[:at]); missed != nil {
		m.failf("player %d counted %v, but not %v before it", player, c, missed)
	}
	m.counted[player][c], m.owed[player] = true, owed[at+1:]
}

func (m *model) firstUncounted(player int, owed []owedEvent) *cause {
	for i, e := range owed {
		if !e.excused && !m.counted[player][e.cause] {
			return &owed[i].cause
		}
	}
	return nil
}

// saved returns the tallies in a save, all of whose rewards must have been published.
func (m *model) saved(world table) (saved tallies) {
	for player := range players {
		var known bool
		if saved[player], known = m.history[savedHash(world, player)]; !known {
			m.failf("a save has a state of player %d that no reward has shown", player)
		}
		saved[player].underWay = append(heldEvents(world, player), savedNews(world, player)...)
	}
	return saved
}

// expectLoad notes that a save has replaced a single process's world. The former world's commands
// may still come, up to world.loaded.
func (m *model) expectLoad(name string, saved tallies) { m.loads[name], m.lastLoad = &saved, name }

// restored notes that a save has replaced a cluster's world. That takes effect at once, since
// other partitions do not wait for the one that sends world.loaded.
func (m *model) restored(name string, saved tallies) {
	clear(m.loads)
	m.loads[name], m.lastLoad = nil, name
	m.goBackTo(saved)
}

func (m *model) loaded(name string) {
	saved, expected := m.loads[name]
	if delete(m.loads, name); !expected {
		m.failf("world.loaded came for %s, which is not being loaded", name)
	} else if saved != nil {
		m.goBackTo(*saved)
	}
}

func (m *model) goBackTo(saved tallies) {
	m.tallies = saved
	m.excuse(func(c cause) bool { m.skipped[c] = true; return true })
	for player, t := range saved {
		for _, c := range slices.Backward(t.underWay) {
			m.counted[player][c], m.owed[player] = false, slices.Insert(m.owed[player], 0, owedEvent{cause: c})
		}
	}
}

// begun reports whether every player's tree has started.
func (m *model) begun() bool {
	return !slices.ContainsFunc(m.tallies[:], func(t tally) bool { return t.hash == 0 })
}

// unsettled returns something that must still happen, or nil.
func (m *model) unsettled() error {
	if len(m.lostCommands) > 0 {
		return fmt.Errorf("%d lost commands have not come again", len(m.lostCommands))
	}
	if _, awaited := m.loads[m.lastLoad]; awaited {
		return fmt.Errorf("world.loaded has not come for %s", m.lastLoad)
	}
	for player, t := range m.tallies {
		if missed := m.firstUncounted(player, m.owed[player]); missed != nil {
			return fmt.Errorf("player %d has not counted %v", player, missed)
		}
		if t.bangs != t.lights {
			return fmt.Errorf("player %d has had %d timers of %d", player, t.bangs, t.lights)
		}
		for sender, from := range m.tallies {
			if t.gifts[sender] != from.gives[player] || t.echoes[sender] != from.shouts {
				return fmt.Errorf("player %d has had %d gifts of %d and %d echoes of %d from player %d",
					player, t.gifts[sender], from.gives[player], t.echoes[sender], from.shouts, sender)
			}
		}
	}
	return nil
}
