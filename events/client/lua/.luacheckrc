std = "min"
max_line_length = 120
files["test"] = { std = "max" }
