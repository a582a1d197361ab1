local Channel = require("throughline.channel")
local event = require("throughline.event")

-- Hosts run only a few requests at once, and queries must leave room for events and commands.
local MAX_ACTIVE, MAX_WAITING = 4, 10000
-- A query is retried through an outage until it is this many seconds old.
local PATIENCE = 30

---@alias throughline.Answered fun(answer?: table, err?: throughline.Error)

---@class throughline.Query
---@field path string
---@field channel throughline.Channel
---@field asked number
---@field callback throughline.Answered

---The queries that have no answer yet.
---@class throughline.Queries
---@field private context throughline.Context
---@field private list throughline.Query[] The first MAX_ACTIVE are being asked.
local Queries = {}
Queries.__index = Queries

---@param context throughline.Context
---@return throughline.Queries
function Queries.new(context) return setmetatable({ context = context, list = {} }, Queries) end

---@param owner string
---@param what string
---@param args? table
---@param callback throughline.Answered
---@param now number
---@return true? ok
---@return string? why
function Queries:add(owner, what, args, callback, now)
  local text, why = event.encode_data(args)
  why = event.check_owner(owner) or event.check_name(what) or why
  if why or not text then return nil, why end
  if #self.list >= MAX_WAITING then return nil, MAX_WAITING .. " queries are waiting" end
  local path = "owners/" .. Channel.escape(owner) .. "/" .. Channel.escape(what)
  self.list[#self.list + 1] = {
    path = args and path .. "?args=" .. Channel.escape(text) or path,
    channel = Channel.new(self.context, ("query %s of %s"):format(what, owner)),
    asked = now,
    callback = callback,
  }
  return true
end

function Queries:update()
  local i = 1
  while i <= MAX_ACTIVE and self.list[i] do
    local query = self.list[i]
    local answer, failure = query.channel:poll()
    local final = failure
      and (failure.kind == "refused" or failure.code == "failed" or self.context.now - query.asked >= PATIENCE)
    if answer or final then
      table.remove(self.list, i)
      local ok, why = pcall(query.callback, answer, failure)
      if not ok then self.context.report({ kind = "callback", message = "take an answer: " .. tostring(why) }) end
    else
      if query.channel:is_ready() then query.channel:start(query.path) end
      i = i + 1
    end
  end
end

return Queries
