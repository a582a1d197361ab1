import assert from "node:assert/strict";
import { test } from "node:test";
import type { Entity, Intent } from "../src/index.js";
import { SenseWriter, snapshot } from "../src/sense.js";
import { names, refusal, rig } from "./rig.js";

const wolf: Entity = { id: "w1", kind: "npc", pos: [0, 0, 0] };

function writer() {
  const sense = new SenseWriter();
  const write = (...entities: Entity[]) => sense.write(snapshot(entities)).map((json) => JSON.parse(json) as object);
  return { sense, write };
}

test("sense holds only what has changed", () => {
  const { sense, write } = writer();
  const pos: [number, number, number] = [0, 0, 0];
  const player: Entity = { id: "p1", kind: "player", pos };
  assert.deepEqual(write(wolf, player), [{ seq: 1, full: true, entities: [wolf, player] }]);
  assert.deepEqual(write(wolf, player), [{ seq: 2 }]);
  pos[0] = 5;
  sense.sight("w1", "p1", true);
  assert.deepEqual(write(player), [
    { seq: 3, entities: [{ id: "p1", pos }], gone: ["w1"], sight: [{ from: "w1", to: "p1", clear: true }] },
  ]);
  sense.spawned("p1");
  assert.deepEqual(write(player), [{ seq: 4, entities: [player] }]);
});

test("a field or a fact that is taken out causes a full update", () => {
  const { write } = writer();
  const facts = { ...wolf, facts: { wet: true } };
  write({ ...wolf, facts: { wet: true, cold: true } });
  assert.deepEqual(write(facts), [{ seq: 2, full: true, entities: [facts] }]);
  assert.deepEqual(write(wolf), [{ seq: 3, full: true, entities: [wolf] }]);
});

test("a large full update goes in parts", () => {
  const crowd = Array.from({ length: 3 }, (_, i) => ({ ...wolf, id: `w${i}`, facts: { a: "x".repeat(100 << 10) } }));
  assert.deepEqual(writer().write(...crowd), [
    { seq: 1, full: true, more: true, entities: crowd.slice(0, 2) },
    { seq: 2, full: true, entities: crowd.slice(2) },
  ]);
});

test("a zone is not held for a save, and recovers from a failure and a gap", async (t) => {
  const { client, store, sense, error } = await rig(t, { holdUntilSaved: true });
  const intents: Intent[] = [];
  const zone = client.zone("forest", (intent) => intents.push(intent));
  zone.sense([wolf]);
  assert.deepEqual(names(await store()), ["reset"]);

  const first = await sense();
  zone.sense([{ ...wolf, pos: [1, 0, 0] }]);
  zone.sense([{ ...wolf, pos: [2, 0, 0] }]);
  const aim = { npc: "w1", do: "aim", target: "p1" };
  const move = { npc: "w1", do: "move", to: [9, 0, 0], move: 77 };
  first.answer({ cursor: "c1", intents: [aim, move] });

  const second = await sense();
  assert.equal(second.body, '{"seq":2,"entities":[{"id":"w1","pos":[2,0,0]}]}');
  second.answer(refusal("unavailable"), 503);
  assert.equal((await error()).code, "unavailable");

  const third = await sense();
  assert.equal(third.url.search, "?after=c1");
  assert.match(third.body, /^{"seq":3,"full":true/);
  third.answer({ cursor: "c2", gap: true, rejected: "health is 50", intents: [move] });
  assert.match((await error()).message, /health is 50/);
  assert.deepEqual(intents, [aim, move, { npc: "w1", do: "look" }, move]);

  zone.arrived("w1");
  assert.deepEqual((await store())[0]?.data, { npc: "w1", move: 77 });
});

test("a zone's events are not in the state", async (t) => {
  const { client } = await rig(t);
  client.zone("forest", () => undefined);
  assert.doesNotMatch(client.state, /reset/);
});
