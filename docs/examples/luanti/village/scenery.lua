-- Builds the village on the flat map, the first time that the world is loaded.

local on_ready = ...

local GROUND = 8
local MIN, MAX = vector.new(-32, 0, -16), vector.new(47, 31, 47)

-- The map itself records that it has been built, since a crash could part it from a note in mod storage.
local MARKER = { pos = vector.new(0, GROUND - 4, 0), name = "village:foundation" }
minetest.register_node(
  MARKER.name,
  { tiles = { "default_stone_block.png" }, groups = { not_in_creative_inventory = 1 } }
)

---Fills a box, whose heights are measured from the ground.
---@param name string
---@param from integer[]
---@param to integer[]?
---@param param2 integer?
local function fill(name, from, to, param2)
  to = to or from
  for x = from[1], to[1] do
    for y = from[2], to[2] do
      for z = from[3], to[3] do
        minetest.set_node(vector.new(x, GROUND + y, z), { name = name, param2 = param2 })
      end
    end
  end
end

---@param from integer[] The x and z of one corner.
---@param to integer[]
local function road(from, to)
  fill("default:gravel", { from[1], 0, from[2] }, { to[1], 0, to[2] })
  fill("air", { from[1], 1, from[2] }, { to[1], 1, to[2] })
end

local function cottage()
  fill("default:cobble", { -9, 0, 4 }, { -3, 1, 9 })
  fill("default:wood", { -9, 2, 4 }, { -3, 3, 9 })
  for _, x in ipairs({ -9, -3 }) do
    fill("default:tree", { x, 1, 4 }, { x, 3, 4 })
    fill("default:tree", { x, 1, 9 }, { x, 3, 9 })
  end
  fill("air", { -8, 1, 5 }, { -4, 3, 8 })
  fill("air", { -6, 1, 4 }, { -6, 2, 4 })
  fill("default:glass", { -8, 2, 4 })
  fill("default:glass", { -4, 2, 4 })
  fill("default:glass", { -3, 2, 6 }, { -3, 2, 7 })
  fill("default:torch_wall", { -5, 2, 3 }, nil, 4)
  for row = 0, 3 do
    fill("default:wood", { -9, 4 + row, 4 + row }, { -3, 4 + row, 9 - row })
    fill("stairs:stair_straw", { -10, 4 + row, 3 + row }, { -2, 4 + row, 3 + row }, 0)
    fill("stairs:stair_straw", { -10, 4 + row, 10 - row }, { -2, 4 + row, 10 - row }, 2)
  end
  road({ -6, 2 }, { -6, 3 })
end

local function well()
  fill("default:mossycobble", { 5, 0, 5 }, { 7, 1, 7 })
  fill("default:river_water_source", { 6, 1, 6 })
  for _, post in ipairs({ { 5, 5 }, { 5, 7 }, { 7, 5 }, { 7, 7 } }) do
    fill("default:fence_wood", { post[1], 2, post[2] }, { post[1], 3, post[2] })
  end
  fill("stairs:slab_wood", { 5, 4, 5 }, { 7, 4, 7 })
end

local function boulders()
  fill("default:stone", { 7, 1, -8 }, { 11, 1, -5 })
  fill("default:stone", { 8, 2, -8 }, { 10, 2, -6 })
  fill("default:stone", { 9, 3, -7 }, { 10, 3, -7 })
  fill("default:stone", { 13, 1, -7 }, { 14, 2, -6 })
end

local function pasture()
  fill("default:fence_wood", { 17, 1, 9 }, { 27, 1, 17 })
  fill("air", { 18, 1, 10 }, { 26, 1, 16 })
  fill("farming:straw", { 25, 1, 15 }, { 26, 1, 16 })
end

---@param schematic string The name of one of the game's trees.
---@param places integer[][]
local function plant(schematic, places)
  local file = ("%s/schematics/%s.mts"):format(minetest.get_modpath("default"), schematic)
  for _, place in ipairs(places) do
    minetest.place_schematic(
      vector.new(place[1], GROUND, place[2]),
      file,
      "0",
      nil,
      false,
      "place_center_x,place_center_z"
    )
  end
end

local function orchard()
  local trees = { { -14, -4 }, { -20, -5 }, { -15, 5 }, { -21, 4 }, { -26, 0 } }
  plant("apple_tree", trees)
  -- The game's trees bear at random, and the quest must not depend on luck.
  for _, tree in ipairs(trees) do
    for _, side in ipairs({ { 1, 1 }, { -1, 1 }, { 1, -1 }, { -1, -1 } }) do
      fill("default:leaves", { tree[1] + side[1], 4, tree[2] + side[2] })
      fill("default:apple", { tree[1] + side[1], 3, tree[2] + side[2] })
    end
  end
end

local function build()
  -- Bodies walk in straight lines, so nothing may grow in their way.
  for _, pos in ipairs(minetest.find_nodes_in_area(MIN, MAX, { "group:leaves", "default:bush_stem" })) do
    minetest.remove_node(pos)
  end
  cottage()
  well()
  boulders()
  pasture()
  orchard()
  road({ -12, -1 }, { 23, 1 })
  road({ 21, 2 }, { 23, 9 })
  road({ -1, -9 }, { 1, -2 })
  plant(
    "pine_tree",
    { { -12, 24 }, { -10, 33 }, { -3, 36 }, { 4, 35 }, { 11, 37 }, { 14, 30 }, { -18, 29 }, { 20, 35 } }
  )
  plant("aspen_tree", { { -14, 14 }, { 13, 12 }, { 33, 10 }, { 34, -3 }, { 22, -11 }, { 30, 22 } })
  minetest.set_node(MARKER.pos, { name = MARKER.name })
end

minetest.after(0, function()
  -- NPCs go about their business whether or not a player is near.
  for x = MIN.x, MAX.x, 16 do
    for z = MIN.z, MAX.z, 16 do
      assert(minetest.forceload_block(vector.new(x, GROUND, z), true), "raise the setting max_forceloaded_blocks")
    end
  end
  minetest.emerge_area(MIN, MAX, function(_, _, remaining)
    if remaining == 0 then
      minetest.after(0, function()
        if minetest.get_node(MARKER.pos).name ~= MARKER.name then build() end
        on_ready()
      end)
    end
  end)
end)
