import { quote, wrap } from "./error.js";
import { type Data, parse, stringify } from "./json.js";
import type { Entity } from "./zone-messages.js";

/** Where sense is split into another message, well below the limit of 1 MiB. */
const partBytes = 256 << 10;
/**
 * How long an NPC is reported whole after its spawn is stored, in milliseconds. A spawn clears what was
 * sensed of the NPC, and sense may overtake it.
 */
const spawnLag = 1000;

/** The JSON of each entity by id, which the game cannot change afterwards. */
export type Snapshot = ReadonlyMap<string, string>;

type Item = [list: "entities" | "gone" | "sight", json: string];

export function snapshot(entities: Iterable<Entity>): Snapshot {
  const all = new Map<string, string>();
  for (const entity of entities) {
    try {
      all.set(entity.id, stringify(entity));
    } catch (cause) {
      throw wrap("bad_sense", `sense ${quote(entity.id)}`, cause);
    }
  }
  return all;
}

/** Turns snapshots of a zone into numbered messages of what has changed. */
export class SenseWriter {
  /** Whether the next messages are a full update. */
  full = true;
  #seq = 0;
  #sent: Snapshot = new Map();
  readonly #sight = new Map<string, string>();
  readonly #wholeUntil = new Map<string, number>();

  spawned(npc: string): void {
    this.#wholeUntil.set(npc, performance.now() + spawnLag);
  }

  sight(from: string, to: string, clear: boolean): void {
    this.#sight.set(JSON.stringify([from, to]), JSON.stringify({ from, to, clear }));
  }

  /** Returns at least one message, since intents come only in answer to one. */
  write(now: Snapshot): string[] {
    const changes = this.full ? undefined : this.#changes(now);
    const items = changes ?? [...now.values()].map((json): Item => ["entities", json]);
    for (const id of this.#sent.keys()) if (!now.has(id)) items.push(["gone", JSON.stringify(id)]);
    for (const json of this.#sight.values()) items.push(["sight", json]);

    this.full = false;
    this.#sent = now;
    this.#sight.clear();
    for (const [npc, until] of this.#wholeUntil) if (until < performance.now()) this.#wholeUntil.delete(npc);

    return split(items).map((part, i, parts) => {
      const fields = [`"seq":${++this.#seq}`];
      if (!changes) fields.push(i < parts.length - 1 ? '"full":true,"more":true' : '"full":true');
      for (const list of new Set(part.map(([list]) => list))) {
        fields.push(`"${list}":[${part.flatMap(([of, json]) => (of === list ? json : [])).join(",")}]`);
      }
      return `{${fields.join(",")}}`;
    });
  }

  /** Returns nothing if a field was taken out, since only a full update restores its default. */
  #changes(now: Snapshot): Item[] | undefined {
    const items: Item[] = [];
    for (const [id, json] of now) {
      const was = this.#sent.get(id);
      const change = was === undefined ? json : was === json ? "" : difference(was, json);
      if (change === undefined) return undefined;
      if (this.#wholeUntil.has(id)) items.push(["entities", json]);
      else if (change) items.push(["entities", change]);
    }
    return items;
  }
}

function difference(before: string, after: string): string | undefined {
  const [was, now] = [parse(before), parse(after)] as [Data, Data];
  if (lacksSome(now, was) || lacksSome((now.facts ?? {}) as Data, (was.facts ?? {}) as Data)) return undefined;
  const changed = Object.entries(now).filter(
    ([field, value]) => field === "id" || !(field in was) || stringify(value) !== stringify(was[field]),
  );
  return stringify(Object.fromEntries(changed));
}

function lacksSome(fields: Data, of: Data): boolean {
  return Object.keys(of).some((field) => !Object.hasOwn(fields, field));
}

function split(items: Item[]): Item[][] {
  let part: Item[] = [];
  const parts = [part];
  let bytes = 0;
  for (const item of items) {
    const size = Buffer.byteLength(item[1]) + 1;
    if (part.length > 0 && bytes + size > partBytes) {
      parts.push((part = []));
      bytes = 0;
    }
    part.push(item);
    bytes += size;
  }
  return parts;
}
