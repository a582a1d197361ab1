// Tests how commands() meets crashes and slow handlers. It needs a running orchestrator.
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { commands, publish } from "./throughline.js";

const { NATS_URL, NATS_USER, NATS_PASSWORD } = process.env;
const nats = await connect({ servers: NATS_URL, user: NATS_USER, pass: NATS_PASSWORD });
const { consumers } = await jetstreamManager(nats, { checkAPI: false });

const page = readFileSync(new URL("../../protocol.md", import.meta.url), "utf8");
const manual = JSON.parse(page.match(/\{"durable_name"[^}]*\}/)[0]);

/** Has a new player sent four commands, which name the trees t1 to t4, and returns its id. */
async function newPlayer() {
  const id = randomUUID();
  for (const tree of ["t1", "t2", "t3", "t4"]) await publish(nats, `player.${id}`, "tree.start", { tree });
  return id;
}

/** Reads a player's commands through a consumer of its own, and returns their trees. */
async function read(id, handle = () => {}) {
  const trees = [];
  for await (const { owner, data } of commands(nats, id)) {
    if (owner !== `player.${id}`) continue;
    const [tree] = data.reason.match(/\bt\d\b/);
    trees.push(tree);
    await handle(tree);
    if (tree === "t4") return trees;
  }
}

const [doomed] = process.argv.slice(2);
if (doomed) {
  await read(doomed, (tree) => tree === "t2" && new Promise(() => process.send("in hand")));
}

after(() => nats.close());
const limit = { timeout: 60_000 };

test("a killed game resumes in order", limit, async () => {
  const id = await newPlayer();
  const game = fork(new URL(import.meta.url), [id]);
  await once(game, "message");
  game.kill("SIGKILL");
  await once(game, "exit");
  assert.deepEqual(await read(id), ["t2", "t3", "t4"]);
});

test("a consumer with NATS's default wait is given the manual's settings", limit, async () => {
  const id = await newPlayer();
  await consumers.add("GAME_COMMANDS", { ...manual, durable_name: id, ack_wait: undefined });
  assert.deepEqual(await read(id), ["t1", "t2", "t3", "t4"]);
  const { config } = await consumers.info("GAME_COMMANDS", id);
  assert.deepEqual(config, { ...config, ...manual, durable_name: id });
});

test("a handler that is slow, or blocks the process, gets each command once", limit, async () => {
  const tooLong = (1.5 * manual.ack_wait) / 1e6;
  const trees = await read(await newPlayer(), async (tree) => {
    if (tree === "t1") await sleep(tooLong);
    if (tree === "t2") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, tooLong);
  });
  assert.deepEqual(trees, ["t1", "t2", "t3", "t4"]);
});
