-- The NPCs' looks. Each model is a list of coloured boxes, from which a node and its textures are made.
-- An entity then shows that node, as a dropped item does.

---A model fills a cube of this many units, which is two nodes wide.
local SIZE = 32

---A box has its least and greatest x, y and z, and then its colour. The model stands on y = 0 and faces +z,
---and each box is mirrored in x. A box with a `swing` moves that far along z in a stride, and its mirror image the other way.
---@alias Box {[1]: integer, [2]: integer, [3]: integer, [4]: integer, [5]: integer, [6]: integer, [7]: integer, swing: integer?}

---@param fur integer
---@param pale integer
---@param eye integer
---@return Box[]
local function wolf(fur, pale, eye)
  return {
    { 1, 3, 0, 7, -8, -6, fur, swing = 2 },
    { 1, 3, 0, 7, 3, 5, fur, swing = -2 },
    { 0, 3, 7, 13, -9, 1, fur },
    { 0, 4, 6, 14, 1, 7, fur },
    { 0, 1, 10, 12, -14, -9, fur },
    { 0, 1, 10, 12, -16, -14, pale },
    { 0, 3, 9, 15, 7, 11, fur },
    { 1, 3, 15, 17, 7, 8, 0x3a3a40 },
    { 0, 2, 9, 12, 11, 14, pale },
    { 0, 1, 11, 12, 13, 14, 0x151515 },
    { 1, 2, 13, 14, 10, 11, eye },
    { 0, 3, 6, 9, 6, 7, pale },
  }
end

local WOOL, HIDE, SKIN, HAIR, DRESS = 0xf2efe6, 0x4a4038, 0xe2b08a, 0xd0d0d4, 0x7a3b54

---@type table<string, Box[]>
local MODELS = {
  wolf = wolf(0x82858c, 0xd8d8d4, 0xffc832),
  stray = wolf(0x5c4636, 0xa8937a, 0xff5032),
  sheep = {
    { 1, 4, 0, 6, -7, -4, HIDE, swing = 2 },
    { 1, 4, 0, 6, 3, 6, HIDE, swing = -2 },
    { 0, 5, 6, 15, -9, 8, WOOL },
    { 0, 1, 11, 14, -11, -9, WOOL },
    { 0, 3, 11, 17, 8, 13, HIDE },
    { 0, 3, 17, 19, 7, 12, WOOL },
    { 3, 5, 15, 16, 9, 11, HIDE },
    { 1, 3, 15, 16, 12, 13, 0xffffff },
    { 1, 2, 15, 16, 12, 13, 0x101010 },
    { 0, 1, 12, 13, 12, 13, 0xe09a9a },
  },
  elder = {
    { 1, 4, 0, 2, -2, 3, HIDE },
    { 0, 5, 2, 12, -3, 3, DRESS },
    { 0, 4, 12, 21, -2, 2, DRESS },
    { 0, 3, 4, 12, 2, 3, WOOL },
    { 0, 2, 13, 18, 1, 2, WOOL },
    { 0, 4, 12, 13, -2, 2, 0xc9a23c },
    { 4, 7, 14, 21, -2, 2, 0x64304a },
    { 5, 7, 12, 14, -1, 1, SKIN },
    { 0, 4, 21, 29, -4, 4, SKIN },
    { 0, 4, 27, 29, -4, 4, HAIR },
    { 0, 4, 22, 27, -4, 1, HAIR },
    { 0, 2, 29, 31, -4, 0, HAIR },
    { 1, 3, 24, 25, 3, 4, 0xffffff },
    { 1, 2, 24, 25, 3, 4, 0x2f5d8a },
    { 0, 1, 22, 23, 3, 4, 0xa85c50 },
  },
}

---@alias Solid {min: integer[], max: integer[], color: integer} A box, measured from the corner of the cube.

---@param model Box[]
---@param stride -1|0|1
---@return Solid[]
local function pose(model, stride)
  local solids, half = {}, SIZE / 2
  for _, box in ipairs(model) do
    for side = -1, 1, 2 do
      local x1, x2, z = half + side * box[1], half + side * box[2], half + side * stride * (box.swing or 0)
      table.insert(solids, {
        min = { math.min(x1, x2), box[3], z + box[5] },
        max = { math.max(x1, x2), box[4], z + box[6] },
        color = box[7],
      })
    end
  end
  return solids
end

---For each of a node's six tiles, the axes that point at the viewer, to the right and up. A negative one is reversed.
local VIEWS = { { 2, 1, 3 }, { -2, 1, -3 }, { 1, 3, 2 }, { -1, -3, 2 }, { 3, -1, 2 }, { -3, 1, 2 } }

---@param solid Solid
---@param axis integer
---@return integer from, integer to
local function extent(solid, axis)
  if axis > 0 then return solid.min[axis], solid.max[axis] end
  return SIZE - solid.max[-axis], SIZE - solid.min[-axis]
end

---Paints the solids as they look from one side. Of two that are equally near, the later one shows.
---@param solids Solid[]
---@param view integer[]
---@return string texture
local function paint(solids, view)
  local pixels, depths, grain = {}, {}, PcgRandom(1)
  for _, solid in ipairs(solids) do
    local _, depth = extent(solid, view[1])
    local left, right = extent(solid, view[2])
    local bottom, top = extent(solid, view[3])
    for y = bottom, top - 1 do
      for x = left, right - 1 do
        local i = (SIZE - 1 - y) * SIZE + x + 1
        if depth >= (depths[i] or 0) then
          pixels[i], depths[i] = solid.color, depth
        end
      end
    end
  end
  for i = 1, SIZE * SIZE do
    local color, shade = pixels[i] or solids[1].color, grain:next(90, 100) / 100
    local function channel(place) return math.floor(math.floor(color / place) % 256 * shade) end
    pixels[i] = { r = channel(0x10000), g = channel(0x100), b = channel(1) }
  end
  return "[png:" .. minetest.encode_base64(minetest.encode_png(SIZE, SIZE, pixels))
end

---@param name string
---@param solids Solid[]
local function register(name, solids)
  local tiles, boxes = {}, {}
  for i, view in ipairs(VIEWS) do
    tiles[i] = paint(solids, view)
  end
  for i, solid in ipairs(solids) do
    boxes[i] = {}
    for axis = 1, 3 do
      boxes[i][axis], boxes[i][axis + 3] = solid.min[axis] / SIZE - 0.5, solid.max[axis] / SIZE - 0.5
    end
  end
  minetest.register_node(name, {
    drawtype = "nodebox",
    node_box = { type = "fixed", fixed = boxes },
    tiles = tiles,
    groups = { not_in_creative_inventory = 1 },
  })
end

---@type table<string, string[]> The nodes of each model's walk. In the first it stands still.
local frames = {}
for name, model in pairs(MODELS) do
  local still, left, right = "village:" .. name, "village:" .. name .. "_left", "village:" .. name .. "_right"
  register(still, pose(model, 0))
  register(left, pose(model, -1))
  register(right, pose(model, 1))
  frames[name] = { still, left, still, right }
end
return frames
