// A wolf patrols two waypoints. The game exits non-zero unless it goes to both and back.
import assert from "node:assert/strict";
import { setInterval as every } from "node:timers/promises";
import { Client, type Entity, type Vector } from "@throughline-engine/client";

const { THROUGHLINE_URL: url = "http://127.0.0.1:8080", THROUGHLINE_GAME_TOKEN: token } = process.env;
const client = new Client({ url, token });

const wolf: Entity = { id: "w1", kind: "npc", pos: [0, 0, 0] };
const player: Entity = { id: "p1", kind: "player", pos: [3000, 0, 0] };
const path: Vector[] = [
  [50, 0, 0],
  [0, 50, 0],
];
const visited: Vector[] = [];
let goal: Vector | undefined;

const zone = client.zone("forest", (intent) => {
  if (intent.do === "move") goal = intent.to;
  if (intent.do === "check_sight") zone.sight(intent.npc, intent.target, true);
});
zone.spawn({ npc: wolf.id, brain: "wolf", pos: wolf.pos, path });

function tick(): void {
  if (goal) {
    wolf.pos = goal; // A real game would walk there.
    goal = undefined;
    zone.arrived(wolf.id);
  }
  zone.sense([wolf, player]);
}

for await (const step of every(100, tick, { signal: AbortSignal.timeout(60_000) })) {
  const was = wolf.pos;
  step();
  if (String(wolf.pos) !== String(was) && visited.push(wolf.pos) === 3) break;
}
await client.close();

assert.deepEqual(visited, [...path, path[0]]);
console.log("the wolf went round its path");
