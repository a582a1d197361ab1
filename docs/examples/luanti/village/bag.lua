-- Rewards, hand-ins, and the counts of the items that quests ask for.

local sessions = ...

---The items that quests ask for, by the name of the variable that counts them.
local ITEMS = { apples = "default:apple" }

---@param inventory table An InvRef.
---@param item string
---@return integer
local function count_in(inventory, item)
  local count = 0
  for _, stack in ipairs(inventory:get_list("main")) do
    if stack:get_name() == item then count = count + stack:get_count() end
  end
  return count
end

---@param session Session
sessions.on_start(function(session)
  local client, inventory = session.client, session.player:get_inventory()
  ---@type {item: string, count: integer}[] What the player has been given, and has had no room for.
  local owed = session:load("owed")
  ---@type table<string, {request: string, items: table<string, integer>}> Each quest's last hand-in.
  local taken = session:load("taken")
  ---@type table<string, integer>
  local reported = {}

  local function deliver()
    for i = #owed, 1, -1 do
      local parcel, before = owed[i], owed[i].count
      local stack = ItemStack(parcel.item)
      repeat
        stack:set_count(math.min(parcel.count, stack:get_stack_max()))
        local added = stack:get_count() - inventory:add_item("main", stack):get_count()
        parcel.count = parcel.count - added
      until added == 0 or parcel.count == 0
      if parcel.count < before then
        session:tell(
          ("You receive %d × %s."):format(before - parcel.count, ItemStack(parcel.item):get_short_description())
        )
        if parcel.count == 0 then table.remove(owed, i) end
        session:store("owed", owed)
      end
    end
  end

  local function deliver_or_explain()
    deliver()
    if #owed > 0 then session:tell("Your inventory is full. The rest comes when you make room.") end
  end

  ---@param item string
  ---@param count integer
  local function give(item, count)
    table.insert(owed, { item = item, count = count })
    session:store("owed", owed)
    deliver_or_explain()
  end

  ---@param items table<string, integer>
  local function give_back(items)
    for variable, count in pairs(items) do
      give(ITEMS[variable], count)
    end
  end

  client:on("reward.grant", function(command) give(command.data.item, command.data.count or 1) end)

  client:on("quest.take_items", function(command)
    local items = command.data.items
    for variable, count in pairs(items) do
      if count_in(inventory, ITEMS[variable]) < count then return false end
    end
    for variable, count in pairs(items) do
      inventory:remove_item("main", { name = ITEMS[variable], count = count })
    end
    taken[command.data.quest] = { request = command.id, items = items }
    session:store("taken", taken)
    return true
  end)

  client:on("request.cancelled", function(command)
    for quest, last in pairs(taken) do
      if last.request == command.data.id then
        taken[quest] = nil
        session:store("taken", taken)
        give_back(last.items)
      end
    end
  end)

  client:on("quest.return_items", function(command) give_back(command.data.items) end)

  -- Luanti has no callback for the changes that mods make to an inventory, so each step looks.
  local function step()
    deliver()
    for variable, item in pairs(ITEMS) do
      local count = count_in(inventory, item)
      if count ~= reported[variable] then
        reported[variable] = count
        session:send("state.set", { [variable] = count })
      end
    end
  end

  deliver_or_explain()
  return { step = step }
end)
