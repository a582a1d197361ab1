import assert from "node:assert/strict";
import { test } from "node:test";
import { parse, stringify } from "../src/index.js";

test("large integers stay exact, and nothing else is touched", () => {
  const text = String.raw`{"max":9223372036854775807,"list":[-9007199254740992,9007199254740991,0.1234567890123456,1e+21],"9007199254740993":"\\\" 9007199254740993"}`;
  const value = {
    max: 2n ** 63n - 1n,
    list: [-(2n ** 53n), 2 ** 53 - 1, 0.1234567890123456, 1e21],
    "9007199254740993": '\\" 9007199254740993',
  };
  assert.deepEqual(parse(text), value);
  assert.equal(stringify(value), text);
});

test("a large integer does not make bad JSON good", () => {
  assert.throws(() => parse("{9007199254740993:1}"), SyntaxError);
});

test("a megabyte of escapes is read", () => {
  const value = ['"'.repeat(1 << 19), 2n ** 60n];
  assert.deepEqual(parse(stringify(value)), value);
});
