local sandbox = require("test.sandbox")

local same = sandbox.same
local tests = {}

---Returns an open zone, a function that plays one round of sense and gives the message, the host and the client.
local function open()
  local game, host = sandbox.start({ hold = true })
  local zone = game:zone("forest")
  same(host.take("/events"), nil)
  host.answer("owner=zone.forest", 200, { commands = {}, position = "1" })
  same(host.take("/sense"), nil)
  same(host.store()[1].name, "reset")
  same(host.answer("/sense", 200, { cursor = "c" }), { seq = 1, full = true })
  local function round(entities, answer, status)
    assert(zone:sense(entities))
    answer = answer or {}
    answer.cursor = "c"
    return (host.answer("/zones/forest/sense?after=c", status or 200, answer))
  end
  return zone, round, host, game
end

function tests.only_changes_are_sent()
  local zone, round, host = open()
  local player = { id = "p", kind = "player", pos = { 0, 0, 0 } }
  same(round({ player }), { seq = 2, entities = { player } })
  same(round({ player }), { seq = 3 })
  player.pos[1] = 1.5
  zone:sight("w", "p", false)
  local sight = { { from = "w", to = "p", clear = false } }
  same(round({ player }), { seq = 4, entities = { { id = "p", pos = { 1.5, 0, 0 } } }, sight = sight })
  same(round({}), { seq = 5, gone = { "p" } })
  same(host.take("/sense", 0.5), nil)
  same(host.take("/sense", 0.5).body, '{"seq":6}')
end

function tests.a_bad_entity_is_named_and_changes_nothing()
  local zone, round = open()
  local player = { id = "p", pos = { 0, 0, 0 } }
  round({ player })
  player.pos[1] = 0 / 0
  sandbox.refused('entity "p": pos: a number is not finite', zone:sense({ player }))
  sandbox.refused("string id", zone:sense({ { id = 7 } }))
  player.pos[1] = 0
  same(round({ player }), { seq = 3 })
end

function tests.a_field_or_fact_that_is_taken_out_goes_back_to_its_default()
  local _, round = open()
  round({ { id = "p", stealthed = true, facts = { a = 1, b = 2 } } })
  same(round({ { id = "p", facts = { a = 1, b = 2 } } }).full, true)
  same(round({ { id = "p", facts = { a = 1 } } }).full, true)
  same(round({ { id = "p", facts = { a = 2 } } }).full, nil)
end

function tests.a_failed_request_is_followed_by_a_full_update_and_its_removals()
  local _, round, host = open()
  round({ { id = "p" }, { id = "w" } })
  round({ { id = "p" } }, nil, 503)
  host.now = host.now + 0.5
  same(round({ { id = "p" } }), { seq = 4, full = true, entities = { { id = "p" } }, gone = { "w" } })
end

function tests.a_large_full_update_goes_in_parts()
  local _, round, host = open()
  round({}, { resync = true })
  local crowd = {}
  for i = 1, 300 do
    crowd[i] = { id = "p" .. i, facts = { note = ("x"):rep(1000) } }
  end
  local first, last = round(crowd), host.answer("/sense", 200, { cursor = "c" })
  same({ first.full, first.more, last.full, last.seq, #first.entities + #last.entities }, { true, true, true, 4, 300 })
  same(last.more, nil)
end

function tests.a_spawned_npc_is_reported_whole_for_a_second()
  local zone, round, host = open()
  local wolf = { id = "w", pos = { 0, 0, 0 } }
  round({ wolf })
  zone:spawn({ npc = "w", brain = "wolf", pos = wolf.pos })
  host.store()
  same(round({ wolf }).entities, { wolf })
  host.now = host.now + 2
  round({ wolf })
  same(round({ wolf }).entities, nil)
end

function tests.a_gap_frees_heads_first_and_moves_are_echoed()
  local zone, round, host = open()
  local seen = {}
  zone:on_intent(function(intent)
    table.insert(seen, intent.action .. " " .. (intent.target or "-"))
    if intent.action == "move" then zone:arrived(intent) end
  end)
  round({}, { intents = { { npc = "w", ["do"] = "look", target = "p" } } })
  round({}, { gap = true, intents = { { npc = "w", ["do"] = "move", move = 7 } } })
  round({}, { gap = true })
  same(seen, { "look p", "look -", "move -" })
  same(host.store()[1].data, { npc = "w", move = 7 })
end

function tests.a_zones_command_is_handled_once()
  local _, _, host, game = open()
  local calls = 0
  game:on("npc.remove", function() calls = calls + 1 end)
  local page = { commands = { { owner = "zone.forest", name = "npc.remove", position = "2" } }, position = "2" }
  host.answer("after=oldest", 200, page)
  host.answer("owner=zone.forest", 200, page)
  same(calls, 1)
end

function tests.a_closed_zone_sends_what_was_queued()
  local zone, _, host, game = open()
  zone:despawn("w")
  zone:close()
  sandbox.refused("closed", zone:despawn("w"))
  same(host.store()[1].name, "npc.despawn")
  same(host.take("/sense", 2), nil)
  same(game:pending(), 0)
end

sandbox.run(tests)
