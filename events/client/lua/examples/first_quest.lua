local net = require("throughline.luasocket")
local throughline = require("throughline")
local game = throughline.new({ url = assert(os.getenv("THROUGHLINE_URL")), http = net.http, on_error = print })
game:on("reward.grant", function(command) print("The elder pays " .. command.data.gold .. " gold.") end)
game:on("tree.finished", function() os.exit() end)
game:send("player.42", "tree.start", { tree = "wolf_hunt" })
game:send("player.42", "talk", { npc = "elder" })
for _ = 1, 10 do
  game:send("player.42", "kill", { creature = "wolf" })
end
game:send("player.42", "talk", { npc = "elder" })
while true do
  net.step(0.05)
  game:update()
end
