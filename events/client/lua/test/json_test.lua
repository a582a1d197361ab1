local sandbox = require("test.sandbox")

local same, refused, throughline = sandbox.same, sandbox.refused, sandbox.throughline
local encode, decode = throughline.encode, throughline.decode
local tests = {}

function tests.text_survives_a_round_trip()
  for _, text in ipairs({
    '{"a":[],"b":{},"c":[null,false,[{}]],"d":false}',
    "[9007199254740991,9007199254740993,-9223372036854775808,9223372036854775807,18446744073709551615]",
    "[0,-1,0.1,0.30000000000000004,1000000000000000,1e+300,1.5e-07]",
    '"Zoë 狼 🐺 \\" \\\\ \\u0000\\u001f %1"',
  }) do
    same(encode((decode(text))), text)
  end
end

function tests.whole_floats_are_written_as_integers()
  same(encode({ 10 / 2, 1e15, 2 ^ 62 }), "[5,1000000000000000,4611686018427387904]")
end

function tests.a_null_field_reads_as_nil_and_can_be_written()
  same(next(decode('{ "a" : null }')), nil)
  same(encode({ a = throughline.null }), '{"a":null}')
end

function tests.large_integers_compare_and_print()
  same(tostring(decode("9007199254740993")), "9007199254740993")
  same(decode("9007199254740993") == decode("9007199254740993"), true)
  same(decode("9007199254740993") == decode("9007199254740992"), false)
  same(encode({ id = throughline.raw("76561198000000001") }), '{"id":76561198000000001}')
  refused("not JSON", pcall(throughline.raw, "12,"))
end

function tests.escapes_are_read()
  same(
    decode([["\u0041\u00e9\u07ff\u0800\u72fc\ud83d\udc3a\ud83d\n\/"]]),
    "Aé\223\191\224\160\128狼🐺\239\191\189\n/"
  )
end

function tests.what_json_cannot_hold_is_refused()
  local cycle = {}
  cycle.again = cycle
  refused("holds itself", encode(cycle))
  refused("not finite", encode({ 0 / 0 }))
  refused("not finite", encode({ -math.huge }))
  refused("holes", encode({ 1, nil, 3 }))
  refused("named keys", encode({ 1, a = 2 }))
  refused("key 2", encode({ [2] = 1 }))
  refused("a function", encode({ f = print }))
  for _, bytes in ipairs({ "Zo\235", "\192\128", "\237\160\128", "\244\144\128\128", "é\128" }) do
    refused("UTF-8", encode(bytes))
  end
end

function tests.broken_text_is_refused()
  for _, text in ipairs({ "", "01", "1.", "[1,]", '{"a"}', "{a:1}", "nul", "[] x", '"\n"', '"\\x"', ("["):rep(1e5) }) do
    refused("not JSON", decode(text))
  end
  local whole = '{"commands":[{"a":"b\\u00e9","n":-1.5e3,"t":true}],"position":"1"}'
  for cut = 1, #whole - 1 do
    refused("not JSON", decode(whole:sub(1, cut)))
  end
end

sandbox.run(tests)
