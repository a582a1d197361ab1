import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { names, page, positionOf, refusal, rig } from "./rig.js";

test("the position moves before any other code can see a plain handler's effect", async (t) => {
  const seen: string[] = [];
  const { client, poll } = await rig(t, {
    onCommand: () => queueMicrotask(() => seen.push(positionOf(client.state))),
  });
  (await poll()).answer(page("a", "b"));
  assert.equal((await poll()).url.searchParams.get("after"), "end");
  assert.deepEqual(seen, ["a", "b"]);
});

test("close waits for an async handler, sends its answer, and starts no other", async (t) => {
  const handler = new EventEmitter();
  const { client, poll, store } = await rig(t, {
    async onCommand() {
      handler.emit("running", client.state);
      await once(handler, "finish");
      return { ok: false };
    },
  });
  (await poll()).answer(page("a", "b"));
  const [after] = (await once(handler, "running")) as [string];
  assert.deepEqual([positionOf(client.state), positionOf(after)], ["oldest", "a"]);

  const closing = client.close();
  handler.emit("finish");
  assert.deepEqual(await store(), [{ id: "reply:a", owner: "player.1", name: "reply", data: { to: "a", ok: false } }]);
  assert.equal(await closing, 0);
  assert.equal(positionOf(client.state), "a");
  assert.throws(() => client.broadcast("late"), { code: "closed" });
});

test("an answer that cannot be sent goes without its data, and does not repeat the effect", async (t) => {
  let calls = 0;
  const { poll, error, store } = await rig(t, { onCommand: () => ({ ok: ++calls > 0, data: { gold: Infinity } }) });
  (await poll()).answer(page("a"));
  assert.match((await error()).message, /"gold" is Infinity/);
  assert.deepEqual((await store())[0]?.data, { to: "a", ok: true });
  await poll();
  assert.equal(calls, 1);
});

test("a handler that saves the game stores a position past its command", async (t) => {
  const seen: string[] = [];
  const { client, poll } = await rig(t, { onCommand: () => void seen.push(positionOf(client.state)) });
  (await poll()).answer(page("a", "b"));
  await poll();
  assert.deepEqual(seen, ["a", "b"]);
});

test("what a handler sent before it threw is taken back", async (t) => {
  let calls = 0;
  const { client, poll, store } = await rig(t, {
    async onCommand(command) {
      await Promise.resolve();
      client.broadcast(`try${++calls}`);
      client.reply(command, { ok: calls > 1 });
      await setImmediate();
      if (calls === 1) throw new Error("the database is down");
    },
  });
  (await poll()).answer(page("a"));
  const events = await store();
  assert.deepEqual([names(events), events[1]?.data], [["try2", "reply"], { to: "a", ok: true }]);
});

test("a save during an async handler has neither its command nor its events, and holds up no others", async (t) => {
  const handler = new EventEmitter();
  const { client, poll, store } = await rig(t, {
    holdUntilSaved: true,
    async onCommand() {
      client.broadcast("inside");
      handler.emit("running");
      await once(handler, "finish");
    },
  });
  (await poll()).answer(page("a"));
  await once(handler, "running");
  client.broadcast("outside");
  const during = client.state;
  assert.equal(positionOf(during), "oldest");
  assert.doesNotMatch(during, /inside/);
  handler.emit("finish");
  await poll();
  client.saved(during);
  assert.deepEqual(names(await store()), ["outside"]);
  client.saved(client.state);
  assert.deepEqual(names(await store()), ["inside"]);
});

test("a follower pauses at an expired position until it is told to go on", async (t) => {
  const { client, poll, error } = await rig(t);
  const follower = client.follow("player.a&b", "7", () => undefined);
  assert.throws(() => client.follow("player.a&b", "7", () => undefined), { code: "already_open" });
  const first = await poll();
  assert.equal(first.url.searchParams.get("owner"), "player.a&b");
  first.answer(refusal("trimmed"), 410);
  assert.equal((await error()).code, "trimmed");
  assert.equal(follower.position, "7");

  follower.resumeFromOldest();
  const second = await poll();
  assert.equal(second.url.searchParams.get("after"), "oldest");
  second.answer(page());
  await poll();
  assert.equal(await follower.stop(), "end");
  client.follow("player.a&b", "end", () => undefined);
});

test("no event goes out before the latest position is known", async (t) => {
  const { client, poll, post } = await rig(t, { from: "latest", onCommand: () => undefined });
  client.broadcast("a");
  const positionAtPost = post().then(() => positionOf(client.state));
  (await poll()).answer(refusal("unavailable"), 503);
  (await poll()).answer(page());
  assert.equal(await positionAtPost, "end");
});

test("a query is escaped, and only an outage is retried", async (t) => {
  const { client, query } = await rig(t);
  const refused = assert.rejects(client.query("player.a/Zoë?", "log", { args: { n: 1 } }), { code: "unknown_query" });
  (await query()).answer(refusal("unavailable"), 503);
  const { url, answer } = await query();
  assert.equal(url.pathname + url.search, "/v1/owners/player.a%2FZo%C3%AB%3F/log?args=%7B%22n%22%3A1%7D");
  answer(refusal("unknown_query"), 404);
  await refused;

  const impatient = assert.rejects(client.query("player.1", "state", { patience: 0 }), { code: "unavailable" });
  (await query()).answer(refusal("unavailable"), 503);
  await impatient;

  await assert.rejects(client.query("player.1", "log", { args: { n: NaN } }), { code: "bad_arguments" });
});

test("Retry-After sets the pause, and close ends it", async (t) => {
  const { client, query, poll } = await rig(t, { onCommand: () => undefined });
  const closed = assert.rejects(client.query("player.1", "state"), { code: "closed" });
  (await query()).answer(refusal("unavailable"), 503, { "retry-after": "60" });
  let askedAgain = false;
  query().then(
    () => (askedAgain = true),
    () => undefined,
  );
  // Two of the reader's own pauses take longer than the query's first would.
  (await poll()).answer(refusal("unavailable"), 503);
  (await poll()).answer(refusal("unavailable"), 503);
  await poll();
  await client.close();
  await closed;
  assert.equal(askedAgain, false);
});
