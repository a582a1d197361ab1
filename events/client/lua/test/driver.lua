-- The game that the conformance scenario steers. Its protocol is in events/client/conformance/README.md.

local net = require("throughline.luasocket")
local socket = require("socket")
local throughline = require("throughline")

---@type throughline.Client, throughline.Zone
local game, zone
local state, was_flaky
local entities, moves = {}, {}

local function say(...) io.write((table.concat({ ... }, " "):gsub("\n", " ")), "\n") end

local function say_error(err) say("error", tostring(err)) end

local function given(word) return word ~= "-" and word or nil end

local function handle(command)
  if command.name == "flaky" and not was_flaky then
    was_flaky = true
    error("flaky")
  end
  say("command", command.owner, command.name, assert(throughline.encode(command.data)))
  return true, command.data
end

-- Each verb takes the rest of its line, and raises an error if the client refuses.
local verbs = {}

function verbs.open(rest)
  local url, token, hold, stored = rest:match("^(%S+) (%S+) (%S+) (.*)")
  game = throughline.new({
    url = url,
    token = given(token),
    hold = hold == "1",
    state = given(stored),
    http = net.http,
    clock = socket.gettime,
    on_error = say_error,
  })
  game:on("*", handle)
end

function verbs.send(rest)
  local id, owner, name, text = rest:match("^([^ ]*) ([^ ]*) ([^ ]*) (.*)")
  local data = assert(throughline.decode(text))
  if owner == "-" then
    assert(game:broadcast(name, data, given(id)))
  else
    assert(game:send(owner, name, data, given(id)))
  end
end

function verbs.query(rest)
  local owner, what = rest:match("^([^ ]*) (.*)")
  assert(game:query(owner, what, nil, function(answer, err)
    if answer then
      say("answer", assert(throughline.encode(answer)))
    else
      say_error(err)
    end
  end))
end

function verbs.tick()
  net.step(0.002)
  game:update()
  net.step()
  if zone then assert(zone:sense(entities)) end
end

function verbs.save()
  state = game:state()
  say("state", state)
end

function verbs.saved() game:saved(state) end

function verbs.zone(id)
  zone = game:zone(id)
  zone:on_intent(function(intent)
    if intent.action == "move" then moves[intent.npc] = intent end
    say("intent", intent.npc, intent.action)
  end)
end

function verbs.tell(rest)
  local name, text = rest:match("^(%S+) (.*)")
  assert(zone:send(name, (assert(throughline.decode(text)))))
end

function verbs.entity(rest)
  local id, kind, x, y, z = rest:match("^([^ ]+) (%S+) (%S+) (%S+) (%S+)")
  entities[id] = { id = id, kind = kind, pos = { tonumber(x), tonumber(y), tonumber(z) }, health = 1 }
end

function verbs.gone(id) entities[id] = nil end

function verbs.arrive(npc) assert(zone:arrived(moves[npc])) end

io.stdout:setvbuf("line")
for line in io.lines() do
  local verb, rest = line:match("^(%S+) ?(.*)")
  local ok, why = pcall(verbs[verb], rest)
  if ok then
    say("ok")
  else
    say("refused", tostring(why))
  end
end
