import { EventEmitter, on, once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { Client, type ClientOptions, type ThroughlineError } from "../src/index.js";

export interface Exchange {
  url: URL;
  body: string;
  answer: (json: unknown, status?: number, headers?: Record<string, string>) => void;
}

/** A client, and a server whose answers the test gives one by one. */
export async function rig(t: TestContext, options: Partial<ClientOptions> = {}) {
  const emitter = new EventEmitter();
  const queue = <T>(name: string) => {
    const items = on(emitter, name, { signal: AbortSignal.timeout(20_000) });
    return async () => ((await items.next()).value as [T])[0];
  };
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      const url = new URL(request.url ?? "", "http://api");
      emitter.emit(url.pathname.split("/")[2] ?? "", {
        url,
        body,
        answer: (json, status = 200, headers = {}) => response.writeHead(status, headers).end(JSON.stringify(json)),
      } satisfies Exchange);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const client = new Client({ url, onError: (error) => emitter.emit("reported", error), ...options });
  t.after(async () => {
    await client.close(0);
    server.close().closeAllConnections();
  });
  const post = queue<Exchange>("events");
  return {
    client,
    post,
    poll: queue<Exchange>("commands"),
    query: queue<Exchange>("owners"),
    sense: queue<Exchange>("zones"),
    error: queue<ThroughlineError>("reported"),
    /** Accepts the next batch, and returns its events. */
    store: async () => {
      const { body, answer } = await post();
      answer({ results: [] });
      return (JSON.parse(body) as { events: { id: string; name: string; data: unknown }[] }).events;
    },
  };
}

export const refusal = (code: string, more = {}) => ({ error: { code, message: code, ...more } });
export const names = (events: { name: string }[]) => events.map(({ name }) => name);
export const positionOf = (state: string) => (JSON.parse(state) as { position: string }).position;

/** A page of commands for player.1, whose ids and positions are their names. */
export function page(...commands: string[]) {
  return {
    commands: commands.map((name) => ({ id: name, owner: "player.1", name, data: {}, request: true, position: name })),
    position: "end",
  };
}
