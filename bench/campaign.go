package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/quest"
	"github.com/throughline-engine/throughline/persist/record"
)

// The campaign is a game of 2,000 quests: story lines in which each unlocks the next, and
// dailies and weeklies. A veteran has finished the early lines and some of the periodic quests,
// and is at the start of the next few lines.
const (
	storyLines, lineLength, periodicQuests = 190, 10, 100
	finishedLines, finishedPeriodic        = 95, 50
	activeLines, activeDailies             = 20, 5

	finishedQuests = finishedLines*lineLength + finishedPeriodic
	activeQuests   = activeLines + activeDailies

	factions, storyFlags = 20, 178 // with level and bountyBoard, 200 variables
	veteranLevel         = 50
)

var (
	level       = nodes.StateVar("level", 1).GameSet()
	bountyBoard = nodes.StateVar("bounty_board", false).GameSet()
)

func reputation(i int) nodes.Var[int] {
	return nodes.StateVar(fmt.Sprint("reputation_", i%factions), 0).GameSet()
}

func storyFlag(i int) nodes.Var[bool] {
	return nodes.StateVar(fmt.Sprint("story_flag_", i%storyFlags), false).GameSet()
}

// An errand is a quest of the campaign: count some events, talk to somebody, and be paid.
type errand struct {
	name, event string
	target      int
}

func newErrand(name string, variety int) errand {
	return errand{name, []string{"kill", "pickup", "kill", "craft", "pickup"}[variety%5], []int{100, 5, 5, 8}[variety%4]}
}

func chapter(line, place int) errand {
	return newErrand(fmt.Sprintf("story_%03d_%d", line, place), line+place+5)
}

func bounty(i int) errand { return newErrand(fmt.Sprintf("bounty_%02d", i), i) }

func (e errand) define() quest.Def {
	return quest.New(e.name,
		quest.Count("gather", e.event, e.target, nodes.Where("kind", e.name+"_prey")).By("amount"),
		nodes.Await("deliver", "talk", nodes.Where("npc", e.name+"_giver")),
		quest.Reward("pay", events.Data{"gold": 20, "xp": 150}),
	)
}

func (e errand) accept() events.Event {
	return event("quest.accept", events.Body(fmt.Sprintf(`{"quest":%q}`, e.name)))
}

func (e errand) progress(amount int) events.Event {
	return event(e.event, events.Body(fmt.Sprintf(`{"kind":"%s_prey","amount":%d}`, e.name, amount)))
}

func (e errand) deliver() events.Event {
	return event("talk", events.Body(fmt.Sprintf(`{"npc":"%s_giver"}`, e.name)))
}

func (e errand) whole() []events.Event {
	return []events.Event{e.accept(), e.progress(e.target), e.deliver()}
}

func campaign() []nodes.Definition {
	all := []nodes.Definition{quest.Limit(2 * activeQuests), level, bountyBoard}
	for i := range factions {
		all = append(all, reputation(i))
	}
	for i := range storyFlags {
		all = append(all, storyFlag(i))
	}
	for line := range storyLines {
		all = append(all, lineOpener(line))
		for place := 1; place < lineLength; place++ {
			q := chapter(line, place).define().AfterNamed(chapter(line, place-1).name)
			if place%3 == 1 {
				q = q.Auto()
			}
			if standing := reputation(line); place == 7 {
				q = q.When(func(c nodes.Context) bool { return standing.Get(c) >= 100 })
			}
			all = append(all, q)
		}
	}
	for i := range periodicQuests {
		all = append(all, periodicQuest(i))
	}
	return all
}

// lineOpener gates a line by level. The veteran's present lines are open to all, so that a
// new player can take the same quests.
func lineOpener(line int) quest.Def {
	q := chapter(line, 0).define()
	if line >= finishedLines && line < finishedLines+activeLines {
		return q
	}
	q = q.When(func(c nodes.Context) bool { return level.Get(c) >= 2+line/2 })
	if flag := storyFlag(line); line%3 == 0 {
		q = q.When(flag.Get).Auto()
	}
	return q
}

func periodicQuest(i int) quest.Def {
	q := bounty(i).define().Resets(quest.Daily("05:00", "Europe/Berlin"))
	if i < activeDailies {
		return q.When(bountyBoard.Get).Auto()
	}
	if i%4 == 0 {
		q = q.Resets(quest.Weekly(time.Tuesday, "05:00", "Europe/Berlin"))
	}
	if i < activeDailies+finishedPeriodic {
		return q.AfterNamed(chapter(i, 0).name)
	}
	if q = q.AfterNamed(chapter(i+storyLines-periodicQuests, 0).name); i%2 == 0 {
		q = q.Auto()
	}
	return q
}

func setVariables(data events.Data) events.Event { return event(events.StateSet, must(data.Body())) }

// allVariables sets all but the one that brings the dailies.
func allVariables(playerLevel int) events.Event {
	data := events.Data{level.Spec().Name: playerLevel}
	for i := range factions {
		data[reputation(i).Spec().Name] = 100 + i
	}
	for i := range storyFlags {
		data[storyFlag(i).Spec().Name] = true
	}
	return setVariables(data)
}

// veteranPast finishes 1,000 quests.
func veteranPast() []events.Event {
	past := []events.Event{allVariables(1)}
	for line := range finishedLines {
		past = append(past, setVariables(events.Data{level.Spec().Name: 2 + line/2}))
		for place := range lineLength {
			past = append(past, chapter(line, place).whole()...)
		}
	}
	for i := range finishedPeriodic {
		past = append(past, bounty(activeDailies+i).whole()...)
	}
	return append(past, allVariables(veteranLevel))
}

// takeActiveQuests gives any player the veteran's 25 active quests.
func takeActiveQuests() []events.Event {
	present := []events.Event{setVariables(events.Data{bountyBoard.Spec().Name: true})}
	for i := range activeLines {
		present = append(present, chapter(finishedLines+i, 0).accept())
	}
	return present
}

// A character is one player's world, from which any number of like players are copied.
type character struct {
	*invoker.Invoker
	// completed and active count its quests.
	completed, active int
}

const characterName events.Owner = "player.original"

// newCharacter plays some events a month ago, and others now.
func newCharacter(past, present []events.Event) *character {
	now := time.Now()
	c := &character{Invoker: must(invoker.New(campaign(), invoker.Config{Now: now.AddDate(0, -1, 0)}))}
	for _, e := range past {
		c.play(e)
	}
	c.SetTime(now)
	for _, e := range present {
		c.play(e)
	}
	return c
}

func newVeteran() *character {
	c := newCharacter(veteranPast(), takeActiveQuests())
	if c.completed != finishedQuests || c.active != activeQuests {
		panic(fmt.Sprintf("the veteran has %d finished and %d active quests", c.completed, c.active))
	}
	return c
}

func (c *character) play(e events.Event) []events.Command {
	e.Owner = characterName
	check(c.HandleEvent(e))
	commands := c.Commands()
	for _, cmd := range commands {
		switch cmd.Name {
		case "quest.accepted":
			c.active++
		case "quest.completed":
			c.active, c.completed = c.active-1, c.completed+1
		case "quest.failed", events.EventRejected:
			panic(fmt.Sprintf("%s %s: %s %s", e.Name, e.Data, cmd.Name, cmd.Data))
		}
	}
	return commands
}

// copies returns a saved world of so many like players. It copies the character's keys, which
// is far quicker than playing or importing each.
func (c *character) copies(players int) record.Walk {
	var all []record.Change
	check(record.ReadArchiveKeys(bytes.NewReader(must(c.Snapshot())), func(key string, value []byte) error {
		if !strings.Contains(key, string(characterName)) {
			all = append(all, record.Change{Key: key, Value: value})
			return nil
		}
		for p := range players {
			all = append(all, record.Change{Key: strings.Replace(key, string(characterName), string(player(p)), 1), Value: value})
		}
		return nil
	}))
	slices.SortFunc(all, func(a, b record.Change) int { return strings.Compare(a.Key, b.Key) })
	return func(visit record.Visit) error {
		for _, saved := range all {
			if err := visit(saved.Key, bytes.Clone(saved.Value)); err != nil {
				return err
			}
		}
		return nil
	}
}

// savedBytes returns the size of the keys and values that one such player adds to a world.
func (c *character) savedBytes() int {
	worldBytes := func(players int) (size int) {
		check(c.copies(players)(func(key string, value []byte) error {
			size += len(key) + len(value)
			return nil
		}))
		return size
	}
	return worldBytes(2) - worldBytes(1)
}
