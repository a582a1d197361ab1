-- The protocol's rules for an event, which are checked here so that `send` can refuse at once.

local json = require("throughline.json")

local event = {}

local MAX_OWNER_PART, MAX_NAME, MAX_ID, MAX_DATA, MAX_DEPTH = 128, 256, 512, 256 * 1024, 32

local function is_text(text, limit)
  return type(text) == "string"
    and text ~= ""
    and #text <= limit
    and json.is_utf8(text)
    and not text:find("[^ -~\128-\255]")
    and not text:find("\194[\128-\159]")
end

local function is_token(text, limit)
  return is_text(text, limit) and text ~= "*" and text ~= ">" and not text:find("[. ]")
end

local function refusal(what, value, want) return ("%s %q: want %s"):format(what, tostring(value):sub(1, 64), want) end

---@param owner any
---@return string? why It is nil for a good owner.
function event.check_owner(owner)
  local kind, id = (type(owner) == "string" and owner or ""):match("^([^.]*)%.(.*)")
  if is_token(kind, MAX_OWNER_PART) and is_token(id, MAX_OWNER_PART) then return nil end
  return refusal("owner", owner, "<kind>.<id>, each up to 128 bytes of UTF-8 with no dot, space or control character")
end

---@param name any
---@return string? why It is nil for a good name.
function event.check_name(name)
  local good = is_text(name, MAX_NAME)
  for token in (good and name .. "." or ""):gmatch("([^.]*)%.") do
    good = good and is_token(token, MAX_NAME)
  end
  if good then return nil end
  return refusal("name", name, "up to 256 bytes of UTF-8, in words joined by dots, with no space or control character")
end

---Encodes the data of an event or the arguments of a query.
---@param data? table
---@return string? text
---@return string? why
function event.encode_data(data)
  local text, why = json.encode(data == nil and {} or data, MAX_DEPTH)
  if not text then return nil, "data: " .. why end
  if text:sub(1, 1) ~= "{" then return nil, "data: want a table with named keys" end
  if #text > MAX_DATA then return nil, ("data: %d bytes are over the limit of %d"):format(#text, MAX_DATA) end
  return text
end

---@param id string
---@param owner? string It is nil for a broadcast.
---@param name string
---@param data? table
---@return string? text
---@return string? why
function event.encode(id, owner, name, data)
  if not is_text(id, MAX_ID) or id:find("^ ") or id:find(" $") then
    return nil, refusal("id", id, "a string of up to 512 bytes, with no control character or outer space")
  end
  local why = owner ~= nil and event.check_owner(owner) or event.check_name(name)
  if why then return nil, why end
  local body, bad_data = event.encode_data(data)
  if not body then return nil, bad_data end
  local head = assert(json.encode({ id = id, owner = owner, name = name }))
  return head:sub(1, -2) .. ',"data":' .. body .. "}"
end

return event
