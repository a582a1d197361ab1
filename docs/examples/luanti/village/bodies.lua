-- The NPCs' bodies: entities that walk and bite as their standing intents say, and decide nothing.

local frames = ...

local REACH, BITE_INTERVAL, ARRIVAL_RADIUS, PATIENCE = 1.9, 2, 0.6, 1

---@class Kind
---@field health integer? Without it, the body cannot be hurt.
---@field speed number In nodes a second.
---@field damage integer
---@field height number
---@field label string?
---@field creature string? What a kill counts as.
---@field dialog string?

---@type table<string, Kind> By the name of the brain.
local KINDS = {
  wolf = { health = 12, speed = 3.6, damage = 1, height = 1, creature = "wolf" },
  stray = { health = 10, speed = 3.2, damage = 1, height = 1, creature = "stray" },
  sheep = { health = 30, speed = 3.6, damage = 0, height = 1.2, label = "Clover" },
  elder = { speed = 2, damage = 0, height = 1.9, label = "Maren", dialog = "elder" },
}

---@class Listener What a body tells its zone.
---@field object_of fun(id: string): table? The ObjectRef of an entity.
---@field arrived fun(body: Body)
---@field stuck fun(body: Body)
---@field hurt fun(victim: table, attacker: table, damage: integer)
---@field killed fun(body: Body, killer: table)
---@field clicked fun(body: Body, player: table)

---@class Body
---@field object table
---@field id string
---@field kind Kind
---@field frames string[]
---@field listener Listener
---@field health integer?
---@field intent table? The standing intent of the body. A move has its goal in Luanti's coordinates in `goal`.
---@field watching string? The id of the entity that it faces while it stands.
local Body = {
  initial_properties = {
    visual = "wielditem",
    visual_size = { x = 4 / 3, y = 4 / 3 }, -- At 2/3 an item is as large as a node.
    physical = true,
    collide_with_objects = false,
    stepheight = 1.1,
    -- The zone is reset at each start, and its NPCs are spawned afresh.
    static_save = false,
  },
  cooldown = 0,
  blocked = 0,
  walked = 0,
}

---@return table position Where its feet are. The entity's own position is the middle of its model.
function Body:feet() return vector.offset(self.object:get_pos(), 0, -1, 0) end

---@param feet table
function Body:put(feet) self.object:set_pos(vector.offset(feet, 0, 1, 0)) end

---@param point table
---@return table offset The way to the point, leaving out height.
function Body:face(point)
  local offset = vector.subtract(point, self.object:get_pos())
  offset.y = 0
  self.object:set_yaw(minetest.dir_to_yaw(offset))
  return offset
end

---@param velocity table
function Body:walk(velocity) self.object:set_velocity(vector.new(velocity.x, self.object:get_velocity().y, velocity.z)) end

---@param object table
---@return table position
local function feet_of(object)
  local body = object:get_luaentity()
  return body and body:feet() or object:get_pos()
end

---@param target table
function Body:bite(target)
  if self.cooldown > 0 or self.kind.damage == 0 then return end
  self.cooldown = BITE_INTERVAL
  target:punch(
    self.object,
    BITE_INTERVAL,
    { full_punch_interval = BITE_INTERVAL, damage_groups = { fleshy = self.kind.damage } }
  )
  if target:is_player() then self.listener.hurt(target, self.object, self.kind.damage) end
end

---Carries out the standing intent for one step.
---@param dtime number
---@return table? velocity Nil if the body has nowhere to go.
function Body:steer(dtime)
  local intent = self.intent or {}
  local target = intent.action == "attack" and self.listener.object_of(intent.target)
  if intent.action == "move" then
    local way, speed = self:face(intent.goal), self.kind.speed * (intent.speed or 1)
    if vector.length(way) > math.max(ARRIVAL_RADIUS, speed * dtime) then return vector.normalize(way) * speed end
    self.listener.arrived(self)
    self.intent = nil
  elseif target then
    local way = self:face(target:get_pos())
    if vector.distance(self:feet(), feet_of(target)) > REACH then
      return vector.length(way) > ARRIVAL_RADIUS and vector.normalize(way) * self.kind.speed or vector.zero()
    end
    self:bite(target)
  else
    local watched = self.watching and self.listener.object_of(self.watching)
    if watched then self:face(watched:get_pos()) end
  end
  return nil
end

---@param dtime number
function Body:on_step(dtime)
  if not self.listener then
    return self.object:remove() -- It was made with /spawnentity, and has no brain.
  end
  self.cooldown = self.cooldown - dtime
  local last = self.object:get_velocity()
  local speed = math.hypot(last.x, last.z)
  local velocity = self:steer(dtime)
  self:walk(velocity or vector.zero())

  -- A wall has taken away the speed that the body was given in the step before.
  self.blocked = velocity and speed < 0.3 and self.blocked + math.min(dtime, PATIENCE / 4) or 0
  if self.blocked > PATIENCE then
    self.blocked = 0
    self.listener.stuck(self)
  end

  self.walked = velocity and self.walked + speed * dtime or 0
  local frame = self.frames[math.floor(self.walked * 3) % #self.frames + 1]
  if frame ~= self.frame then
    self.frame = frame
    self.object:set_properties({ wield_item = frame })
  end
end

---@param attacker table?
---@param damage integer
function Body:on_punch(attacker, _, _, _, damage)
  local evading = self.intent and self.intent.evade
  if self.health and self.health > 0 and attacker and damage > 0 and not evading then
    self.health = math.max(0, self.health - damage)
    self.listener.hurt(self.object, attacker, damage)
    minetest.add_particlespawner({
      amount = 8,
      time = 0.05,
      texture = "[combine:1x1^[noalpha^[colorize:#b02020",
      minpos = self:feet(),
      maxpos = self.object:get_pos(),
      minexptime = 0.3,
      maxexptime = 0.5,
      minvel = vector.new(-2, 1, -2),
      maxvel = vector.new(2, 3, 2),
    })
    if self.health == 0 then self.listener.killed(self, attacker) end
  end
  return true -- The engine's own hit points are not used.
end

---@param player table
function Body:on_rightclick(player) self.listener.clicked(self, player) end

minetest.register_entity("village:body", Body)

local bodies = {}

---@param id string
---@param brain string
---@param feet table
---@param listener Listener
---@return Body? body Nil if that part of the map is not loaded.
function bodies.add(id, brain, feet, listener)
  local kind = assert(KINDS[brain], "no body is defined for this brain")
  local object = minetest.add_entity(vector.offset(feet, 0, 1.05, 0), "village:body")
  if not object then return nil end
  local body = object:get_luaentity()
  body.id, body.kind, body.frames, body.health, body.listener = id, kind, frames[brain], kind.health, listener
  object:set_acceleration(vector.new(0, -9.81, 0))
  object:set_yaw(math.pi)
  object:set_properties({
    wield_item = body.frames[1],
    nametag = kind.label,
    collisionbox = { -0.35, -1, -0.35, 0.35, kind.height - 1, 0.35 },
    selectionbox = { -0.5, -1, -0.5, 0.5, kind.height - 1, 0.5 },
  })
  return body
end

return bodies
