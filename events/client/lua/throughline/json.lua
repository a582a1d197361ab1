-- JSON that keeps empty arrays, whole numbers and 64-bit integers as they are. Hosts' own libraries lose
-- one or more of these.

local json = {}

local MAX_DEPTH = 100
-- From here on, a float cannot hold every integer.
local FLOAT_LIMIT = 2 ^ 53

local number_type = rawget(math, "type") or function() return "float" end

---A piece of JSON that is written as it is. `tostring` gives its text.
---@class throughline.Raw
---@field text string

local Array = {}
local Raw = {
  __tostring = function(raw) return raw.text end,
  __eq = function(a, b) return a.text == b.text end,
}

---@type throughline.Raw
json.null = setmetatable({ text = "null" }, Raw)

---Marks a list as an array, which matters only when it is empty.
---@param list? table
---@return table
function json.array(list) return setmetatable(list or {}, Array) end

local MULTIBYTE = {
  "^[\194-\223][\128-\191]()",
  "^[\225-\236\238\239][\128-\191][\128-\191]()",
  "^\224[\160-\191][\128-\191]()",
  "^\237[\128-\159][\128-\191]()",
  "^\240[\144-\191][\128-\191][\128-\191]()",
  "^[\241-\243][\128-\191][\128-\191][\128-\191]()",
  "^\244[\128-\143][\128-\191][\128-\191]()",
}

---@param text string
---@return boolean
function json.is_utf8(text)
  local at = text:find("[\128-\255]")
  while at do
    local after
    for _, pattern in ipairs(MULTIBYTE) do
      after = after or text:match(pattern, at)
    end
    if not after then return false end
    at = text:find("[\128-\255]", after)
  end
  return true
end

local function escape_control(char) return ("\\u%04x"):format(char:byte()) end

local function encode_string(text)
  if not json.is_utf8(text) then error("a string is not UTF-8", 0) end
  return '"' .. text:gsub('["\\]', "\\%0"):gsub("[^ -\255]", escape_control) .. '"'
end

local function encode_number(n)
  if number_type(n) == "integer" then return ("%d"):format(n) end
  if n ~= n or math.abs(n) == math.huge then error("a number is not finite", 0) end
  if n % 1 == 0 and math.abs(n) < 2 ^ 63 then return ("%.0f"):format(n) end
  local text = ("%.15g"):format(n)
  if tonumber(text) ~= n then text = ("%.17g"):format(n) end
  return (text:gsub(",", ".")) -- The host's locale may have a decimal comma.
end

local encode

local function encode_table(value, room)
  if room == 0 then error("tables are nested too deep, or one holds itself", 0) end
  local parts = {}
  for key in pairs(value) do
    parts[#parts + 1] = key
  end
  if value[1] ~= nil or getmetatable(value) == Array then
    for i = 1, #parts do
      if value[i] == nil then error("a list has holes or named keys", 0) end
      parts[i] = encode(value[i], room - 1)
    end
    return "[" .. table.concat(parts, ",") .. "]"
  end
  for _, key in ipairs(parts) do
    if type(key) ~= "string" then error(("the key %s is not a string"):format(tostring(key)), 0) end
  end
  table.sort(parts) -- Equal tables give equal text.
  for i, key in ipairs(parts) do
    parts[i] = encode_string(key) .. ":" .. encode(value[key], room - 1)
  end
  return "{" .. table.concat(parts, ",") .. "}"
end

function encode(value, room)
  local kind = type(value)
  if kind == "string" then return encode_string(value) end
  if kind == "number" then return encode_number(value) end
  if kind == "boolean" or getmetatable(value) == Raw then return tostring(value) end
  if kind == "table" then return encode_table(value, room) end
  if kind == "nil" then return "null" end
  error(("a %s cannot be written as JSON"):format(kind), 0)
end

---@param value any
---@param max_depth? integer
---@return string? text
---@return string? why
function json.encode(value, max_depth)
  local ok, result = pcall(encode, value, max_depth or MAX_DEPTH)
  if ok then return result end
  return nil, result
end

local function want(what, at) error(("not JSON: want %s at byte %d"):format(what, at), 0) end

local function skip_space(text, at) return text:match("^[ \t\r\n]*()", at) end

local function utf8_char(code)
  if code < 0x80 then return string.char(code) end
  local tail, room = "", 0x40
  while code >= room do
    tail, code, room = string.char(0x80 + code % 0x40) .. tail, math.floor(code / 0x40), room / 2
  end
  return string.char(0x100 - 2 * room + code) .. tail
end

local ESCAPES = { ['"'] = '"', ["\\"] = "\\", ["/"] = "/", b = "\b", f = "\f", n = "\n", r = "\r", t = "\t" }

local function decode_escape(text, at)
  local hex = text:match("^\\u(%x%x%x%x)", at)
  if not hex then return ESCAPES[text:sub(at + 1, at + 1)] or want("an escape", at), at + 2 end
  local code = tonumber(hex, 16)
  if code < 0xD800 or code > 0xDFFF then return utf8_char(code), at + 6 end
  local low = code < 0xDC00 and text:match("^\\u([dD][c-fC-F]%x%x)", at + 6)
  if not low then return utf8_char(0xFFFD), at + 6 end
  return utf8_char(0x10000 + (code - 0xD800) * 0x400 + tonumber(low, 16) - 0xDC00), at + 12
end

local function decode_string(text, at)
  if text:sub(at, at) ~= '"' then want("a string", at) end
  local parts = {}
  at = at + 1
  while true do
    local stop = text:find('["\\]', at) or want("the end of a string", at)
    parts[#parts + 1] = text:sub(at, stop - 1)
    if parts[#parts]:find("[^ -\255]") then want("a string with no control character", at) end
    if text:sub(stop, stop) == '"' then return table.concat(parts), stop + 1 end
    parts[#parts + 1], at = decode_escape(text, stop)
  end
end

local function decode_number(text, at)
  local whole = text:match("^%-?0()", at) or text:match("^%-?%d+()", at) or want("a value", at)
  local after = text:match("^%.%d+()", whole) or whole
  after = text:match("^[eE][+-]?%d+()", after) or after
  local digits = text:sub(at, after - 1)
  local n = assert(tonumber(digits) or tonumber((digits:gsub("%.", ","))))
  if after == whole and number_type(n) == "float" and math.abs(n) >= FLOAT_LIMIT then
    return setmetatable({ text = digits }, Raw), after
  end
  return n, after
end

local decode

local function decode_table(text, at, room, close)
  if room == 0 then want("less nesting", at) end
  local result = close == "]" and json.array() or {}
  at = skip_space(text, at + 1)
  if text:sub(at, at) == close then return result, at + 1 end
  while true do
    local key, value
    if close == "]" then
      result[#result + 1], at = decode(text, at, room - 1)
    else
      key, at = decode_string(text, skip_space(text, at))
      value, at = decode(text, text:match("^[ \t\r\n]*:()", at) or want("a colon", at), room - 1)
      if not rawequal(value, json.null) then result[key] = value end
    end
    at = skip_space(text, at)
    if text:sub(at, at) == close then return result, at + 1 end
    at = text:match("^,()", at) or want("a comma or " .. close, at)
  end
end

local WORDS = { ["true"] = true, ["false"] = false, null = json.null }

function decode(text, at, room)
  at = skip_space(text, at)
  local first = text:sub(at, at)
  if first == '"' then return decode_string(text, at) end
  if first == "{" then return decode_table(text, at, room, "}") end
  if first == "[" then return decode_table(text, at, room, "]") end
  local word = text:match("^[a-z]*", at)
  if WORDS[word] ~= nil then return WORDS[word], at + #word end
  return decode_number(text, at)
end

local function decode_all(text)
  local value, after = decode(text, 1, MAX_DEPTH)
  if skip_space(text, after) <= #text then want("the end", after) end
  return value
end

---A field that is null is left out. An integer that this Lua cannot hold exactly becomes a `Raw`.
---@param text string
---@return any value
---@return string? why
function json.decode(text)
  local ok, result = pcall(decode_all, text)
  if ok then return result end
  return nil, tostring(result)
end

---Wraps text that is JSON already, such as the digits of a 64-bit integer. It raises an error for any other.
---@param text string
---@return throughline.Raw
function json.raw(text)
  local _, why = json.decode(text)
  if why or not json.is_utf8(text) then error("throughline.raw: " .. (why or "not UTF-8"), 2) end
  return setmetatable({ text = text:match("^[ \t\r\n]*(.*)") }, Raw)
end

return json
