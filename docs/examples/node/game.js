// A game server with one player, who plays three stories of the sample game.
// It exits non-zero unless each reward came once.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { EventEmitter, on } from "node:events";
import { connect } from "@nats-io/transport-node";
import { commands, publish, query } from "./throughline.js";

const { NATS_URL = "nats://127.0.0.1:4222", NATS_USER, NATS_PASSWORD } = process.env;
const nats = await connect({ servers: NATS_URL, user: NATS_USER, pass: NATS_PASSWORD, maxReconnectAttempts: -1 });

// A real game keeps this in its database, and writes an id with its effect.
const player = { owner: `player.${randomUUID()}`, gold: 0, rewards: [], seen: new Set(), payments: new Map() };

const send = (name, data, id) => publish(nats, player.owner, name, data, id);
const screen = new EventEmitter();
const shown = on(screen, "command", { signal: AbortSignal.timeout(30_000) });

function apply({ id, name, data }) {
  switch (name) {
    case "reward.grant":
      player.gold += data.gold ?? 0;
      player.rewards.push(data);
      break;
    case "gold.take":
      if (player.gold >= data.amount) {
        player.gold -= data.amount;
        player.payments.set(id, data.amount);
      }
      break;
    case "request.cancelled":
      player.gold += player.payments.get(data.id) ?? 0;
      player.payments.delete(data.id);
      break;
    case "event.rejected":
      throw new Error(`${data.event} was rejected: ${data.reason}`);
  }
}

async function serve(consumer) {
  for await (const command of commands(nats, consumer)) {
    if (command.owner !== player.owner) continue;
    const fresh = !player.seen.has(command.id);
    if (fresh) {
      apply(command);
      player.seen.add(command.id);
      console.log(command.name, JSON.stringify(command.data));
    }
    // A repeat is answered too: the game may have died between paying and replying.
    if (command.request) await send("reply", { to: command.id, ok: player.payments.has(command.id) });
    screen.emit(fresh ? "command" : "repeat", command);
  }
}

/** Waits for the player's next command of this name, and returns its data. */
async function next(name) {
  for (;;) {
    const [command] = (await shown.next()).value;
    if (command.name === name) return command.data;
  }
}

async function wolfHunt() {
  await send("tree.start", { tree: "wolf_hunt" });
  await send("talk", { npc: "elder" });
  for (let wolf = 0; wolf < 10; wolf++) await send("kill", { creature: "wolf" });
  await send("talk", { npc: "elder" });
  await next("tree.finished");
}

async function ratCellar() {
  await send("quest.accept", { quest: "rat_cellar" });
  for (const crate of ["left", "middle", "right"]) await send("search", { crate });
  await send("kill", { creature: "rat", amount: 5 });
  await send("talk", { npc: "innkeeper" });
  await next("quest.completed");
  const { quests } = await query(nats, player.owner, "journal");
  assert.equal(quests.find(({ quest }) => quest === "rat_cellar").status, "completed");
}

async function merchant() {
  async function answer(line, choice) {
    const shown = await next("dialog.prompt");
    assert.equal(shown.line, line);
    await send("dialog.choose", { prompt: shown.prompt, choice });
  }
  await send("state.set", { gold: player.gold });
  await send("dialog.start", { dialog: "merchant" });
  await answer("greeting", "buy");
  await answer("purchase_complete");
  await answer("greeting", "leave");
  await next("dialog.ended");
}

/** Has every command delivered again, as a game that lost its consumer would. */
async function replay() {
  const due = new Set(player.seen);
  const repeats = on(screen, "repeat", { signal: AbortSignal.timeout(30_000) });
  serve("node-game-again");
  for await (const [{ id }] of repeats) {
    if (due.delete(id) && due.size === 0) break;
  }
}

serve("node-game"); // if it fails, the unhandled rejection ends the process
await wolfHunt();
await ratCellar();
await merchant();
await replay();

assert.deepEqual(player.rewards, [{ gold: 100 }, { gold: 30 }, { item: "sword" }]);
assert.equal(player.gold, 30);
console.log("each reward came once");
await nats.close();
