-- Loads the bundle that the first argument names as a strict sandbox would, and runs tests against a host
-- whose clock and answers they set.

local sandbox = {}

local env = {}
local allowed = "assert error getmetatable ipairs math next pairs pcall rawequal rawget setmetatable string table "
for name in (allowed .. "tonumber tostring type"):gmatch("%S+") do
  env[name] = _G[name]
end
setmetatable(env, { __newindex = function(_, name) error("the client set the global " .. name) end })

local chunk = assert(loadfile(arg[1], "t", env))
local setfenv = rawget(_G, "setfenv")
if setfenv then setfenv(chunk, env) end
local throughline = chunk()
sandbox.throughline = throughline

function sandbox.same(got, want)
  if type(want) == "table" then
    got, want = assert(throughline.encode(got)), assert(throughline.encode(want))
  end
  if got ~= want then error(("got %s, want %s"):format(tostring(got), tostring(want)), 2) end
end

---Checks that a call gave nil or false, and a reason that holds some words.
function sandbox.refused(words, result, why)
  if result or not tostring(why):find(words, 1, true) then
    error(("got %s and %s, want a refusal with %q"):format(tostring(result), tostring(why), words), 2)
  end
end

---Returns a client and its host.
function sandbox.start(options)
  local host = { now = 1000000, requests = {}, errors = {} }
  options = options or {}
  options.url = "http://game/"
  function options.clock() return host.now end
  function options.on_error(err) table.insert(host.errors, err) end
  function options.http(request, done)
    request.done = done
    table.insert(host.requests, request)
  end
  local game = throughline.new(options)

  ---Updates the client after some seconds, and takes its oldest request whose URL holds some text.
  function host.take(text, seconds)
    host.now = host.now + (seconds or 0)
    game:update()
    for i, request in ipairs(host.requests) do
      if request.url:find(text, 1, true) then return table.remove(host.requests, i) end
    end
  end

  ---Answers such a request, and returns its body and the request.
  function host.answer(text, status, body, headers)
    local request = host.take(text) or error("no request for " .. text, 2)
    request.done(status, throughline.encode(body), headers)
    game:update()
    return request.body and throughline.decode(request.body), request
  end

  ---Acknowledges a batch, and returns its events.
  function host.store() return host.answer("/events", 200, { results = {} }).events end

  return game, host
end

function sandbox.run(tests)
  local count, failed = 0, 0
  for name, test in pairs(tests) do
    local ok, why = xpcall(test, debug.traceback)
    count = count + 1
    if not ok then
      failed = failed + 1
      print(("FAIL %s: %s"):format(name, why))
    end
  end
  print(("%s %s: %d of %d passed"):format(arg[-1], arg[0], count - failed, count))
  os.exit(failed == 0 and 0 or 1)
end

return sandbox
