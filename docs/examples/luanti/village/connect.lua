-- Makes Throughline clients that use Luanti's HTTP API.

local http, throughline = ...

local url = minetest.settings:get("village.url") or "http://127.0.0.1:8080"

---@param request {method: string, url: string, headers: table<string, string>, body: string?, timeout: number}
---@param done fun(status: integer, body: string)
local function fetch(request, done)
  local headers = {}
  for name, value in pairs(request.headers) do
    table.insert(headers, name .. ": " .. value)
  end
  http.fetch({
    url = request.url,
    method = request.method,
    data = request.body,
    extra_headers = headers,
    timeout = math.ceil(request.timeout),
  }, function(result) done(result.succeeded and result.code or 0, result.data) end)
end

-- The system's clock gives only whole seconds, and the engine's has no fixed start.
local started = os.time() - minetest.get_us_time() / 1e6

---@param options table Options of `throughline.new`, to which those of the connection are added.
---@return table client
return function(options)
  local on_error = options.on_error
  options.url = url
  options.token = minetest.settings:get("village.token")
  options.dedupe_window = tonumber(minetest.settings:get("village.dedupe_window"))
  options.http = fetch
  options.entropy = SecureRandom():next_bytes(16)
  options.clock = function() return started + minetest.get_us_time() / 1e6 end
  options.on_error = function(err)
    minetest.log("warning", "[village] " .. tostring(err))
    if on_error then on_error(err) end
  end
  return throughline.new(options)
end
