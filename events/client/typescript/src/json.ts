import { randomUUID } from "node:crypto";

/** A JSON value. An integer that a `number` would round is a `bigint`. */
export type Json = null | boolean | number | bigint | string | Json[] | Data;

/** A JSON object. */
export interface Data {
  [field: string]: Json;
}

// Node.js 20 cannot read or write a number as text. So a large integer passes through the built-in
// functions as a string that begins with this mark, which nobody outside the process can know.
const mark = randomUUID();
const marked = new RegExp(`"${mark}(-?\\d+)"`, "g");
const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Works as `JSON.parse` does, but gives a `bigint` for each integer beyond `Number.MAX_SAFE_INTEGER`. */
export function parse(text: string): unknown {
  const rounded: unknown = JSON.parse(text);
  if (!/\d{16}/.test(text)) return rounded;
  const exact = text.replace(stringOrNumber, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${mark}${token}"` : token,
  );
  if (exact.length === text.length) return rounded;
  return JSON.parse(exact, (_, value: unknown) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

/** Works as `JSON.stringify` does, but writes a `bigint` as a number, and refuses what would become `null` or `{}`. */
export function stringify(data: unknown): string {
  return JSON.stringify(data, (field, value: unknown) => {
    if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`field "${field}" is ${value}`);
    if (value instanceof Map || value instanceof Set) throw new TypeError(`field "${field}" is a Map or a Set`);
    return typeof value === "bigint" ? `${mark}${value}` : value;
  }).replace(marked, "$1");
}
