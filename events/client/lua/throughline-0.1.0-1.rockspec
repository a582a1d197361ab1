rockspec_format = "3.0"
package = "throughline"
version = "0.1.0-1"
source = { url = "git+https://github.com/throughline-engine/throughline.git", dir = "throughline/events/client/lua" }
description = {
  summary = "Connects a game to the Throughline quest orchestrator",
  homepage = "https://github.com/throughline-engine/throughline",
}
-- Only throughline.luasocket needs LuaSocket, so it is no dependency.
dependencies = { "lua >= 5.1, < 5.5" }
build = {
  type = "builtin",
  modules = {
    throughline = "throughline.lua",
    ["throughline.backoff"] = "throughline/backoff.lua",
    ["throughline.channel"] = "throughline/channel.lua",
    ["throughline.client"] = "throughline/client.lua",
    ["throughline.config"] = "throughline/config.lua",
    ["throughline.event"] = "throughline/event.lua",
    ["throughline.json"] = "throughline/json.lua",
    ["throughline.luasocket"] = "throughline/luasocket.lua",
    ["throughline.outbox"] = "throughline/outbox.lua",
    ["throughline.queries"] = "throughline/queries.lua",
    ["throughline.reader"] = "throughline/reader.lua",
    ["throughline.sense"] = "throughline/sense.lua",
    ["throughline.zone"] = "throughline/zone.lua",
  },
}
