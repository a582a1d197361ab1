-- Connects a game to Throughline's HTTP API, through an HTTP function that the game's host supplies.

local Client = require("throughline.client")
local json = require("throughline.json")

return {
  new = Client.new,
  array = json.array,
  null = json.null,
  raw = json.raw,
  encode = json.encode,
  decode = json.decode,
}
