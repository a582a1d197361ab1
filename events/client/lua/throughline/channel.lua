local Backoff = require("throughline.backoff")
local json = require("throughline.json")

-- An answer is due within TIMEOUT seconds, on top of any long poll's wait. A host that has not called back
-- GRACE seconds after that is taken to have lost the request.
local TIMEOUT, GRACE = 15, 5
local LONGEST_RETRY_AFTER = 60

---@class throughline.Request
---@field method "GET"|"POST"
---@field url string
---@field headers table<string, string>
---@field body? string
---@field timeout number In seconds.

---Ends a request. `status` is nil or 0 if no answer came, and `body` may then give the cause.
---@alias throughline.Done fun(status?: integer, body?: string, headers?: table<string, string>)

---Starts a request, and calls `done` at any time.
---@alias throughline.Http fun(request: throughline.Request, done: throughline.Done)

---@class throughline.Error
---@field kind "unreachable"|"refused"|"dropped"|"stale"|"position"|"callback"|"sense"
---@field message string
---@field status? integer The HTTP status.
---@field code? string The API's code.
---@field index? integer The place of a refused event in its batch, from 0.
---@field event? {id: string, owner?: string, name: string, data: table}
---@field command? throughline.Command
---@field owner? string

---What all parts of a client share.
---@class throughline.Context
---@field url string
---@field token? string
---@field http throughline.Http
---@field now number The time of the latest update.
---@field wait integer
---@field dedupe_window number
---@field report fun(err: throughline.Error)

---A series of requests, one at a time, with a pause after each that fails. The host's callback only stores
---the answer, so nothing else runs outside `update`.
---@class throughline.Channel
---@field private context throughline.Context
---@field private purpose string
---@field private backoff throughline.Backoff
---@field private flight? {started: number, limit: number, status?: integer, body?: string, headers?: table}
---@field private reported? integer The status that was last reported, since the last success.
local Channel = {}
Channel.__index = Channel

---The metatable of every error that reaches the game.
Channel.Error = { __tostring = function(err) return err.message end }

---@param context throughline.Context
---@param purpose string Begins the messages of its errors.
---@return throughline.Channel
function Channel.new(context, purpose)
  return setmetatable({ context = context, purpose = purpose, backoff = Backoff.new() }, Channel)
end

---Escapes a part of a URL.
---@param text string
---@return string
function Channel.escape(text)
  return (text:gsub("[^A-Za-z0-9._~-]", function(char) return ("%%%02X"):format(char:byte()) end))
end

---@return boolean
function Channel:is_ready() return not self.flight and self.backoff:is_over(self.context.now) end

---@param path string
---@param body? string With one, the request is a POST.
---@param wait? number
function Channel:start(path, body, wait)
  local context = self.context
  local request = {
    method = body and "POST" or "GET",
    url = context.url .. "/v1/" .. path,
    headers = {
      Authorization = context.token and "Bearer " .. context.token,
      ["Content-Type"] = body and "application/json",
    },
    body = body,
    timeout = TIMEOUT + (wait or 0),
  }
  local flight = { started = context.now, limit = request.timeout + GRACE }
  local function done(status, text, headers)
    if not flight.status then
      flight.status, flight.body, flight.headers = status or 0, text, headers
    end
  end
  self.flight = flight
  local ok, why = pcall(context.http, request, done)
  if not ok then done(nil, tostring(why)) end
end

local function retry_after(headers)
  for name, value in pairs(headers or {}) do
    if tostring(name):lower() == "retry-after" then return math.min(tonumber(value) or 0, LONGEST_RETRY_AFTER) end
  end
  return 0
end

---@return throughline.Error
local function failure_of(purpose, status, body, answer)
  local detail = type(answer.error) == "table" and answer.error or {}
  local cause = detail.message
    or (status == 200 and "the answer is cut short, or is not Throughline's")
    or tostring(body or ""):sub(1, 200):gsub("[^ -~]+", " ")
  local passing = status == 0 or status == 200 or status == 408 or status == 429 or status >= 500
  return setmetatable({
    kind = passing and "unreachable" or "refused",
    message = ("%s: %s%s%s"):format(
      purpose,
      status == 0 and "no answer" or "HTTP " .. status,
      cause == "" and "" or ": ",
      tostring(cause)
    ),
    status = status,
    code = detail.code,
    index = detail.index,
  }, Channel.Error)
end

---Takes the outcome of the request in flight. It returns nothing until there is one.
---@param field? string A field that a good answer has.
---@return table? answer
---@return throughline.Error? failure
function Channel:poll(field)
  local flight, now = self.flight, self.context.now
  if not flight or not flight.status and math.abs(now - flight.started) < flight.limit then return end
  self.flight = nil
  local answer = json.decode(flight.body or "")
  if flight.status == 200 and type(answer) == "table" and (not field or answer[field]) then
    self:clear()
    return answer
  end
  self.backoff:pause(now, retry_after(flight.headers))
  return nil, failure_of(self.purpose, flight.status or 0, flight.body, type(answer) == "table" and answer or {})
end

---Forgets past failures, so that the next request may start at once.
function Channel:clear()
  self.backoff:reset()
  self.reported = nil
end

---Reports a failure unless it repeats the last, so that an outage does not flood the game's log.
---@param failure throughline.Error
function Channel:report(failure)
  if failure.status ~= self.reported then self.context.report(failure) end
  self.reported = failure.status
end

return Channel
