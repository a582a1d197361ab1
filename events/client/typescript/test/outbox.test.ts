import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "../src/index.js";
import { names, page, refusal, rig } from "./rig.js";

test("a malformed event is refused with its cause, and is not kept", async (t) => {
  const { client } = await rig(t);
  for (const owner of ["42", "player.", "a.b.c", "player.a b", "player.*", "player.\ud800", `p.${"é".repeat(65)}`]) {
    assert.throws(() => client.send(owner, "kill"), { code: "bad_owner" }, owner);
  }
  assert.throws(() => client.send(undefined as never, "kill"), { code: "bad_owner" });
  for (const name of ["", "a..b", "a.>", "a\n", "a".repeat(257)]) {
    assert.throws(() => client.broadcast(name), { code: "bad_name" }, name);
  }
  for (const id of ["", " a", "a\u00a0", "a\nb", "a".repeat(513)]) {
    assert.throws(() => client.broadcast("a", {}, { id }), /want 1 to 512 bytes/, id);
  }
  assert.throws(() => client.broadcast("a", []), /data is not an object/);
  assert.throws(() => client.broadcast("a", { hp: NaN }), /"hp" is NaN/);
  assert.throws(() => client.broadcast("a", { bag: new Map() }), /"bag" is a Map/);
  assert.throws(() => client.broadcast("a", { text: "é".repeat(1 << 17) }), /over the limit of 262144/);
  assert.equal(await client.close(), 0);
});

test("a batch stops at 1,000 events and at 4 MiB", async (t) => {
  const { client, store } = await rig(t);
  for (let i = 0; i < 1000; i++) client.broadcast("small");
  for (let i = 0; i < 17; i++) client.broadcast("large", { text: "x".repeat(250 << 10) });
  assert.deepEqual([(await store()).length, (await store()).length, (await store()).length], [1000, 16, 1]);
});

test("a full outbox refuses an event, but takes a reply", async (t) => {
  const { client } = await rig(t, { holdUntilSaved: true });
  for (let i = 0; i < 65_536; i++) client.broadcast("a");
  assert.throws(() => client.broadcast("a"), { code: "outbox_full" });
  client.reply({ id: "1", owner: "player.1" }, { ok: true });
  assert.equal(await client.close(), 65_537);
});

test("a batch that is too large for a proxy is split", async (t) => {
  const { client, post, store } = await rig(t);
  for (const name of "abcd") client.broadcast(name);
  (await post()).answer("too large", 413);
  assert.deepEqual(
    [names(await store()), names(await store())],
    [
      ["a", "b"],
      ["c", "d"],
    ],
  );
});

test("only an event that the API names is dropped", async (t) => {
  const { client, post, store, error } = await rig(t);
  for (const name of "abc") client.broadcast(name);
  (await post()).answer({ welcome: true });
  assert.equal((await error()).code, "bad_answer");
  (await post()).answer(refusal("bad_request"), 400);
  assert.equal((await error()).code, "bad_request");
  (await post()).answer(refusal("bad_event", { index: 1 }), 400);
  assert.match((await error()).event ?? "", /"name":"b"/);
  assert.deepEqual(names(await store()), ["a", "c"]);
});

test("a save releases only the events that it holds", async (t) => {
  const { client, store } = await rig(t, { holdUntilSaved: true });
  client.broadcast("before");
  const { state } = client;
  client.broadcast("after");
  client.saved(state);
  assert.deepEqual(names(await store()), ["before"]);
  assert.equal(await client.close(), 1);
});

test("a save that has no real position releases nothing", async (t) => {
  const { client, poll, store } = await rig(t, { holdUntilSaved: true, from: "latest", onCommand: () => undefined });
  client.broadcast("first");
  client.saved(client.state);
  (await poll()).answer(page());
  await poll();
  client.broadcast("second");
  client.saved(client.state);
  assert.deepEqual(names(await store()), ["first", "second"]);
});

test("an event that is sent again after the dedupe window is reported", async (t) => {
  const outbox = [{ at: Date.now() - 11 * 60_000, json: '{"id":"1","name":"old"}' }];
  const { error, store } = await rig(t, {
    holdUntilSaved: true,
    state: JSON.stringify({ version: 1, position: "1", start: "earlier", added: 1, outbox }),
  });
  assert.equal((await error()).code, "stale_event");
  assert.deepEqual(names(await store()), ["old"]);
});

test("a bad state or address is refused at the start", () => {
  const url = "http://127.0.0.1:1";
  const damaged = JSON.stringify({ version: 1, position: "1", start: "", added: 1, outbox: [{ at: 1, json: "{" }] });
  for (const state of ["{", "null", '{"version":2}', '{"version":1}', damaged]) {
    assert.throws(() => new Client({ url, state }), { code: "bad_state" }, state);
  }
  for (const url of ["", "localhost:1", "nats://127.0.0.1:1"]) {
    assert.throws(() => new Client({ url }), { code: "bad_option" }, url);
  }
});
