// The game that the conformance scenario steers, as ../../conformance/README.md describes.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, parse, stringify, ThroughlineError } from "@throughline-engine/client";
import type { Answer, Command, Entity, Zone, ZoneEvents } from "@throughline-engine/client";

let client: Client;
let zone: Zone | undefined;
const entities = new Map<string, Entity>();
let lastState = "";
let hasFailed = false;

function onCommand({ owner, name, data }: Command): Answer {
  if (name === "flaky" && !hasFailed) {
    hasFailed = true;
    throw new Error("the handler is flaky");
  }
  console.log("command", owner, name, stringify(data));
  return { ok: true, data };
}

function onError(error: unknown): void {
  console.log("error", String(error).replaceAll("\n", " "));
}

const verbs: Record<string, (...words: string[]) => unknown> = {
  open(url, token, hold, ...words) {
    const state = words[0] === "-" ? undefined : words.join(" ");
    client = new Client({ url, token, holdUntilSaved: hold === "1", state, onCommand, onError });
  },
  send(id, owner, name, ...words) {
    const data = parse(words.join(" ")) as object;
    const options = id === "-" ? {} : { id };
    if (owner === "-") client.broadcast(name, data, options);
    else client.send(owner, name, data, options);
  },
  query(owner, what) {
    client.query(owner, what).then((answer) => console.log("answer", stringify(answer)), onError);
  },
  async tick() {
    await sleep(1);
    zone?.sense(entities.values());
  },
  save: () => console.log("state", (lastState = client.state)),
  saved: () => client.saved(lastState),
  zone: (id) => (zone = client.zone(id, (intent) => console.log("intent", intent.npc, intent.do))),
  tell: (name, ...words) => zone?.send(name as keyof ZoneEvents, parse(words.join(" ")) as object),
  entity: (id, kind, x, y, z) => entities.set(id, { id, kind, pos: [Number(x), Number(y), Number(z)], health: 1 }),
  gone: (id) => entities.delete(id),
  arrive: (npc) => zone?.arrived(npc),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [verb = "", ...words] = line.split(" ");
  const act = verbs[verb];
  if (!act) throw new Error(`unknown line: ${line}`);
  try {
    await act(...words);
    console.log("ok");
  } catch (error) {
    if (!(error instanceof ThroughlineError || error instanceof SyntaxError)) throw error;
    console.log("refused", error.message);
  }
}
process.exit();
