-- An HTTP function for hosts that have LuaSocket and nothing asynchronous of their own. It has no TLS, and
-- looking up a host's name is the one thing that blocks.

local socket = require("socket")
local url = require("socket.url")

local luasocket = {}

---@type table<table, {unsent: string, received: string[], deadline: number, done: throughline.Done}>
local open = {}

---Starts a request, which `step` carries on.
---@param request throughline.Request
---@param done throughline.Done
function luasocket.http(request, done)
  local target = url.parse(request.url)
  if target.scheme ~= "http" then return done(nil, "throughline.luasocket speaks only http://") end
  local body = request.body or ""
  -- HTTP/1.0 has no chunks, and its answer ends with the connection.
  local lines = {
    ("%s %s HTTP/1.0"):format(request.method, request.url:match("^http://[^/]*(.*)")),
    "Host: " .. target.authority,
    "Content-Length: " .. #body,
  }
  for name, value in pairs(request.headers) do
    lines[#lines + 1] = name .. ": " .. value
  end
  local connection = assert(socket.tcp())
  connection:settimeout(0)
  local ok, why = connection:connect(target.host, target.port or 80)
  if not ok and why ~= "timeout" then
    connection:close()
    return done(nil, why)
  end
  local unsent = table.concat(lines, "\r\n") .. "\r\n\r\n" .. body
  open[connection] = { unsent = unsent, received = {}, deadline = socket.gettime() + request.timeout, done = done }
end

local function finish(connection, why)
  local exchange = open[connection]
  open[connection] = nil
  connection:close()
  local status, head, body = table.concat(exchange.received):match("^HTTP/1%.%d (%d+)(.-)\r\n\r\n(.*)")
  if not status then return exchange.done(nil, why) end
  local headers = {}
  for name, value in head:gmatch("\n([^:]+): *([^\r]*)") do
    headers[name] = value
  end
  exchange.done(tonumber(status) --[[@as integer]], body, headers)
end

local function write(connection)
  local exchange = open[connection]
  local last, why, partly = connection:send(exchange.unsent)
  exchange.unsent = exchange.unsent:sub((last or partly) + 1)
  if why and why ~= "timeout" then finish(connection, why) end
end

local function read(connection)
  local all, why, part = connection:receive("*a")
  table.insert(open[connection].received, all or part)
  if why ~= "timeout" then finish(connection, why) end
end

---Moves every request on, and waits up to `seconds` for one that is ready. Call it each tick.
---@param seconds? number The default is 0.
function luasocket.step(seconds)
  local reading, writing, now = {}, {}, socket.gettime()
  for connection, exchange in pairs(open) do
    table.insert(exchange.unsent == "" and reading or writing, connection)
  end
  local readable, writable = socket.select(reading, writing, seconds or 0)
  for _, connection in ipairs(writable) do
    write(connection)
  end
  for _, connection in ipairs(readable) do
    read(connection)
  end
  for connection, exchange in pairs(open) do
    if now > exchange.deadline then finish(connection, "timeout") end
  end
end

return luasocket
