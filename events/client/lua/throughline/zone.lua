local Channel = require("throughline.channel")
local Reader = require("throughline.reader")
local Sense = require("throughline.sense")

---Any other field of the intent is there too.
---@class throughline.Intent
---@field npc string
---@field action string The intent's `do`, which is a keyword in Lua.
---@field target? string
---@field to? number[]
---@field speed? number
---@field distance? number
---@field move? integer
---@field once? boolean
---@field [string] any

---What a zone needs of its client.
---@class throughline.ZoneParts
---@field context throughline.Context
---@field outbox throughline.Outbox
---@field queue fun(name: string, data?: table, on_stored?: fun()): string?, string?
---@field dispatch fun(command: throughline.Command, handler?: throughline.Handler)

---Connects a game loop to one zone of NPCs.
---@class throughline.Zone
---@field closed boolean
---@field private owner string
---@field private path string
---@field private parts throughline.ZoneParts
---@field private reader throughline.Reader
---@field private channel throughline.Channel
---@field private writer throughline.Sense
---@field private unsent string[] The rest of an update in parts.
---@field private was_reset boolean Sense waits for this, or its answer would hold the last game's intents.
---@field private cursor? string
---@field private rejected? string The last reason that was reported.
---@field private heads table<string, true> The NPCs whose heads have a standing intent.
---@field private handlers table<string, throughline.Handler>
---@field private intent_handler? fun(intent: throughline.Intent)
local Zone = {}
Zone.__index = Zone

---@param id string
---@param parts throughline.ZoneParts
---@return throughline.Zone
function Zone.new(id, parts)
  local self = setmetatable({
    owner = "zone." .. id,
    -- A bare id holds no dot, so it cannot be taken for a relative path.
    path = "zones/" .. Channel.escape(id) .. "/sense",
    parts = parts,
    channel = Channel.new(parts.context, "send sense to zone " .. id),
    writer = Sense.new(),
    unsent = {},
    heads = {},
    handlers = {},
    was_reset = false,
    closed = false,
  }, Zone)
  self:open()
  return self
end

---@private
function Zone:open()
  self.reader = Reader.new(self.parts.context, { owner = self.owner, position = "latest" }, function(command)
    if command.name == "zone.resync" then
      self.writer.full = true
    else
      self.parts.dispatch(command, self.handlers[command.name] or self.handlers["*"])
    end
  end)
  assert(self.parts.queue("reset", nil, function() self.was_reset = true end))
end

---Sets the handler of the zone's commands of one name, or with "*" of all others. One that has none goes
---to the client's handlers.
---@param name string
---@param handler? throughline.Handler
function Zone:on(name, handler) self.handlers[name] = handler end

---@param handler? fun(intent: throughline.Intent)
function Zone:on_intent(handler) self.intent_handler = handler end

---Queues an event for the zone, such as `attacked`.
---@param name string
---@param data? table
---@return string? id
---@return string? why
function Zone:send(name, data)
  if self.closed then return nil, self.owner .. " is closed" end
  local npc = name == "npc.spawn" and type(data) == "table" and data.npc
  return self.parts.queue(name, data, npc and function() self.writer:note_spawn(npc, self.parts.context.now) end or nil)
end

---@param npc {npc: string, brain: string, pos: number[], [string]: any}
---@return string? id
---@return string? why
function Zone:spawn(npc) return self:send("npc.spawn", npc) end

---@param npc string
---@return string? id
---@return string? why
function Zone:despawn(npc) return self:send("npc.despawn", { npc = npc }) end

---Says that a body has reached the goal of a move.
---@param intent throughline.Intent
---@return string? id
---@return string? why
function Zone:arrived(intent) return self:send("arrived", { npc = intent.npc, move = intent.move }) end

---Says that a body has no way to the goal of a move, or to the target of an attack.
---@param intent throughline.Intent
---@return string? id
---@return string? why
function Zone:move_failed(intent) return self:send("move.failed", { npc = intent.npc, move = intent.move }) end

---Answers the intent `check_sight`, with the next sense.
---@param npc string
---@param target string
---@param clear boolean
function Zone:sight(npc, target, clear) self.writer:sight(npc, target, clear) end

---Takes a copy of everything that is in the zone. An entity that is left out is gone.
---@param entities table<any, throughline.Entity> A list, or a table by any key.
---@return true? ok
---@return string? why
function Zone:sense(entities) return self.writer:set(entities) end

---Stops sense, intents and commands. Events that are queued still go out.
function Zone:close()
  self.closed = true
  self.reader:close()
end

---@private
---@param intent table
function Zone:hand_over(intent)
  if self.closed or not self.intent_handler then return end
  intent.action = intent["do"]
  if intent.action == "look" or intent.action == "aim" or intent.part == "head" then
    self.heads[intent.npc] = (intent.action ~= "look" or intent.target or intent.to) and true or nil
  end
  local ok, why = pcall(self.intent_handler, intent)
  if ok then return end
  local message = ("carry out %s for %s: %s"):format(intent.action, intent.npc, tostring(why))
  self.parts.context.report({ kind = "callback", message = message, owner = self.owner })
end

---@private
---@param answer {intents?: table[], cursor: string, gap?: boolean, resync?: boolean, rejected?: string}
function Zone:receive(answer)
  self.cursor = answer.cursor
  if answer.resync or answer.rejected then self.writer:note_loss() end
  if answer.rejected and answer.rejected ~= self.rejected then
    self.rejected = answer.rejected
    local message = ("%s refused sense: %s"):format(self.owner, answer.rejected)
    self.parts.context.report({ kind = "sense", message = message, owner = self.owner })
  end
  if answer.gap then -- The zone repeats its standing intents, but none that frees a head.
    for npc in pairs(self.heads) do
      self:hand_over({ npc = npc, ["do"] = "look" })
    end
  end
  for _, intent in ipairs(answer.intents or {}) do
    self:hand_over(intent)
  end
end

---@private
function Zone:exchange()
  local answer, failure = self.channel:poll("cursor")
  if answer then
    self:receive(answer)
  elseif failure then
    self.unsent = {}
    self.writer:note_loss()
    self.channel:report(failure)
  end
  if self.closed or not self.channel:is_ready() then return end
  if not self.unsent[1] then self.unsent = self.writer:write(self.parts.context.now) end
  if self.unsent[1] then
    local query = self.cursor and "?after=" .. Channel.escape(self.cursor) or ""
    self.channel:start(self.path .. query, table.remove(self.unsent, 1))
  end
end

---The client calls this from its own `update`.
function Zone:update()
  if not self.closed then
    self.reader:update()
    self.reader:resume("latest") -- A zone's old commands are of no use, so a lost position is no choice to make.
    if self.was_reset then self:exchange() end
  end
  local outbox = self.parts.outbox
  outbox:update((self.closed or self.reader:is_placed()) and outbox.last or 0)
end

return Zone
