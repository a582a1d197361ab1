// All that a game needs of docs/protocol.md, on the official NATS client.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { AckPolicy, jetstream, jetstreamManager } from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";

const attempts = 8;
const consumerExists = 10148;

/** Sends an event, retrying under one id so that it counts once. */
export async function publish(nats, owner, name, data = {}, id = randomUUID()) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await jetstream(nats).publish(`game.event.${owner}.${name}`, JSON.stringify(data), { msgID: id });
    } catch (cause) {
      if (attempt === attempts) throw new Error(`publish ${name} for ${owner}`, { cause });
      await sleep(50 * 2 ** attempt);
    }
  }
}

/** Reads an owner's committed state. */
export async function query(nats, owner, what) {
  const answer = (await nats.request(`game.query.${owner}.${what}`, "", { timeout: 5000 })).json();
  if (answer.error) throw new Error(`query ${what}: ${answer.error.code}: ${answer.error.message}`);
  return answer;
}

/** Yields commands in order. Each is acknowledged when the loop asks for the next. */
export async function* commands(nats, name) {
  // The game login may not ask about the account, which the manager does by default.
  const manager = await jetstreamManager(nats, { checkAPI: false });
  const settings = {
    durable_name: name,
    filter_subject: "game.command.>",
    ack_policy: AckPolicy.Explicit,
    max_ack_pending: 1, // with more, a redelivery would arrive after newer commands
    ack_wait: nanos(1250), // how long commands wait after a crash
  };
  await manager.consumers.add("GAME_COMMANDS", settings).catch((error) => {
    if (error.code !== consumerExists) throw error;
    return manager.consumers.update("GAME_COMMANDS", name, settings);
  });
  const consumer = await jetstream(nats).consumers.get("GAME_COMMANDS", name);
  let handled;
  for await (const message of await consumer.consume({ expires: 2000 })) {
    const command = message.json();
    // A handler that blocks the process cannot report its progress, so its command comes again.
    if (command.id !== handled) {
      const progress = setInterval(() => nats.isClosed() || message.working(), 250);
      try {
        yield command;
      } finally {
        clearInterval(progress);
      }
    }
    handled = command.id;
    message.ack();
  }
}
