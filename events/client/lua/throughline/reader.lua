local Backoff = require("throughline.backoff")
local Channel = require("throughline.channel")

---@class throughline.Command
---@field id string
---@field owner string
---@field name string
---@field tree string
---@field at string
---@field key? string
---@field request? boolean
---@field data table
---@field position string

---Reads commands after a position, and hands them over in order.
---@class throughline.Reader
---@field position string Covers every command that was handled, and the one that is being handled.
---@field lost? boolean The stream no longer has the position, and reading waits for `resume`.
---@field private owner? string
---@field private filter string
---@field private handle fun(command: throughline.Command)
---@field private context throughline.Context
---@field private channel throughline.Channel
---@field private backoff throughline.Backoff Paces the calls of a handler that fails.
---@field private page? {commands: throughline.Command[], position: string}
---@field private handled integer How many of the page's commands are done.
---@field private closed? boolean
local Reader = {}
Reader.__index = Reader

---@param context throughline.Context
---@param from {position: string, owner?: string, owners?: string[], consumer?: string}
---@param handle fun(command: throughline.Command)
---@return throughline.Reader
function Reader.new(context, from, handle)
  local filter = { from.consumer and "&consumer=" .. from.consumer }
  for _, owner in ipairs(from.owners or { from.owner }) do
    filter[#filter + 1] = "&owner=" .. Channel.escape(owner)
  end
  return setmetatable({
    context = context,
    channel = Channel.new(context, "read commands"),
    backoff = Backoff.new(),
    position = from.position,
    owner = from.owner,
    filter = table.concat(filter),
    handle = handle,
    handled = 0,
  }, Reader)
end

---Until "latest" has become a real position, a command that an event caused could fall before it.
---@return boolean
function Reader:is_placed() return self.position ~= "latest" end

---@param position string
function Reader:resume(position)
  if self.lost then
    self.position, self.lost = position, nil
  end
end

function Reader:close() self.closed = true end

---@private
function Reader:deliver()
  local page = assert(self.page)
  for i = self.handled + 1, #page.commands do
    if self.closed then return end
    local command, before = page.commands[i], self.position
    command.data, self.position = command.data or {}, command.position
    local ok, why = pcall(self.handle, command)
    if not ok then
      self.position = before
      self.backoff:pause(self.context.now)
      local message = ("handle %s for %s: %s"):format(command.name, command.owner, tostring(why))
      return self.context.report({ kind = "callback", message = message, command = command })
    end
    self.handled = i
    self.backoff:reset()
  end
  self.position, self.page = page.position, nil
end

function Reader:update()
  local answer, failure = self.channel:poll("commands")
  if answer then
    self.page, self.handled = answer, 0
  elseif failure and failure.status == 410 then
    self.lost, failure.kind, failure.owner = true, "position", self.owner
    self.context.report(failure)
  elseif failure then
    self.channel:report(failure)
  end
  if self.page and self.backoff:is_over(self.context.now) then self:deliver() end
  if self.page or self.lost or self.closed or not self.channel:is_ready() then return end
  local wait = self:is_placed() and self.context.wait or 0
  local path = ("commands?after=%s&limit=1000&wait=%ds%s"):format(Channel.escape(self.position), wait, self.filter)
  self.channel:start(path, nil, wait)
end

return Reader
