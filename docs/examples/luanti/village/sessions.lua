-- A client for each player who is online, with its state in that player's metadata.
--
-- Luanti writes a player's inventory and metadata in one transaction, and never in the middle of a
-- step. So after a crash the position among the commands agrees with the inventory. Mod storage
-- would not do, because it is another database, which is written at another moment.

local connect, server = ...

local SERVER_NAME = "luanti"
local SAVE_INTERVAL = tonumber(minetest.settings:get("server_map_save_interval"))

---@class Hooks
---@field step fun()? Runs in each of the server's steps.
---@field after_gap fun()? Runs when commands were trimmed before the player could read them.

---@class Session
---@field player table The player's ObjectRef.
---@field name string
---@field owner string
---@field client table
---@field hooks Hooks[]
---@field state string The client's state as it is in the metadata.
---@field released string? The last state that the client was told is on disk.
---@field saving {state: string, age: number}? A state that waits for the engine's next save.
local Session = {}
Session.__index = Session

---@param name string
---@param data table?
function Session:send(name, data)
  local id, why = self.client:send(self.owner, name, data)
  if not id then minetest.log("error", ("[village] %s of %s is lost: %s"):format(name, self.name, why)) end
  -- The engine may save before the next step, as it does when it shuts down.
  self:store_state()
end

---Reads a table that is saved with the player.
---@param key string
---@return table
function Session:load(key) return minetest.deserialize(self.player:get_meta():get_string("village:" .. key)) or {} end

---@param key string
---@param value table
function Session:store(key, value) self.player:get_meta():set_string("village:" .. key, minetest.serialize(value)) end

---@param text string
function Session:tell(text) minetest.chat_send_player(self.name, minetest.colorize("#ffd866", text)) end

function Session:store_state()
  local state = self.client:state()
  if state ~= self.state then
    self.state = state
    self.player:get_meta():set_string("village:throughline", state)
  end
end

---Lets the client send the events that are on disk. Luanti does not say when it has saved, but it
---does so at the end of the step in which the steps since its last save add up to the interval.
---@param dtime number
function Session:release(dtime)
  if self.saving and self.saving.age > SAVE_INTERVAL then
    self.client:saved(self.saving.state)
    self.released, self.saving = self.saving.state, nil
  end
  if not self.saving and self.state ~= self.released then self.saving = { state = self.state, age = 0 } end
  if self.saving then self.saving.age = self.saving.age + dtime end
end

local sessions = {}

---@type table<string, Session>
local online = {}

---@type (fun(session: Session): Hooks?)[]
local features = {}

---Has `start` called for each player who joins.
---@param start fun(session: Session): Hooks?
function sessions.on_start(start) table.insert(features, start) end

---@param object table? An ObjectRef, which need not be a player's.
---@return Session?
function sessions.of(object) return object and online[object:get_player_name()] end

---@param session Session
---@param hook "step"|"after_gap"
local function run(session, hook)
  for _, hooks in ipairs(session.hooks) do
    if hooks[hook] then hooks[hook]() end
  end
end

-- Whoever was online at a crash was never reported as offline.
server:broadcast("server.offline", { server = SERVER_NAME })

minetest.register_on_joinplayer(function(player)
  local name = player:get_player_name()
  local session = setmetatable({ player = player, name = name, owner = "player." .. name, hooks = {} }, Session)
  session.state = player:get_meta():get_string("village:throughline")
  session.client = connect({
    owners = { session.owner },
    state = session.state,
    hold = true,
    on_error = function(err)
      if err.kind == "position" then
        session.client:resume()
        run(session, "after_gap")
      end
    end,
  })
  session.client:on(
    "event.rejected",
    function(command)
      minetest.log(
        "error",
        ("[village] %s of %s was rejected: %s"):format(command.data.event, name, command.data.reason)
      )
    end
  )
  online[name] = session
  for _, start in ipairs(features) do
    table.insert(session.hooks, start(session) or {})
  end
  server:send(session.owner, "online", { server = SERVER_NAME })
end)

minetest.register_on_leaveplayer(function(player)
  local session = sessions.of(player)
  if session then
    online[session.name] = nil
    server:send(session.owner, "offline", { server = SERVER_NAME })
  end
end)

minetest.register_globalstep(function(dtime)
  for _, session in pairs(online) do
    session.client:update()
    session:store_state()
    run(session, "step")
    session:release(dtime)
  end
end)

return sessions
