local event = require("throughline.event")

---@class throughline.Config
---@field url string Where the API is, such as "http://127.0.0.1:8080".
---@field http throughline.Http
---@field on_error fun(err: throughline.Error)
---@field token? string The game token.
---@field state? string What `state` last gave. It is nil or empty at the first start.
---@field from? "oldest"|"latest" Where to read from with no stored position. The default is "oldest".
---@field owners? string[] Only the commands of these 1 to 1,000 owners are read.
---@field consumer? string A name under which unread commands are kept from trimming.
---@field hold? boolean Events and replies wait until `saved` is given a state that holds them.
---@field sharded? boolean Only the commands of followed owners and open zones are read.
---@field clock? fun(): number Gives Unix time in seconds. The default is `os.time`.
---@field entropy? string Random bytes, which make sure that no two starts give the same ids.
---@field wait? integer The seconds that a request for commands may wait, up to 60. The default is 25.
---@field dedupe_window? number The orchestrator's, in seconds. The default is 600.

local config = {}

local TYPES = {
  url = "string",
  http = "function",
  on_error = "function",
  token = "string",
  state = "string",
  from = "string",
  owners = "table",
  consumer = "string",
  hold = "boolean",
  sharded = "boolean",
  clock = "function",
  entropy = "string",
  wait = "number",
  dedupe_window = "number",
}

---@param options throughline.Config
---@return string? why It is nil for good options.
function config.check(options)
  if type(options) ~= "table" then return "want a table of options" end
  for name, value in pairs(options) do
    if not TYPES[name] then return ("there is no option %s"):format(tostring(name)) end
    if type(value) ~= TYPES[name] then return ("%s is a %s: want a %s"):format(name, type(value), TYPES[name]) end
  end
  for _, name in ipairs({ "url", "http", "on_error" }) do
    if not options[name] then return name .. " is required" end
  end
  local from, owners, consumer, wait = options.from, options.owners, options.consumer, options.wait
  if not options.url:find("^https?://[^/]") then return "url must begin with http:// or https://" end
  if not options.clock and not (os and os.time) then return "clock is required where there is no os.time" end
  if options.token and options.token:find("[^ -~\128-\255]") then return "token holds a control character" end
  if from and from ~= "oldest" and from ~= "latest" then return 'from must be "oldest" or "latest"' end
  if wait and (wait % 1 ~= 0 or wait < 0 or wait > 60) then return "wait must be a whole number from 0 to 60" end
  if options.sharded and (consumer or owners) then return "sharded cannot go with consumer or owners" end
  if owners and (#owners == 0 or #owners > 1000) then return "owners must list 1 to 1000 owners" end
  for _, owner in ipairs(owners or {}) do
    local why = event.check_owner(owner)
    if why then return why end
  end
  if consumer and (#consumer > 64 or not consumer:find("^[A-Za-z0-9_-]+$")) then
    return "consumer must be up to 64 letters, digits, - and _"
  end
  return nil
end

---Makes the start of this run's ids. Lua has no source of random bytes, and 5.1 gives the same `math.random`
---at every start, so the time and some addresses in memory are hashed with what the game supplies.
---@param options throughline.Config
---@param now number
---@return string
function config.id_prefix(options, now)
  local seed = table.concat({ options.entropy or "", now, math.random(), tostring({}), tostring(pairs) }, " ")
  local parts = {}
  for i, prime in ipairs({ 2147483647, 2147483629, 2147483587 }) do
    local hash = 0
    for at = 1, #seed do
      hash = (hash * 1000003 + seed:byte(at)) % prime
    end
    parts[i] = ("%08x"):format(hash)
  end
  return table.concat(parts)
end

return config
