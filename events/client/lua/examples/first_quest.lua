local throughline = require("throughline")
local net = require("throughline.luasocket")

local game = throughline.new({ url = assert(os.getenv("THROUGHLINE_URL")), http = net.http, on_error = print })
local gold
game:on("reward.grant", function(command) gold = command.data.gold end)
game:send("player.42", "tree.start", { tree = "wolf_hunt" })
game:send("player.42", "talk", { npc = "elder" })
for _ = 1, 10 do
  game:send("player.42", "kill", { creature = "wolf" })
end
game:send("player.42", "talk", { npc = "elder" })
while not gold do
  net.step(0.05)
  game:update()
end
print("The elder pays " .. gold .. " gold.")
