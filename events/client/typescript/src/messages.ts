import type { Data } from "./json.js";
import type { Vector } from "./zone-messages.js";

/** The data of the events that every orchestrator understands, by name. */
export interface BuiltInEvents {
  "tree.start": { tree: string; params?: object };
  "tree.stop": { tree: string };
  "state.set": object;
  online: { server?: string };
  offline: { server?: string };
  "server.heartbeat": { server: string; ttl?: number };
  "server.offline": { server: string };
  "quest.accept": { quest: string; params?: object };
  "quest.abandon": { quest: string };
  "quest.choose": { quest: string; choice: string; option: string };
  "quest.claim": object;
  "dialog.start": { dialog: string; lang?: string; params?: object };
  "dialog.language": { lang: string };
  "dialog.choose": { prompt: string; choice?: string | undefined };
  "dialog.end": object;
}

/** The data of the commands that any game may get, by name. */
export interface BuiltInCommands {
  "tree.finished": { tree: string; result: "success" | "failure" | "interrupted"; error?: string };
  "event.rejected": { event: string; sequence: number; reason: string };
  "request.cancelled": { id: string };
  "world.loaded": { save: string };
  "npc.create": { npc: string; template: string; pos: Vector };
  "npc.remove": { npc: string };
  "npc.reset": { npc: string; pos?: Vector };
}

/** The answer to the query `state`. */
export interface OwnerState {
  vars: Data;
  trees: { tree: string; version: number; active: string[]; listening: string[]; set_aside?: boolean }[];
  finished: Record<string, BuiltInCommands["tree.finished"]["result"]>;
}

export type AnyEvents = Record<string, object>;
export type AnyCommands = Record<string, Data>;

/** A game's own types, and the built-in ones that it has not replaced. */
export type With<Own, BuiltIn> = string extends keyof Own ? Own : Own & Omit<BuiltIn, keyof Own>;

export type NameOf<Types> = keyof Types & string;

/** The last arguments of a call, in which data may be left out if it has no required field. */
export type DataAnd<D, Rest extends unknown[] = []> = object extends D ? [data?: D, ...Rest] : [data: D, ...Rest];

export interface CommandOf<Name, D> {
  /** It is never used again. */
  readonly id: string;
  readonly owner: string;
  readonly name: Name;
  readonly data: D;
  /** The tree that sent it, or `""`. */
  readonly tree: string;
  /** When it was sent, in RFC 3339 form. */
  readonly at: string;
  /** A reward's key, which stays the same if it is earned again after a load. */
  readonly key?: string;
  /** Whether a node is waiting for an answer. */
  readonly request?: boolean;
  /** The position just after this command. */
  readonly position: string;
}

type OneOf<Types> = { [Name in NameOf<Types>]: CommandOf<Name, Types[Name]> }[NameOf<Types>];

/** What the orchestrator asks of the game. Checking its `name` narrows the type of its `data`. */
export type Command<Commands = AnyCommands> = OneOf<With<Commands, BuiltInCommands>>;

/** The game's answer to a request. */
export interface Answer {
  ok: boolean;
  data?: object;
}

// eslint-disable-next-line @typescript-eslint/no-invalid-void-type -- Most handlers have no return statement.
export type Result = Answer | void;

/**
 * Applies a command. What it returns answers a request. If it throws, its events and replies are taken back,
 * it is called again, and later commands wait.
 */
export type Handler<Commands = AnyCommands> = (command: Command<Commands>) => Result | PromiseLike<Result>;
