-- Connects the bodies to their brains, which run in the zone "village".

local server, bodies, sessions, talk = ...

-- In a zone Z is up, and the village's ground is at 0.
local GROUND = 8.5
local SENSE_INTERVAL, HEARING = 0.1, 16

---@type {npc: string, brain: string, x: number, z: number}[]
local RESIDENTS = {
  { npc = "maren", brain = "elder", x = -1, z = 1 },
  { npc = "clover", brain = "sheep", x = 2, z = 0 },
  { npc = "wolf1", brain = "wolf", x = -7, z = 26 },
  { npc = "wolf2", brain = "wolf", x = 2, z = 24 },
  { npc = "wolf3", brain = "wolf", x = 10, z = 27 },
}

---Rounds to a centimetre, so that a body that stands still is not reported again.
---@param metres number
---@return number
local function round(metres) return math.round(metres * 100) / 100 end

---@param pos table
---@return number[]
local function to_zone(pos) return { round(pos.x), round(pos.z), round(pos.y - GROUND) } end

---@param point number[]
---@return table pos
local function from_zone(point) return vector.new(point[1], point[3] + GROUND, point[2]) end

---@param object table
---@return string? id
local function id_of(object)
  if object:is_player() then return "player:" .. object:get_player_name() end
  return (object:get_luaentity() or {}).id
end

local zone

---@type table<string, Body>
local living = {}

---@type table<string, table> The data of `npc.spawn` for each NPC that should have a body.
local wanted = {}

---@param id string
local function remove(id)
  if living[id] then living[id].object:remove() end
  living[id], wanted[id] = nil, nil
end

---@type Listener
local listener = {}

function listener.object_of(id)
  local name = id:match("^player:(.*)")
  local object = name and minetest.get_player_by_name(name) or living[id] and living[id].object
  return object and object:get_pos() and object
end

function listener.arrived(body) zone:arrived(body.intent) end

function listener.stuck(body)
  zone:move_failed(body.intent)
  if body.intent.action == "move" then body.intent = nil end
end

function listener.hurt(victim, attacker, damage)
  if id_of(attacker) then
    zone:send("attacked", { target = id_of(victim), attacker = id_of(attacker), damage = damage })
  end
end

function listener.killed(body, killer)
  zone:send("died", { entity = body.id, killer = id_of(killer) })
  local session = sessions.of(killer)
  if session and body.kind.creature then session:send("kill", { creature = body.kind.creature }) end
  remove(body.id)
  zone:despawn(body.id)
end

function listener.clicked(body, player)
  local session = sessions.of(player)
  if session and body.kind.dialog then talk(session, body.kind.dialog) end
end

---@param intent table
local function obey(intent)
  local body, action = living[intent.npc], intent.action
  if not body or not body.object:get_pos() then
    return
  elseif action == "move" or action == "attack" or action == "stop" then
    intent.goal = intent.to and from_zone(intent.to)
    body.intent = intent
  elseif action == "look" then
    body.watching = intent.target
  elseif action == "say" then
    for _, player in ipairs(minetest.get_connected_players()) do
      if vector.distance(player:get_pos(), body:feet()) <= HEARING then
        minetest.chat_send_player(player:get_player_name(), ("<%s> %s"):format(body.kind.label, intent.text))
      end
    end
  end
end

---Makes the bodies that are missing. The engine drops one that falls or strays out of the loaded map.
local function spawn_missing()
  for id, spawn in pairs(wanted) do
    if not listener.object_of(id) then
      living[id] = bodies.add(id, spawn.brain, from_zone(spawn.pos), listener)
      if living[id] then zone:spawn(spawn) end
    end
  end
end

local function sense()
  local entities = {}
  for id, body in pairs(living) do
    local health = body.health and body.health / body.kind.health
    table.insert(entities, { id = id, kind = "npc", pos = to_zone(body:feet()), health = health })
  end
  for _, player in ipairs(minetest.get_connected_players()) do
    local health = math.min(1, player:get_hp() / player:get_properties().hp_max)
    table.insert(entities, { id = id_of(player), kind = "player", pos = to_zone(player:get_pos()), health = health })
  end
  zone:sense(entities)
end

local since_sense = 0
minetest.register_globalstep(function(dtime)
  since_sense = since_sense + dtime
  if zone and since_sense >= SENSE_INTERVAL then
    since_sense = 0
    spawn_missing()
    sense()
  end
end)

---Opens the zone, once there is ground to stand on.
return function()
  zone = server:zone("village")
  zone:on_intent(obey)
  zone:on("npc.create", function(command)
    local data = command.data
    remove(data.npc)
    wanted[data.npc] = { npc = data.npc, brain = data.template, pos = data.pos }
  end)
  zone:on("npc.remove", function(command)
    remove(command.data.npc)
    zone:despawn(command.data.npc)
  end)
  zone:on("npc.reset", function(command)
    local body = living[command.data.npc]
    if body then
      body.health = body.kind.health
      if command.data.pos then body:put(from_zone(command.data.pos)) end
    end
  end)
  zone:on(
    "event.rejected",
    function(command)
      minetest.log("error", ("[village] the zone rejected %s: %s"):format(command.data.event, command.data.reason))
    end
  )
  for _, resident in ipairs(RESIDENTS) do
    wanted[resident.npc] =
      { npc = resident.npc, brain = resident.brain, pos = to_zone(vector.new(resident.x, GROUND, resident.z)) }
  end
end
