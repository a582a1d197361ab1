-- The village mod. docs/luanti.md explains how its parts fit together.

local http = minetest.request_http_api()
assert(http, "add village to the setting secure.http_mods")

local path = minetest.get_modpath("village")

---Runs one of the mod's files, which gets the further arguments as `...`.
---@param name string
local function include(name, ...) return assert(loadfile(path .. "/" .. name .. ".lua"))(...) end

local connect = include("connect", http, include("throughline"))
local server = connect({ sharded = true })
minetest.register_globalstep(function() server:update() end)

local sessions = include("sessions", connect, server)
include("bag", sessions)
include("journal", sessions)
local talk = include("talk", sessions)

local bodies = include("bodies", include("models"))
local start_zone = include("zone", server, bodies, sessions, talk)
include("scenery", start_zone)

minetest.register_on_dignode(function(_, node, digger)
  local session = sessions.of(digger)
  if session then session:send("dig", { node = node.name }) end
end)
