local sandbox = require("test.sandbox")

local same, refused, start, throughline = sandbox.same, sandbox.refused, sandbox.start, sandbox.throughline
local tests = {}

local function names(list)
  local all = {}
  for i, item in ipairs(list) do
    all[i] = item.name or item.kind
  end
  return table.concat(all, " ")
end

local function page(...)
  local commands = {}
  for i, name in ipairs({ ... }) do
    commands[i] = { id = "c" .. i, owner = "player.1", name = name, position = "p" .. i, request = name == "ask" }
  end
  return { commands = commands, position = "end" }
end

function tests.bad_options_are_named()
  refused("no option tokn", pcall(start, { tokn = "x" }))
  refused("hold is a string", pcall(start, { hold = "yes" }))
  refused("state is damaged", pcall(start, { state = start():state():sub(1, -2) }))
  refused('owner "ann"', pcall(start, { owners = { "ann" } }))
  refused("clock is required", pcall(throughline.new, { url = "http://x", http = print, on_error = print }))
end

function tests.a_malformed_event_is_refused_at_once()
  local game = start()
  for _, owner in ipairs({ "player", "player.", "player.a.b", "player.a b", "player.*", "player.\194\133", 7 }) do
    refused("owner", game:send(owner, "kill"))
  end
  refused("owner", game:send(nil, "kill"))
  refused("name", game:send("player.1", "a..b"))
  refused("name", game:broadcast(nil))
  refused("id", game:send("player.1", "kill", nil, "a\n"))
  refused("named keys", game:send("player.1", "kill", { 1 }))
  refused("over the limit", game:send("player.1", "kill", { a = ("x"):rep(256 * 1024) }))
  same(game:pending(), 0)
end

function tests.starts_from_one_save_in_one_second_give_different_ids()
  local state = start():state()
  same(start({ state = state }):send("player.1", "a") == start({ state = state }):send("player.1", "a"), false)
end

function tests.a_batch_is_retried_unchanged_after_retry_after()
  local game, host = start()
  game:send("player.1", "a")
  local _, first = host.answer("/events", 503, {}, { ["retry-after"] = "5" })
  game:send("player.1", "b")
  same(host.take("/events", 4), nil)
  same(host.take("/events", 1).body, first.body)
end

function tests.a_request_that_the_host_loses_is_made_again()
  local game, host = start()
  game:send("player.1", "a")
  local lost = host.take("/events")
  same(host.take("/events", 21), nil)
  lost.done(200, '{"results":[]}')
  same(host.take("/events", 1).body, lost.body)
  same(game:pending(), 1)
end

function tests.only_the_apis_answer_acknowledges_and_an_outage_is_reported_once()
  local game, host = start()
  game:send("player.1", "a")
  for _ = 1, 3 do
    host.take("/events", 2).done(200, "<html>")
    game:update()
  end
  same(game:pending(), 1)
  same(names(host.errors), "unreachable")
end

function tests.a_refused_event_is_dropped_and_the_rest_go_on()
  local game, host = start()
  for _, name in ipairs({ "a", "b", "c" }) do
    game:send("player.1", name)
  end
  host.answer("/events", 400, { error = { code = "bad_event", message = "no", index = 1 } })
  same(names(host.store()), "a c")
  same({ names(host.errors), host.errors[1].event.name, game:pending() }, { "dropped", "b", 0 })
end

function tests.batches_keep_to_the_limits()
  local game, host = start()
  for _ = 1, 1001 do
    game:broadcast("a")
  end
  same(#host.answer("/events", 413, {}).events, 1000)
  same({ #host.store(), #host.store(), #host.store() }, { 500, 500, 1 })

  local large = { a = throughline.raw('"' .. ("x"):rep(255 * 1024) .. '"') }
  repeat
    local id = game:broadcast("a", large)
  until not id
  refused("outbox is full", game:broadcast("a"))
  same(game:reply({ id = "c1", owner = "player.1" }, true), "reply:c1")
  same(select(2, host.take("/events").body:gsub('"id"', "")), 16)
end

function tests.held_events_leave_when_their_state_is_saved()
  local game, host = start({ hold = true })
  game:send("player.1", "a", { none = throughline.null })
  same(game:update(), true)
  local state = game:state()
  same(game:update(), false)
  game:send("player.1", "b")
  same(host.take("/events"), nil)
  game:saved(state)
  local body = host.take("/events").body
  same(names(throughline.decode(body).events), "a")

  game, host = start({ hold = true, state = state })
  game:send("player.1", "c")
  same(host.take("/events", 601).body, body)
  same(names(host.errors), "stale")
end

function tests.a_failing_handler_holds_the_position_and_later_commands()
  local game, host = start({ owners = { "player.Zoë" }, consumer = "game" })
  local handled, broken = {}, true
  game:on("*", function(command)
    if command.name == "ask" and broken then error("broken") end
    table.insert(handled, command)
    return false, { why = "poor" }
  end)
  local _, request = host.answer("/commands", 200, page("a", "ask", "c"))
  same(request.url, "http://game/v1/commands?after=oldest&limit=1000&wait=25s&consumer=game&owner=player.Zo%C3%AB")
  same({ names(handled), throughline.decode(game:state()).position, names(host.errors) }, { "a", "p1", "callback" })
  broken = false
  assert(host.take("after=end", 1))
  same(names(handled), "a ask c")
  local data = { to = "c2", ok = false, data = { why = "poor" } }
  same(host.store(), { { id = "reply:c2", owner = "player.1", name = "reply", data = data } })
end

function tests.what_a_handler_sent_before_it_failed_is_taken_back()
  local game, host = start()
  local calls = 0
  game:on("ask", function(request)
    calls = calls + 1
    game:send("player.1", "try" .. calls)
    game:reply(request, calls > 1)
    assert(calls > 1, "broken")
  end)
  host.answer("/commands", 200, page("ask"))
  same(game:pending(), 0)
  assert(host.take("after=end", 3))
  local events = host.store()
  same({ names(events), events[2].data.ok }, { "try2 reply", true })
end

function tests.an_answer_that_cannot_be_written_does_not_repeat_its_handler()
  local game, host = start()
  local calls = 0
  game:on("ask", function()
    calls = calls + 1
    return true, { f = print }
  end)
  host.answer("/commands", 200, page("ask"))
  host.take("/commands", 3)
  same({ calls, host.store()[1].data, names(host.errors) }, { 1, { to = "c1", ok = true }, "dropped" })
end

function tests.events_wait_until_latest_is_a_position()
  local game, host = start({ from = "latest" })
  game:send("player.1", "a")
  same(host.take("/events"), nil)
  host.answer("after=latest&limit=1000&wait=0s", 200, page())
  same(names(host.store()), "a")
end

function tests.held_events_wait_for_a_saved_position()
  local game, host = start({ from = "latest", hold = true })
  game:send("player.1", "a")
  game:saved(game:state())
  host.answer("after=latest", 200, page())
  same(host.take("/events"), nil)
  same(game:update(), true)
  game:saved(game:state())
  same(names(host.store()), "a")
end

function tests.restored_events_wait_for_a_saved_position()
  local first = start({ from = "latest", hold = true })
  first:send("player.1", "a")
  local game, host = start({ hold = true, state = first:state() })
  host.answer("after=latest", 200, page())
  same(host.take("/events"), nil)
  game:saved(game:state())
  same(names(host.store()), "a")
end

function tests.a_lost_position_waits_for_the_game()
  local game, host = start({ sharded = true })
  game:follow("player.1", "old")
  host.answer("after=old", 410, { error = { code = "trimmed", message = "gone" } })
  same(host.take("/commands", 10), nil)
  same({ names(host.errors), host.errors[1].owner }, { "position", "player.1" })
  game:resume("player.1")
  assert(host.take("after=oldest"))
end

function tests.unfollow_stops_at_the_command_in_hand()
  local game, host = start({ sharded = true })
  local positions = {}
  game:on("*", function(command) table.insert(positions, game:unfollow(command.owner) or "none") end)
  game:follow("player.1")
  host.answer("owner=player.1", 200, page("a", "b"))
  same(positions, { "p1" })
  same(host.take("/commands", 10), nil)
end

function tests.a_query_outlasts_an_outage_but_not_a_refusal()
  local game, host = start()
  local results = {}
  local function note(answer, err) table.insert(results, answer or tostring(err)) end
  game:query("player.a/b", "state", { n = 1 }, note)
  host.answer("/owners/player.a%2Fb/state?args=%7B%22n%22%3A1%7D", 503, {})
  host.now = host.now + 1
  host.answer("/state", 200, { vars = {} })
  game:query("player.1", "what", nil, note)
  host.answer("/what", 404, { error = { code = "unknown_query", message = "no such query" } })
  same(results, { { vars = {} }, "query what of player.1: HTTP 404: no such query" })
end

sandbox.run(tests)
