// A player hunts in two sessions, with a position of their own, and is paid once for each hunt.
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { Client } from "@throughline-engine/client";

const { THROUGHLINE_URL: url = "http://127.0.0.1:8080", THROUGHLINE_GAME_TOKEN: token } = process.env;
const client = new Client<Record<string, object>, { "reward.grant": { gold: number } }>({ url, token });
const owner = "player.Zoë";
const screen = new EventEmitter();

// This stands in for the player's row in a database.
let row = { gold: 0, position: await client.latest() };
async function update(change: Partial<typeof row>): Promise<void> {
  row = await Promise.resolve({ ...row, ...change });
  screen.emit("updated");
}

async function session(play: () => Promise<unknown>): Promise<void> {
  const follower = client.follow(owner, row.position, async ({ name, data, position }) => {
    if (name === "reward.grant") await update({ gold: row.gold + data.gold, position });
  });
  await play();
  await update({ position: await follower.stop() });
}

for (const gold of [100, 200]) {
  client.send(owner, "tree.start", { tree: "wolf_hunt" });
  client.send(owner, "talk", { npc: "elder" });
  for (let wolf = 0; wolf < 10; wolf++) client.send(owner, "kill", { creature: "wolf" });
  client.send(owner, "talk", { npc: "elder" });
  await session(() => once(screen, "updated", { signal: AbortSignal.timeout(30_000) }));
  assert.equal(row.gold, gold);
}
await client.close();
console.log("each hunt was paid once");
