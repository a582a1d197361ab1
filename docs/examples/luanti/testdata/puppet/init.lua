-- Tells the test what each player sees, and does what the test answers. It acts through the callbacks
-- that a client's packets would reach, and knows nothing of the village mod's insides.

local http = assert(minetest.request_http_api())
local url = minetest.settings:get("puppet.url")

---@type table<string, {form: {name: string, text: string}?, chat: string}> By the player's name.
local screens = {}
minetest.register_on_prejoinplayer(function(player) screens[player] = { chat = "" } end)

local show_formspec = minetest.show_formspec
minetest.show_formspec = function(player, name, text) -- luacheck: ignore 122
  screens[player].form = { name = name, text = text }
  return show_formspec(player, name, text)
end

local chat_send_player = minetest.chat_send_player
minetest.chat_send_player = function(player, text) -- luacheck: ignore 122
  screens[player].chat = screens[player].chat .. minetest.strip_colors(text) .. "\n"
  return chat_send_player(player, text)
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

---@type {player: table, item: string, count: integer}?
local hang_at

---@type table<string, fun(player: table, what: string, count: integer)>
local actions = {}

function actions.talk(player, model) assert(nearest(player, model)):right_click(player) end

---@param fields table<string, string>
local function submit(player, fields)
  local screen = screens[player:get_player_name()]
  local name = screen.form.name
  screen.form = nil
  for _, receive in ipairs(minetest.registered_on_player_receive_fields) do
    if receive(player, name, fields) then return end
  end
end

function actions.press(player, label)
  local button = assert(screens[player:get_player_name()].form.text:match(";(answer_%d+);" .. label), label)
  submit(player, { [button] = label })
end

function actions.escape(player) submit(player, { quit = "true" }) end

function actions.leave(player) minetest.kick_player(player:get_player_name()) end

function actions.dig(player, node, count)
  local found = minetest.find_nodes_in_area(vector.new(-30, 9, -15), vector.new(30, 15, 15), node)
  for i = 1, count do
    minetest.node_dig(found[i], minetest.get_node(found[i]), player)
  end
end

function actions.approach(player, model)
  local pos = nearest(player, model):get_pos()
  if vector.distance(pos, player:get_pos()) > 5 then player:set_pos(vector.offset(pos, 0, 0, -4)) end
end

function actions.strike(player, model)
  local object = nearest(player, model)
  if object then object:punch(player, 1, { full_punch_interval = 1, damage_groups = { fleshy = 100 } }) end
end

function actions.fill(player, item)
  repeat
  until not player:get_inventory():add_item("main", item .. " 99"):is_empty()
end

function actions.discard(player, item, count) player:get_inventory():remove_item("main", item .. " " .. count) end

---Has the server hang in the step in which the player first has that many of an item, so before it saves.
function actions.hang_at(player, item, count) hang_at = { player = player, item = item, count = count } end

---@return table view
local function view_of(player)
  local screen = screens[player:get_player_name()]
  local view = { bag = bag_of(player), hud = hud_of(player), chat = screen.chat, hp = player:get_hp(), near = {} }
  view.form = screen.form and screen.form.text
  for _, model in ipairs({ "elder", "wolf", "stray" }) do
    local object = nearest(player, model)
    view.near[model] = object and vector.distance(object:get_pos(), player:get_pos())
  end
  return view
end

local asking = false
minetest.register_globalstep(function()
  if hang_at and (bag_of(hang_at.player)[hang_at.item] or 0) == hang_at.count then
    hang(0.5) -- Another thread sends the requests of this step, and must have time to.
    minetest.log("action", "[puppet] hanging")
    hang(30)
    error("the test did not kill the server")
  end
  if asking then return end
  asking = true
  local views = {}
  for _, player in ipairs(minetest.get_connected_players()) do
    views[player:get_player_name()] = view_of(player)
  end
  http.fetch({ url = url, method = "POST", data = minetest.write_json(views), timeout = 120 }, function(result)
    asking = false
    local action = result.succeeded and result.data ~= "" and minetest.parse_json(result.data)
    if action and action.verb ~= "" then
      actions[action.verb](minetest.get_player_by_name(action.player), action.what, action.count)
    end
  end)
end)
