local Channel = require("throughline.channel")
local Outbox = require("throughline.outbox")
local Queries = require("throughline.queries")
local Reader = require("throughline.reader")
local Zone = require("throughline.zone")
local config = require("throughline.config")
local event = require("throughline.event")
local json = require("throughline.json")

local STATE_VERSION = 1

---Applies a command. For a request it returns `ok` and any data, or nothing if it will call `reply`.
---@alias throughline.Handler fun(command: throughline.Command): boolean?, table?

---A game's connection to the orchestrator. No method waits, and callbacks run only within `update`.
---@class throughline.Client
---@field private config throughline.Config
---@field private clock fun(): number
---@field private context throughline.Context
---@field private prefix string Begins the ids of this run of the game.
---@field private counter integer
---@field private outbox throughline.Outbox
---@field private saved_to integer The last entry of the outbox that is in a stored state.
---@field private queries throughline.Queries
---@field private reader? throughline.Reader Reads the commands of a game that is not sharded.
---@field private followed table<string, throughline.Reader>
---@field private zones table<string, {zone: throughline.Zone, outbox: throughline.Outbox}> By owner.
---@field private handlers table<string, throughline.Handler>
---@field private errors throughline.Error[] Those that `on_error` has yet to see.
---@field private taken string The revision of the last state that the game took.
---@field private updating? boolean
local Client = {}
Client.__index = Client

---Makes a client. It raises an error for a bad option or a damaged state.
---@param options throughline.Config
---@return throughline.Client
function Client.new(options)
  local self = setmetatable({ counter = 0, followed = {}, zones = {}, handlers = {}, errors = {} }, Client)
  local why = config.check(options) or self:start(options)
  if why then error("throughline.new: " .. why, 2) end
  return self
end

---@private
---@param options throughline.Config
---@return string? why
function Client:start(options)
  self.config, self.clock = options, options.clock or os.time
  self.context = {
    url = (options.url:gsub("/+$", "")),
    token = options.token ~= "" and options.token or nil,
    http = options.http,
    now = self.clock(),
    wait = options.wait or 25,
    dedupe_window = options.dedupe_window or 600,
    report = function(err) table.insert(self.errors, setmetatable(err, Channel.Error)) end,
  }
  self.prefix = config.id_prefix(options, self.context.now)
  self.outbox, self.queries = Outbox.new(self.context), Queries.new(self.context)

  local state = { version = STATE_VERSION, outbox = {} }
  if options.state and options.state ~= "" then state = json.decode(options.state) end
  if type(state) ~= "table" or state.version ~= STATE_VERSION or type(state.outbox) ~= "table" then
    return "state is damaged, or is not from this version's state()"
  end
  for i, entry in ipairs(state.outbox) do
    local text = type(entry) == "table" and type(entry.at) == "number" and entry.event
    if type(text) ~= "string" or not json.decode(text) then return ("state is damaged at event %d"):format(i) end
    self.outbox:add({ event = text, at = entry.at, tried = true })
  end
  self.saved_to = state.position == "latest" and 0 or self.outbox.last -- See `state`.
  if not options.sharded then
    local position = state.position or options.from or "oldest"
    local from = { position = position, owners = options.owners, consumer = options.consumer }
    self.reader = Reader.new(self.context, from, function(command)
      local open = self.zones[command.owner]
      if not open or open.zone.closed then self:dispatch(command) end -- An open zone reads its own.
    end)
  end
  self.taken = self:revision()
end

---@private
---@param outbox throughline.Outbox
---@param e {id?: string, owner?: string, name: string, data?: table, on_stored?: fun(), past_limit?: boolean}
---@return string? id
---@return string? why
function Client:queue(outbox, e)
  self.counter = self.counter + 1
  local id = e.id or ("%s-%d"):format(self.prefix, self.counter)
  local text, why = event.encode(id, e.owner, e.name, e.data)
  why = why or not e.past_limit and outbox:check_room() or nil
  if why or not text then return nil, why end
  outbox:add({ event = text, at = math.floor(self.clock()), on_stored = e.on_stored })
  return id
end

---Queues an event for an owner.
---@param owner string
---@param name string
---@param data? table
---@param id? string One of your own, unique in the world.
---@return string? id It is nil if the event is malformed or the outbox is full.
---@return string? why
function Client:send(owner, name, data, id)
  if owner == nil then return nil, event.check_owner(owner) end -- A slip must not become a broadcast.
  return self:queue(self.outbox, { id = id, owner = owner, name = name, data = data })
end

---Queues an event for every node that awaits it.
---@param name string
---@param data? table
---@param id? string
---@return string? id
---@return string? why
function Client:broadcast(name, data, id) return self:queue(self.outbox, { id = id, name = name, data = data }) end

---Answers a request. A full outbox does not refuse it, since the game has done what was asked.
---@param request {id: string, owner: string}
---@param ok boolean
---@param data? table
---@return string? id
---@return string? why
function Client:reply(request, ok, data)
  local body = { to = request.id, ok = not not ok, data = data }
  local reply = { id = "reply:" .. request.id, owner = request.owner or "", name = "reply", data = body }
  reply.past_limit = true
  local _, why = event.encode_data(data)
  if why then return nil, why end
  return self:queue(self.outbox, reply)
end

---Sets the handler of commands of one name, or with "*" of all others. A command that has none is skipped.
---@param name string
---@param handler? throughline.Handler
function Client:on(name, handler) self.handlers[name] = handler end

---@private
---@param command throughline.Command
---@param handler? throughline.Handler
function Client:dispatch(command, handler)
  handler = handler or self.handlers[command.name] or self.handlers["*"]
  if not handler then return end
  local last = self.outbox.last
  local done, ok, data = pcall(handler, command)
  if not done then -- The next call sends its events again under other ids, and they would count twice.
    self.outbox:take_back(last)
    self.saved_to = math.min(self.saved_to, last)
    error(ok, 0)
  end
  if not command.request or ok == nil then return end
  local _, why = self:reply(command, ok, data)
  if why then -- The handler has had its effect, so it must not be called again.
    self:reply(command, ok)
    local message = ("answer %s without its %s"):format(command.name, why)
    self.context.report({ kind = "dropped", message = message, command = command })
  end
end

---Asks a query. The callback gets the answer, or nil and an error.
---@param owner string
---@param what string
---@param args? table
---@param callback throughline.Answered
---@return true? ok
---@return string? why
function Client:query(owner, what, args, callback)
  if type(callback) ~= "function" then error("query: want owner, what, args or nil, and a callback", 2) end
  return self.queries:add(owner, what, args, callback, self.clock())
end

---Opens a zone by its bare id, as a game that has just started. That sends `reset`, so spawn the NPCs next.
---@param id string
---@return throughline.Zone
function Client:zone(id)
  local owner = "zone." .. id
  local open = self.zones[owner]
  local why = event.check_owner(owner) or open and not open.zone.closed and owner .. " is open already"
  if why then error(why, 2) end
  local outbox = open and open.outbox or Outbox.new(self.context)
  local zone = Zone.new(id, {
    context = self.context,
    outbox = outbox,
    queue = function(name, data, on_stored)
      local e = { owner = owner, name = name, data = data, on_stored = on_stored, past_limit = name == "reset" }
      return self:queue(outbox, e)
    end,
    dispatch = function(command, handler) self:dispatch(command, handler) end,
  })
  self.zones[owner] = { zone = zone, outbox = outbox }
  return zone
end

---Starts to read one owner's commands, in a sharded game.
---@param owner string
---@param position? string What `position` or `unfollow` last gave. The default is the option `from`.
function Client:follow(owner, position)
  local why = event.check_owner(owner)
    or self.reader and "follow needs the option sharded"
    or self.followed[owner] and owner .. " is followed already"
  if why then error(why, 2) end
  local from = { owner = owner, position = position ~= "" and position or self.config.from or "oldest" }
  self.followed[owner] = Reader.new(self.context, from, function(command) self:dispatch(command) end)
end

---@param owner string
---@return string? position What to store with a followed owner's effects.
function Client:position(owner) return self.followed[owner] and self.followed[owner].position end

---Stops reading an owner's commands at once.
---@param owner string
---@return string? position
function Client:unfollow(owner)
  local reader = self.followed[owner]
  if not reader then return nil end
  reader:close()
  self.followed[owner] = nil
  return reader.position
end

---Goes on from the oldest command, after an error of the kind "position".
---@param owner? string The error's owner.
function Client:resume(owner)
  local reader = self.reader
  if owner then reader = self.followed[owner] end
  if reader then reader:resume("oldest") end
end

---@return integer count The events and replies, zones' included, that the stream has yet to acknowledge.
function Client:pending()
  local count = self.outbox:count()
  for _, open in pairs(self.zones) do
    count = count + open.outbox:count()
  end
  return count
end

---@private
---@return string revision It changes whenever the state does.
function Client:revision()
  return ("%d %d %s"):format(self.outbox.first, self.outbox.last, self.reader and self.reader.position or "")
end

---Returns the outbox and the position, to store in the same write as the game's own save.
---@return string
function Client:state()
  self.taken = self:revision()
  -- A game that went back to a state at "latest" would miss what its events caused, so such a state frees none.
  local releases = (not self.reader or self.reader:is_placed()) and self.outbox.last or 0
  return (
    assert(json.encode({
      version = STATE_VERSION,
      mark = ("%s:%d"):format(self.prefix, releases),
      outbox = self.outbox:snapshot(),
      position = self.reader and self.reader.position,
    }))
  )
end

---Says that a state is stored. With the option `hold`, that lets the events in it go out.
---@param state string
function Client:saved(state)
  local prefix, last = tostring(state):match('^{"mark":"(%x+):(%d+)"')
  if not prefix then error("saved: want the string that state() gave", 2) end
  if prefix == self.prefix then
    self.saved_to = math.max(self.saved_to, math.min(tonumber(last) --[[@as integer]], self.outbox.last))
  end
end

-- Callbacks may add to a table while it is walked, which `pairs` does not allow.
local function values(map)
  local list = {}
  for _, value in pairs(map) do
    list[#list + 1] = value
  end
  return list
end

---@private
function Client:step()
  self.context.now = self.clock()
  if self.reader then self.reader:update() end
  for _, reader in ipairs(values(self.followed)) do
    reader:update()
  end
  self.queries:update()
  for _, open in ipairs(values(self.zones)) do
    open.zone:update()
  end
  for owner, open in pairs(self.zones) do
    if open.zone.closed and open.outbox:count() == 0 then self.zones[owner] = nil end
  end
  local placed = not self.reader or self.reader:is_placed()
  for _, reader in pairs(self.followed) do
    placed = placed and reader:is_placed()
  end
  self.outbox:update(not placed and 0 or self.config.hold and self.saved_to or self.outbox.last)
  while self.errors[1] do
    self.config.on_error(table.remove(self.errors, 1))
  end
end

---Takes in answers, runs callbacks and starts requests. Call it each tick. An error that `on_error` raises
---passes through it, and the client can go on.
---@return boolean changed Whether `state` would differ from the last that was taken.
function Client:update()
  if self.updating then error("update was called from one of its own callbacks", 2) end
  self.updating = true
  local ok, why = pcall(self.step, self)
  self.updating = false
  if not ok then error(why, 0) end
  return self:revision() ~= self.taken
end

return Client
