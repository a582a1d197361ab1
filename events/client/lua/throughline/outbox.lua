local Channel = require("throughline.channel")
local json = require("throughline.json")

local MAX_EVENTS, MAX_BYTES = 65536, 32 * 1024 * 1024
local BATCH_EVENTS, BATCH_BYTES = 1000, 4 * 1024 * 1024 - #'{"events":[]}'

---@class throughline.OutboxEntry
---@field event string As JSON, so that it is sent again byte for byte.
---@field at number When the game sent it.
---@field tried? boolean The stream may have it already.
---@field warned? boolean
---@field on_stored? fun()

---Events that the stream has yet to acknowledge. They leave in order, one batch at a time.
---@class throughline.Outbox
---@field first integer The number of the oldest entry. Only those that were taken back are reused.
---@field last integer The number of the newest.
---@field private entries table<integer, throughline.OutboxEntry>
---@field private bytes integer
---@field private context throughline.Context
---@field private channel throughline.Channel
---@field private batch_last? integer Ends the batch that is being sent or retried.
---@field private batch_limit integer
local Outbox = {}
Outbox.__index = Outbox

---@param context throughline.Context
---@return throughline.Outbox
function Outbox.new(context)
  return setmetatable({
    context = context,
    channel = Channel.new(context, "send events"),
    entries = {},
    first = 1,
    last = 0,
    bytes = 0,
    batch_limit = BATCH_EVENTS,
  }, Outbox)
end

---@return integer
function Outbox:count() return self.last - self.first + 1 end

---@return string? why It is nil while there is room.
function Outbox:check_room()
  if self:count() < MAX_EVENTS and self.bytes < MAX_BYTES then return nil end
  return ("the outbox is full, with %d events of %d bytes"):format(self:count(), self.bytes)
end

---@param entry throughline.OutboxEntry
function Outbox:add(entry)
  self.last, self.bytes = self.last + 1, self.bytes + #entry.event
  self.entries[self.last] = entry
end

---Takes back the entries after a number, none of which may have left.
---@param last integer
function Outbox:take_back(last)
  for n = last + 1, self.last do
    self.bytes, self.entries[n] = self.bytes - #self.entries[n].event, nil
  end
  self.last = last
end

---@return {at: number, event: string}[]
function Outbox:snapshot()
  local list = json.array()
  for n = self.first, self.last do
    list[#list + 1] = { at = self.entries[n].at, event = self.entries[n].event }
  end
  return list
end

---Takes an entry out. Those before it move up, so that later ones keep their numbers.
---@private
---@param number integer
---@return throughline.OutboxEntry
function Outbox:remove(number)
  local entry = self.entries[number]
  for n = number, self.first, -1 do
    self.entries[n] = self.entries[n - 1]
  end
  self.first, self.bytes = self.first + 1, self.bytes - #entry.event
  return entry
end

---@private
---@param failure throughline.Error
function Outbox:handle_failure(failure)
  local size = self.batch_last - self.first + 1
  local index = failure.status == 400 and failure.index or failure.status == 413 and size == 1 and 0
  if type(index) == "number" and index >= 0 and index < size then
    failure.kind, failure.event = "dropped", json.decode(self:remove(self.first + index).event)
    self.context.report(failure)
  elseif failure.status == 413 then -- A proxy on the way has a lower limit than the API.
    self.batch_limit = math.ceil(size / 2)
  else
    return self.channel:report(failure)
  end
  self.batch_last = nil
  self.channel:clear()
end

---@private
---@param released integer
function Outbox:send(released)
  local context, texts, bytes, stale = self.context, {}, 0, {}
  for n = self.first, self.batch_last or math.min(released, self.first + self.batch_limit - 1) do
    local entry = self.entries[n]
    bytes = bytes + #entry.event + 1
    if bytes > BATCH_BYTES then break end
    if entry.tried and not entry.warned and context.now - entry.at > context.dedupe_window then
      entry.warned, stale[#stale + 1] = true, entry
    end
    entry.tried, texts[#texts + 1] = true, entry.event
  end
  if stale[1] then
    local message = "%d events are sent again up to %.0f s late, past the dedupe window, and may count twice"
    message = message:format(#stale, context.now - stale[1].at)
    context.report({ kind = "stale", message = message, event = json.decode(stale[1].event) })
  end
  self.batch_last = self.first + #texts - 1
  self.channel:start("events", '{"events":[' .. table.concat(texts, ",") .. "]}")
end

---@param released integer The number of the last entry that may leave.
function Outbox:update(released)
  local answer, failure = self.channel:poll("results")
  if answer then
    for n = self.first, self.batch_last do
      local entry = self:remove(n)
      if entry.on_stored then entry.on_stored() end
    end
    self.batch_last = nil
  elseif failure then
    self:handle_failure(failure)
  end
  if self.first <= released and self.channel:is_ready() then self:send(released) end
end

return Outbox
