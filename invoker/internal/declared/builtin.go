package declared

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// This file describes the built-in events and commands for the JSON Schema. Their own handlers
// check the events, so nothing here applies at run time.

// fields are those of an object. The name of an optional one ends in "?", as in the manual.
type fields map[string]*jsonschema.Schema

func (f fields) schema(description string) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: object, Description: description, Properties: map[string]*jsonschema.Schema{}}
	for _, key := range slices.Sorted(maps.Keys(f)) {
		name, optional := strings.CutSuffix(key, "?")
		if s.Properties[name] = f[key]; !optional {
			s.Required = append(s.Required, name)
		}
	}
	return s
}

func listOf(item *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Type: array, Items: item}
}

var (
	aString  = &jsonschema.Schema{Type: text}
	aNumber  = &jsonschema.Schema{Type: number}
	aWhole   = &jsonschema.Schema{Type: integer}
	aBoolean = &jsonschema.Schema{Type: boolean}
	anObject = &jsonschema.Schema{Type: object}
	anything = &jsonschema.Schema{Types: anyType}
	aPoint   = &jsonschema.Schema{Type: array, Items: aNumber, MinItems: new(3), MaxItems: new(3)}
	someArgs = &jsonschema.Schema{Types: []string{null, object}}
	words    = listOf(aString)
	markup   = listOf(fields{"name": aString, "start": aWhole, "length": aWhole, "properties?": anObject}.schema("A span, in Unicode code points."))
	choices  = listOf(fields{
		"id": aString, "text": aString, "enabled": aBoolean,
		"tags?": words, "speaker?": aString, "markup?": markup, "reason?": aString, "reason_text?": aString,
	}.schema("A choice."))
	logSteps = listOf(fields{
		"id": aString, "text?": aString, "count": aWhole, "target": aWhole, "optional?": aBoolean, "done?": aBoolean,
	}.schema("A current step of a quest."))
	logEntry = fields{
		"quest": aString, "order": aWhole, "status": aString, "title?": aString, "description?": aString,
		"category?": aString, "category_text?": aString, "steps?": logSteps, "paused?": aBoolean, "outcome?": aString, "reason?": aString,
		"can_accept?": aBoolean, "lock?": anObject, "lock_text?": aString, "deadline?": aString, "seconds_left?": aWhole,
		"play_seconds_left?": aWhole, "resets_at?": aString, "streak?": aWhole, "season?": aString, "season_end?": aString,
		"rewards?": listOf(anObject), "pending?": listOf(anObject), "cut?": aBoolean,
	}.schema("A quest as the log shows it.")
)

// A builtIn is one of the engine's own events or commands.
type builtIn struct {
	description string
	data        fields
}

var builtInEvents = map[string]builtIn{
	"tree.start":       {"Start a tree.", fields{"tree": aString, "params?": anObject}},
	"tree.stop":        {"Interrupt a tree.", fields{"tree": aString}},
	"state.set":        {"Set the variables that the fields name.", nil},
	"reply":            {"Answer a request.", fields{"to": aString, "ok": aBoolean, "data?": anything}},
	"online":           {"Start the owner's play time.", fields{"server?": aString}},
	"offline":          {"Stop the owner's play time.", fields{"server?": aString}},
	"server.heartbeat": {"A broadcast that a game server is running.", fields{"server": aString, "ttl?": aNumber}},
	"world.set":        {"A broadcast that sets the world variables that the fields name.", nil},
	"server.offline":   {"A broadcast that a game server's players have gone.", fields{"server": aString}},

	"quest.accept":  {"Take a quest.", fields{"quest": aString, "params?": anObject}},
	"quest.abandon": {"Give up a quest.", fields{"quest": aString}},
	"quest.claim":   {"Ask for pending rewards again.", nil},
	"quest.choose":  {"Take one option of a choice of rewards.", fields{"quest": aString, "choice": aString, "option": aString}},
	"party.join":    {"For a party: add a player.", fields{"player": aString}},
	"party.leave":   {"For a party: remove a player.", fields{"player": aString}},

	"dialog.start":    {"Open a conversation.", fields{"dialog": aString, "lang?": aString, "params?": anObject}},
	"dialog.choose":   {"Answer the open prompt.", fields{"prompt": aString, "choice?": aString}},
	"dialog.end":      {"Leave the conversation.", nil},
	"dialog.language": {"Set the player's language.", fields{"lang": aString}},

	"npc.spawn": {"For a zone: the game has made a body.", fields{
		"npc": aString, "brain": aString, "pos": aPoint, "level?": aNumber, "group?": aString, "faction?": aString,
		"master?": aString, "target?": aString, "path?": listOf(aPoint), "template?": aString,
	}},
	"npc.despawn":      {"For a zone: a body is removed.", fields{"npc": aString}},
	"attacked":         {"For a zone: a hit.", fields{"target": aString, "attacker": aString, "damage": aNumber, "critical?": aNumber}},
	"healed":           {"For a zone: a heal.", fields{"target": aString, "healer": aString, "amount": aNumber}},
	"threat":           {"For a zone: a change of threat.", fields{"npc": aString, "source": aString, "amount": aNumber}},
	"threat.taunt":     {"For a zone: an entity forces an NPC to attack it.", fields{"npc": aString, "source": aString, "seconds": aNumber}},
	"threat.wipe":      {"For a zone: threat is forgotten.", fields{"npc?": aString, "source?": aString}},
	"npc.evade":        {"For a zone: an NPC is to give up its fight and go home.", fields{"npc": aString}},
	"speech":           {"For a zone: someone speaks.", fields{"speaker": aString, "text": aString}},
	"died":             {"For a zone: an entity has died.", fields{"entity": aString, "killer?": aString}},
	"arrived":          {"For a zone: a move has ended.", fields{"npc": aString, "move?": aWhole}},
	"move.failed":      {"For a zone: a move has failed.", fields{"npc": aString, "move?": aWhole}},
	"attack.finished":  {"For a zone: a strike or shot has played out.", fields{"npc": aString, "target?": aString, "attack?": aString}},
	"cast.interrupted": {"For a zone: a cast did not finish.", fields{"npc": aString}},
	"pet.order":        {"For a zone: an order to a pet.", fields{"npc": aString, "stance?": aString, "walk?": aString, "target?": aString}},
	"npc.passive":      {"For a zone: stop or resume taking threat.", fields{"npc": aString, "on": aBoolean}},
	"brain.push":       {"For a zone: another brain takes over.", fields{"npc": aString, "brain": aString, "seconds": aNumber, "caster?": aString}},
	"npc.event":        {"For a zone: an event for one brain.", fields{"npc": aString, "name": aString, "data?": anObject}},
	"zone.clock":       {"For a zone: set the game clock.", fields{"hour": aNumber, "rate?": aNumber, "day?": aWhole}},
	"zone.facts":       {"For a zone: set or remove facts.", fields{"facts": anObject}},
	"npc.schedule":     {"For a zone: give an NPC a schedule.", fields{"npc": aString, "schedule": aString, "places?": anObject}},
	"squad.form":       {"For a zone: make or change a squad.", fields{"squad": aString, "kind": aString, "members": words}},
	"squad.disband":    {"For a zone: end a squad.", fields{"squad": aString}},
	"resync":           {"For a zone: send every standing intent again.", fields{"echo?": aString}},
	"reset":            {"For a zone: the game server has restarted.", nil},
}

var builtInCommands = map[string]builtIn{
	"reward.grant":        {"Pay a reward, whose fields are the content's.", nil},
	"tree.finished":       {"A run has ended.", fields{"tree": aString, "result": aString, "error?": aString}},
	"event.rejected":      {"An event could not be used.", fields{"event": aString, "sequence": aWhole, "reason": aString}},
	"request.cancelled":   {"A request timed out or was interrupted.", fields{"id": aString}},
	"repair.applied":      {"An operator made a repair.", fields{"sequence": aWhole, "repair": anything, "earns_again?": aBoolean, "was?": anything}},
	"world.changed":       {"A world variable was set, or a quest paused, resumed or withdrawn.", fields{"sequence": aWhole, "change": anObject}},
	"world.loaded":        {"The world went back to a save.", fields{"save": aString}},
	"world.loss_accepted": {"An operator accepted a loss of progress.", nil},

	"quest.accepted": {"A quest has begun.", fields{"quest": aString}},
	"quest.refused":  {"A quest cannot be taken.", fields{"quest": aString, "reason": aString}},
	"quest.progress": {"An objective has a new count.", fields{"quest": aString, "objective": aString, "count": aWhole, "target": aWhole}},
	"quest.choice": {"The player is to choose a reward.", fields{"quest": aString, "choice": aString, "options": listOf(fields{
		"id": aString, "data": anObject, "computed?": words, "pending?": aBoolean, "to_members?": aBoolean,
	}.schema("A reward."))}},
	"quest.completed": {"A quest has succeeded.", fields{"quest": aString, "outcome?": aString}},
	"quest.failed":    {"A quest has failed.", fields{"quest": aString, "reason": aString}},
	"quest.log":       {"The quest log has changed.", fields{"reset?": aBoolean, "quests?": listOf(logEntry), "removed?": words}},

	"quest.take_items":   {"A request to take all of these items, or none.", fields{"quest": aString, "items": anObject}},
	"quest.return_items": {"Give back items that were taken for a quest.", fields{"quest": aString, "items": anObject}},

	"dialog.prompt": {"Show a line and its choices.", fields{
		"dialog": aString, "prompt": aString, "speaker": aString, "line": aString, "text": aString, "args": someArgs,
		"tags?": words, "markup?": markup, "choices": choices,
	}},
	"dialog.bark": {"Show a line that needs no answer.", fields{
		"speaker": aString, "line": aString, "key": aString, "text": aString, "args": someArgs,
		"tags?": words, "markup?": markup, "subject?": aString,
	}},
	"dialog.command": {"Carry out a command in a script.", fields{"dialog": aString, "text": aString, "name": aString, "args": words}},
	"dialog.refused": {"A dialog event cannot be followed.", fields{"reason": aString}},
	"dialog.ended":   {"A conversation is over.", fields{"dialog": aString, "reason": aString}},

	"npc.create":  {"Make a body, and send npc.spawn.", fields{"npc": aString, "template": aString, "pos": aPoint}},
	"npc.remove":  {"Remove a body, and send npc.despawn.", fields{"npc": aString}},
	"npc.reset":   {"Heal a body in full, and put it at pos if that is given.", fields{"npc": aString, "pos?": aPoint}},
	"zone.resync": {"Send the zone a full update.", nil},
}
