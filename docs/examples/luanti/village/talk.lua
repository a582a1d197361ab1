-- Conversations, shown as forms.

local sessions = ...

local FORM = "village:talk:"

---@class Prompt The data of `dialog.prompt`, as docs/dialogs.md describes it.
---@field prompt string
---@field speaker string?
---@field text string
---@field tags string[]?
---@field choices {id: string, text: string, enabled: boolean}[]?

---Makes text safe in a form, where brackets would start elements and an escape character would set colours.
---@param text string
---@return string
local function plain(text) return minetest.formspec_escape((text:gsub("[%z\1-\9\11-\31]", ""))) end

---@param line Prompt What was last said.
---@param answers {id: string?, text: string}[]
---@return string formspec
local function form(line, answers)
  local parts = {
    "formspec_version[4]",
    ("size[10,%.2f]"):format(2.1 + 0.7 * #answers),
    "position[0.5,0.88]anchor[0.5,1]no_prepend[]bgcolor[#1d1712e6;false]",
    "style_type[button;bgcolor=#8a6a45]style_type[label;font=bold]",
    ("label[0.4,0.45;%s]"):format(minetest.colorize("#ffd866", plain(line.speaker or ""))),
    ("textarea[0.35,0.75;9.3,1.1;;;%s]"):format(plain(line.text or "")),
  }
  for i, answer in ipairs(answers) do
    table.insert(parts, ("button[0.4,%.2f;9.2,0.6;answer_%d;%s]"):format(1.2 + 0.7 * i, i, plain(answer.text)))
  end
  return table.concat(parts)
end

---@type table<Session, {token: string, answers: {id: string?, text: string}[], answered: boolean?}>
local open = setmetatable({}, { __mode = "k" })

---@param session Session
sessions.on_start(function(session)
  local client = session.client
  ---@type Prompt The last line, which stays above the options even if the player has been away.
  local line = session:load("line")

  ---@param prompt Prompt
  local function show(prompt)
    if prompt.text ~= "" then
      line = prompt
      session:store("line", line)
    end
    -- The line before options is answered at once, so that the player sees both together.
    if table.indexof(prompt.tags or {}, "lastline") > 0 then
      session:send("dialog.choose", { prompt = prompt.prompt })
      return
    end
    local answers = {}
    for _, choice in ipairs(prompt.choices or {}) do
      if choice.enabled then table.insert(answers, choice) end
    end
    if #answers == 0 then answers = { { text = "Continue" } } end
    open[session] = { token = prompt.prompt, answers = answers }
    minetest.show_formspec(session.name, FORM .. prompt.prompt, form(line, answers))
  end

  client:on("dialog.prompt", function(command) show(command.data) end)

  client:on("dialog.ended", function()
    if open[session] then
      minetest.close_formspec(session.name, FORM .. open[session].token)
      open[session] = nil
    end
  end)

  -- Another form may have replaced that of a conversation which is still open, or an option may have
  -- closed while the form showed it.
  client:on("dialog.refused", function(command)
    if command.data.reason == "busy" or command.data.reason == "disabled" then
      client:query(session.owner, "dialog", nil, function(answer)
        if answer and answer.open then show(answer.open) end
      end)
    end
  end)

  session:send("state.set", { name = session.name })
end)

minetest.register_on_player_receive_fields(function(player, name, fields)
  local session = sessions.of(player)
  local prompt = session and open[session]
  if not prompt or name ~= FORM .. prompt.token then return false end
  if fields.quit then
    open[session] = nil
    session:send("dialog.end")
    return true
  end
  for i, answer in ipairs(prompt.answers) do
    if fields["answer_" .. i] and not prompt.answered then
      prompt.answered = true
      session:send("dialog.choose", { prompt = prompt.token, choice = answer.id })
    end
  end
  return true
end)

---@param session Session
---@param dialog string
return function(session, dialog) session:send("dialog.start", { dialog = dialog }) end
