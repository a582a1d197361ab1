local FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2

---The growing pause between attempts at one thing.
---@class throughline.Backoff
---@field private next_pause number
---@field private from number
---@field private to number
local Backoff = {}
Backoff.__index = Backoff

---@return throughline.Backoff
function Backoff.new() return setmetatable({ next_pause = FIRST_PAUSE, from = 0, to = 0 }, Backoff) end

---@param now number
---@param at_least? number
function Backoff:pause(now, at_least)
  self.from, self.to = now, now + math.max(self.next_pause, at_least or 0)
  self.next_pause = math.min(2 * self.next_pause, LONGEST_PAUSE)
end

function Backoff:reset()
  self.next_pause, self.from, self.to = FIRST_PAUSE, 0, 0
end

---A clock that is set back ends the pause, which might otherwise last for hours.
---@param now number
---@return boolean
function Backoff:is_over(now) return now >= self.to or now < self.from end

return Backoff
