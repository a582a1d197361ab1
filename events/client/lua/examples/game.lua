-- A game with a save file and a zone. Its player hunts ten wolves, each of which must attack first.

local net = require("throughline.luasocket")
local socket = require("socket")
local throughline = require("throughline")

local PLAYER, SAVE_FILE = "player.42", os.getenv("SAVE_FILE") or "save.json"

local function read_save()
  local file = io.open(SAVE_FILE)
  if not file then return { gold = 0, kills = 0 } end
  local text = file:read("*a")
  file:close()
  return assert(throughline.decode(text))
end

-- This outlasts a kill, but not a power cut: plain Lua cannot sync a file.
local function write_save(save)
  local file = assert(io.open(SAVE_FILE .. ".new", "w"))
  assert(file:write(assert(throughline.encode(save))))
  assert(file:close())
  assert(os.rename(SAVE_FILE .. ".new", SAVE_FILE))
end

local save = read_save()
local game = throughline.new({
  url = assert(os.getenv("THROUGHLINE_URL")),
  http = net.http,
  clock = socket.gettime,
  on_error = print,
  state = save.throughline,
  hold = true,
})

local function autosave()
  save.throughline = game:state()
  write_save(save)
  game:saved(save.throughline)
end

game:on("reward.grant", function(command) save.gold = save.gold + command.data.gold end)
game:on("gold.take", function(request)
  if save.gold < request.data.amount then return false end
  save.gold = save.gold - request.data.amount
  return true, { left = save.gold }
end)
game:on("tree.finished", function() save.done = true end)

if not save.throughline then
  game:send(PLAYER, "tree.start", { tree = "wolf_hunt" })
  game:send(PLAYER, "talk", { npc = "elder" })
end

local zone = game:zone("forest")
local bodies = { p1 = { id = "p1", kind = "player", pos = { 0, 0, 0 }, level = 10, attitude = "hostile" } }

for i = save.kills + 1, 10 do
  local wolf = { id = "w" .. i, kind = "npc", pos = { 100, i, 0 }, level = 10 }
  bodies[wolf.id] = wolf
  zone:spawn({ npc = wolf.id, brain = "wolf", pos = wolf.pos })
end

local function kill(npc)
  bodies[npc], save.kills = nil, save.kills + 1
  zone:despawn(npc)
  game:send(PLAYER, "kill", { creature = "wolf" })
  if save.kills == 10 then game:send(PLAYER, "talk", { npc = "elder" }) end
end

zone:on_intent(function(intent)
  if not bodies[intent.npc] then return end
  if intent.action == "move" then
    bodies[intent.npc].pos = intent.to
    zone:arrived(intent)
  elseif intent.action == "check_sight" then
    zone:sight(intent.npc, intent.target, true)
  elseif intent.action == "attack" then
    kill(intent.npc)
  end
end)

while not save.done do
  socket.sleep(0.05)
  net.step()
  assert(zone:sense(bodies))
  if game:update() then autosave() end
end
print("The player has " .. save.gold .. " gold.")
