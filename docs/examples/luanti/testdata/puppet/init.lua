-- Tells the test what the player sees, and does what the test answers. It acts through the callbacks
-- that a client's packets would reach, and knows nothing of the village mod's insides.

local http = assert(minetest.request_http_api())
local url = minetest.settings:get("puppet.url")

local form = { name = "", text = "" }
local show_formspec = minetest.show_formspec
minetest.show_formspec = function(player, name, text) -- luacheck: ignore 122
  form = { name = name, text = text }
  return show_formspec(player, name, text)
end

---@return table<string, integer>
local function bag_of(player)
  local bag = {}
  for _, stack in ipairs(player:get_inventory():get_list("main")) do
    bag[stack:get_name()] = (bag[stack:get_name()] or 0) + stack:get_count()
  end
  return bag
end

---@return string
local function hud_of(player)
  local lines = {}
  for id = 0, 50 do
    local element = player:hud_get(id)
    if element and element.type == "text" then table.insert(lines, element.text) end
  end
  return table.concat(lines, "\n")
end

---@param model string
---@return table? object The nearest entity that shows the model.
local function nearest(player, model)
  local best, least = nil, math.huge
  for _, entity in pairs(minetest.luaentities) do
    local properties = entity.object:get_properties()
    if properties and properties.wield_item:find("village:" .. model, 1, true) then
      local distance = vector.distance(entity.object:get_pos(), player:get_pos())
      if distance < least then
        best, least = entity.object, distance
      end
    end
  end
  return best
end

---@param seconds number
local function hang(seconds)
  local limit = minetest.get_us_time() + seconds * 1e6
  repeat
  until minetest.get_us_time() > limit
end

---@type {item: string, count: integer}?
local hang_at

---@type table<string, fun(player: table, what: string, count: integer)>
local actions = {}

function actions.talk(player, model) assert(nearest(player, model)):right_click(player) end

function actions.press(player, label)
  local button = assert(form.text:match(";(answer_%d+);" .. label), label)
  local name = form.name
  form = { name = "", text = "" }
  for _, receive in ipairs(minetest.registered_on_player_receive_fields) do
    if receive(player, name, { [button] = label }) then return end
  end
end

function actions.dig(player, node, count)
  local found = minetest.find_nodes_in_area(vector.new(-30, 9, -15), vector.new(30, 15, 15), node)
  for i = 1, count do
    minetest.node_dig(found[i], minetest.get_node(found[i]), player)
  end
end

function actions.approach(player, model) player:set_pos(vector.offset(nearest(player, model):get_pos(), 0, 0, -4)) end

function actions.strike(player, model)
  nearest(player, model):punch(player, 1, { full_punch_interval = 1, damage_groups = { fleshy = 100 } })
end

function actions.fill(player, item)
  repeat
  until not player:get_inventory():add_item("main", item .. " 99"):is_empty()
end

function actions.discard(player, item, count) player:get_inventory():remove_item("main", item .. " " .. count) end

---Has the server hang in the step in which the player first has that many of an item, so before it saves.
function actions.hang_at(_, item, count) hang_at = { item = item, count = count } end

local asking = false
minetest.register_globalstep(function()
  local player = minetest.get_connected_players()[1]
  if not player then return end
  if hang_at and (bag_of(player)[hang_at.item] or 0) == hang_at.count then
    hang(0.5) -- Another thread sends the requests of this step, and must have time to.
    minetest.log("action", "[puppet] hanging")
    hang(30)
    error("the test did not kill the server")
  end
  if asking then return end
  asking = true
  local view = { bag = bag_of(player), hud = hud_of(player), form = form.text, hp = player:get_hp(), near = {} }
  for _, model in ipairs({ "elder", "wolf", "stray" }) do
    local object = nearest(player, model)
    view.near[model] = object and vector.distance(object:get_pos(), player:get_pos())
  end
  http.fetch({ url = url, method = "POST", data = minetest.write_json(view), timeout = 120 }, function(result)
    asking = false
    local action = result.succeeded and result.data ~= "" and minetest.parse_json(result.data)
    if action and action.verb ~= "" then actions[action.verb](player, action.what, action.count) end
  end)
end)
