std = "luajit"
max_line_length = 140
read_globals = {
	"minetest", "vector", "ItemStack", "PcgRandom", "SecureRandom",
	math = { fields = { "hypot", "round" } },
	table = { fields = { "indexof" } },
}
