// This file is compiled and never run. It fails to compile if the types accept a mistake.
import type { Client, Zone } from "@throughline-engine/client";

interface Events {
  kill: { creature: string };
  rest: { hours?: number };
}

interface Commands {
  "gold.take": { amount: number };
}

export async function use(client: Client<Events, Commands>, zone: Zone): Promise<string[]> {
  client.send("player.1", "kill", { creature: "wolf" }, { id: "kill-1" });
  client.send("player.1", "rest");
  client.send("player.1", "tree.start", { tree: "wolf_hunt" });
  // @ts-expect-error The name is unknown.
  client.send("player.1", "kil", { creature: "wolf" });
  // @ts-expect-error The data is required.
  client.send("player.1", "kill");
  // @ts-expect-error The field has another type.
  client.broadcast("kill", { creature: 1 });
  // @ts-expect-error A position has three numbers.
  zone.spawn({ npc: "w1", brain: "wolf", pos: [0, 0] });

  client.follow("player.1", "oldest", ({ name, data }) => {
    if (name === "gold.take") return { ok: data.amount < 10 };
    // @ts-expect-error The field belongs to another command.
    return { ok: name === "tree.finished" && data.amount === 1 };
  });
  // @ts-expect-error An answer is an object.
  client.follow("player.2", "oldest", () => true);

  return (await client.query("player.1", "state")).trees.map(({ tree }) => tree);
}
