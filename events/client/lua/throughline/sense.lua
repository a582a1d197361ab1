local json = require("throughline.json")

-- Sense is split into another message here, well below the limit of 1 MiB.
local PART_BYTES = 256 * 1024
-- The longest silence, in seconds. Intents come only in the answers to sense.
local HEARTBEAT = 1
-- An NPC is reported whole for this long after its spawn is stored. The spawn clears what was sensed of
-- it, and may reach the zone after the next report.
local SPAWN_LAG = 1

---Any other field of sense may be given too.
---@class throughline.Entity
---@field id string
---@field kind? string
---@field pos number[] With Z up.
---@field vel? number[]
---@field health? number
---@field facts? table<string, any>
---@field [string] any

---A copy of an entity, which is never changed. `fields` has each of its values encoded, as `"name":value`.
---@alias throughline.Sensed {values: table<string, any>, fields: table<string, string>}

---Turns the whole state of a zone into numbered messages of what has changed.
---@class throughline.Sense
---@field full boolean The next message is a full update.
---@field private present table<string, throughline.Sensed>
---@field private sent table<string, throughline.Sensed>
---@field private gone table<string, throughline.Sensed> Those that the last messages removed.
---@field private sights table<string, string>
---@field private spawned table<string, number>
---@field private fresh boolean The game has called `set` since the last messages.
---@field private seq integer
---@field private sent_at number
local Sense = {}
Sense.__index = Sense

---@return throughline.Sense
function Sense.new()
  local self = { present = {}, sent = {}, gone = {}, sights = {}, spawned = {}, seq = 0, sent_at = 0 }
  self.full, self.fresh = true, false
  return setmetatable(self, Sense)
end

local function copy(value)
  if type(value) ~= "table" then return value end
  local result = {}
  for key, item in pairs(value) do
    result[key] = copy(item)
  end
  return result
end

local function lacks_any(now, was)
  if type(was) ~= "table" then return false end
  for key in pairs(was) do
    if type(now) ~= "table" or now[key] == nil then return true end
  end
  return false
end

local function equal(now, was)
  if type(now) ~= "table" or type(was) ~= "table" then return now == was end
  for key, item in pairs(now) do
    if not equal(item, was[key]) then return false end
  end
  return not lacks_any(now, was)
end

---Encoding costs far more than comparing, so this encodes only the fields that differ from those of `was`.
---@param entity throughline.Entity
---@param was? throughline.Sensed
---@return throughline.Sensed? sensed
---@return string? why
local function snapshot(entity, was)
  if was and equal(entity, was.values) then return was end
  local values, fields = {}, {}
  for name, value in pairs(entity) do
    if was and equal(value, was.values[name]) then
      values[name], fields[name] = was.values[name], was.fields[name]
    else
      if type(name) ~= "string" then return nil, "want named keys" end
      local text, why = json.encode({ [name] = value })
      if not text then return nil, name .. ": " .. why end
      values[name], fields[name] = copy(value), text:sub(2, -2)
    end
  end
  return { values = values, fields = fields }
end

---@param entities table<any, throughline.Entity>
---@return true? ok
---@return string? why
function Sense:set(entities)
  local present = {}
  for key, entity in pairs(entities) do
    if type(entity) ~= "table" or type(entity.id) ~= "string" then
      return nil, ("entity %s: want a table with a string id"):format(tostring(key))
    end
    local sensed, why = snapshot(entity, self.present[entity.id])
    if not sensed then return nil, ("entity %q: %s"):format(entity.id, why) end
    present[entity.id] = sensed
  end
  self.present, self.fresh = present, true
  return true
end

---@param npc string
---@param target string
---@param clear boolean
function Sense:sight(npc, target, clear)
  self.sights[npc .. "\n" .. target] = assert(json.encode({ from = npc, to = target, clear = not not clear }))
end

---@param npc string
---@param now number
function Sense:note_spawn(npc, now) self.spawned[npc] = now end

---Makes up for messages that may not have arrived.
function Sense:note_loss()
  self.full = true
  for id, was in pairs(self.gone) do
    self.sent[id] = self.sent[id] or was -- A full update does not remove an NPC's body, so say it again.
  end
end

local function lacks_field(now, was) return lacks_any(now, was) or lacks_any(now.facts, was.facts) end

---@return string? report It is nil if nothing has changed.
local function report(entity, was)
  if entity == was then return nil end
  local changes = { entity.fields.id }
  for name, text in pairs(entity.fields) do
    if name ~= "id" and not (was and was.fields[name] == text) then changes[#changes + 1] = text end
  end
  return (changes[2] or not was) and "{" .. table.concat(changes, ",") .. "}" or nil
end

---@private
---@param now number
---@return table<string, string[]>[] parts Each has the items of one message, by key.
function Sense:gather(now)
  local parts, bytes = { {} }, 0
  local function add(key, text)
    bytes = bytes + #text + 1
    if bytes > PART_BYTES and next(parts[#parts]) then
      parts[#parts + 1], bytes = {}, #text
    end
    local part = parts[#parts]
    part[key] = part[key] or {}
    table.insert(part[key], text)
  end
  self.gone = {}
  for id, was in pairs(self.sent) do
    local entity = self.present[id]
    if not entity then
      self.gone[id] = was
      add("gone", json.encode(id))
    elseif entity ~= was and lacks_field(entity.values, was.values) then
      self.full = true -- Only a full update puts a field back to its default.
    end
  end
  for id, entity in pairs(self.present) do
    local text = report(entity, not self.full and not self.spawned[id] and self.sent[id])
    if text then add("entities", text) end
  end
  for _, text in pairs(self.sights) do
    add("sight", text)
  end
  for id, at in pairs(self.spawned) do
    if math.abs(now - at) > SPAWN_LAG then self.spawned[id] = nil end
  end
  return parts
end

---Returns the messages that are due, to be sent in order.
---@param now number
---@return string[]
function Sense:write(now)
  if not self.fresh and math.abs(now - self.sent_at) < HEARTBEAT then return {} end
  local parts, messages = self:gather(now), {}
  for i, part in ipairs(parts) do
    self.seq = self.seq + 1
    local fields = { ('"seq":%d'):format(self.seq) }
    if self.full then fields[2] = i < #parts and '"full":true,"more":true' or '"full":true' end
    for key, items in pairs(part) do
      fields[#fields + 1] = ('"%s":['):format(key) .. table.concat(items, ",") .. "]"
    end
    messages[i] = "{" .. table.concat(fields, ",") .. "}"
  end
  self.sent, self.sights, self.sent_at, self.full, self.fresh = {}, {}, now, false, false
  for id, entity in pairs(self.present) do
    self.sent[id] = entity
  end
  return messages
end

return Sense
