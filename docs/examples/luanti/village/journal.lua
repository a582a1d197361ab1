-- The quest log, in the top right corner of the screen.

local sessions = ...

local WIDTH, LINE, MARGIN, PADDING = 320, 22, 12, 10
local GOLD, WHITE, GREEN, GREY = 0xffd866, 0xffffff, 0x9be37a, 0xc0c0c0

---@class LogEntry An entry of the quest log, as docs/quest-log.md describes it.
---@field quest string
---@field order integer
---@field status string
---@field title string
---@field can_accept boolean?
---@field steps {text: string, count: integer?, target: integer?, done: boolean?}[]?

---@param log table<string, LogEntry>
---@return {text: string, color: integer, bold: boolean?}[]
local function lines_of(log)
  local entries, lines, on_offer = {}, {}, false
  for _, entry in pairs(log) do
    table.insert(entries, entry)
  end
  table.sort(entries, function(a, b) return a.order < b.order end)
  for _, entry in ipairs(entries) do
    if entry.status == "active" then
      table.insert(lines, { text = entry.title, color = GOLD, bold = true })
      for _, step in ipairs(entry.steps or {}) do
        local count, target = step.count or 0, step.target or 0
        local progress = target > 1 and ("  %d/%d"):format(count, target) or ""
        local reached = step.done or target > 0 and count >= target
        table.insert(lines, { text = "  " .. step.text .. progress, color = reached and GREEN or WHITE })
      end
    elseif entry.status == "completed" then
      table.insert(lines, { text = entry.title .. " (done)", color = GREEN })
    end
    on_offer = on_offer or entry.can_accept
  end
  if on_offer then table.insert(lines, { text = "Maren has work. Right-click her.", color = GREY }) end
  return lines
end

---@param player table
---@param log table<string, LogEntry>
---@return integer[] ids The HUD elements that were added.
local function draw(player, log)
  local lines, corner = lines_of(log), { x = 1, y = 0 }
  if #lines == 0 then return {} end
  local ids = {
    player:hud_add({
      hud_elem_type = "image",
      text = "[combine:1x1^[noalpha^[opacity:150",
      position = corner,
      alignment = { x = -1, y = 1 },
      offset = { x = -MARGIN, y = MARGIN },
      scale = { x = WIDTH, y = #lines * LINE + 2 * PADDING },
    }),
  }
  for i, line in ipairs(lines) do
    table.insert(
      ids,
      player:hud_add({
        hud_elem_type = "text",
        text = line.text,
        number = line.color,
        style = line.bold and 1 or 0,
        position = corner,
        alignment = { x = 1, y = 1 },
        offset = { x = PADDING - MARGIN - WIDTH, y = MARGIN + PADDING + (i - 1) * LINE },
        z_index = 1,
      })
    )
  end
  return ids
end

---@param session Session
sessions.on_start(function(session)
  local client, player = session.client, session.player
  -- The log is saved with the position, so the commands that follow always apply to it.
  ---@type table<string, LogEntry>
  local log = session:load("log")
  local shown = draw(player, log)

  ---@param change {reset: boolean?, quests: LogEntry[]?, removed: string[]?}
  local function apply(change)
    if change.reset then log = {} end
    for _, entry in ipairs(change.quests or {}) do
      log[entry.quest] = entry
    end
    for _, quest in ipairs(change.removed or {}) do
      log[quest] = nil
    end
    session:store("log", log)
    for _, id in ipairs(shown) do
      player:hud_remove(id)
    end
    shown = draw(player, log)
  end

  ---@param format string
  local function announce(format)
    return function(command)
      local entry = log[command.data.quest]
      session:tell(format:format(entry and entry.title or command.data.quest))
    end
  end

  client:on("quest.log", function(command) apply(command.data) end)
  client:on("quest.completed", announce("Quest completed: %s"))
  client:on("quest.failed", announce("Quest failed: %s"))
  client:on("quest.refused", announce("%s cannot be started at the moment."))

  local function after_gap()
    client:query(session.owner, "quest.log", nil, function(page)
      if page then apply({ reset = true, quests = page.quests }) end
    end)
  end

  return { after_gap = after_gap }
end)
