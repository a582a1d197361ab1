// A game server with one player, who plays three stories of the sample game. It keeps its save in a file.
// It exits non-zero unless each reward came once.
import assert from "node:assert/strict";
import { EventEmitter, on } from "node:events";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { type Answer, Client, type Command } from "@throughline-engine/client";

interface Events {
  talk: { npc: string };
  search: { crate: string };
  kill: { creature: string; amount?: number };
}

interface Commands {
  "reward.grant": { gold?: number; item?: string };
  "gold.take": { amount: number };
  "dialog.prompt": { prompt: string; line: string };
}

interface Save {
  player: { gold: number; items: string[]; payments: Record<string, number> };
  throughline?: string;
}

const { THROUGHLINE_URL: url = "http://127.0.0.1:8080", THROUGHLINE_GAME_TOKEN: token } = process.env;
const owner = "player.42";

const loaded: Save = existsSync("save.json")
  ? (JSON.parse(readFileSync("save.json", "utf8")) as Save)
  : { player: { gold: 0, items: [], payments: {} } };
const { player } = loaded;

const client = new Client<Events, Commands>({ url, token, state: loaded.throughline, holdUntilSaved: true, onCommand });

function save(): void {
  const { state } = client;
  writeFileSync("save.tmp", JSON.stringify({ player, throughline: state }), { flush: true });
  renameSync("save.tmp", "save.json");
  client.saved(state);
}

function apply({ id, name, data }: Command<Commands>): Answer | undefined {
  switch (name) {
    case "reward.grant":
      player.gold += data.gold ?? 0;
      if (data.item) player.items.push(data.item);
      return;
    case "gold.take":
      if (player.gold < data.amount) return { ok: false };
      player.gold -= data.amount;
      player.payments[id] = data.amount;
      return { ok: true };
    case "request.cancelled":
      player.gold += player.payments[data.id] ?? 0;
      player.payments[data.id] = 0;
      return;
  }
}

// The rest of this file stands in for the player.

const screen = new EventEmitter();
const shown = on(screen, "command", { signal: AbortSignal.timeout(30_000) });

function onCommand(command: Command<Commands>): Answer | undefined {
  if (command.owner !== owner) return;
  console.log(command.name, JSON.stringify(command.data));
  screen.emit("command", command);
  return apply(command);
}

/** Waits for the player's next command of this name, and returns its data. */
async function next<Data>(name: string): Promise<Data> {
  for (;;) {
    const [command] = (await shown.next()).value as [Command];
    if (command.name === name) return command.data as Data;
  }
}

async function wolfHunt(): Promise<void> {
  client.send(owner, "tree.start", { tree: "wolf_hunt" });
  client.send(owner, "talk", { npc: "elder" });
  for (let wolf = 0; wolf < 10; wolf++) client.send(owner, "kill", { creature: "wolf" });
  client.send(owner, "talk", { npc: "elder" });
  await next("tree.finished");
}

async function ratCellar(): Promise<void> {
  client.send(owner, "quest.accept", { quest: "rat_cellar" });
  for (const crate of ["left", "middle", "right"]) client.send(owner, "search", { crate });
  client.send(owner, "kill", { creature: "rat", amount: 5 });
  client.send(owner, "talk", { npc: "innkeeper" });
  await next("quest.completed");
  const { quests } = await client.query<{ quests: { quest: string; status: string }[] }>(owner, "journal");
  assert.equal(quests.find(({ quest }) => quest === "rat_cellar")?.status, "completed");
}

async function merchant(): Promise<void> {
  async function answer(expected: string, choice?: string): Promise<void> {
    const { line, prompt } = await next<Commands["dialog.prompt"]>("dialog.prompt");
    assert.equal(line, expected);
    client.send(owner, "dialog.choose", { prompt, choice });
  }
  client.send(owner, "state.set", { gold: player.gold });
  client.send(owner, "dialog.start", { dialog: "merchant" });
  await answer("greeting", "buy");
  await answer("purchase_complete");
  await answer("greeting", "leave");
  await next("dialog.ended");
}

const autosave = setInterval(save, 100);
await wolfHunt();
await ratCellar();
await merchant();
clearInterval(autosave);
await client.close();
save();

assert.deepEqual([player.gold, player.items], [30, ["sword"]]);
console.log("each reward came once");
