import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { Attempt } from "./attempt.js";
import { explain, type Report, ThroughlineError } from "./error.js";
import { checkName, checkOwner, encode, type GameEvent } from "./event.js";
import { type Call, Http } from "./http.js";
import { type Data, stringify } from "./json.js";
import type { AnyCommands, AnyEvents, Answer, BuiltInEvents, Command, DataAnd } from "./messages.js";
import type { Handler, NameOf, OwnerState, With } from "./messages.js";
import { Outbox } from "./outbox.js";
import { type Follower, type RawCommand, Reader } from "./reader.js";
import { retry } from "./retry.js";
import { parseState, type State } from "./state.js";
import type { Intent } from "./zone-messages.js";
import { Zone } from "./zone.js";

export interface ClientOptions<Commands = AnyCommands> {
  /** Where the orchestrator serves its HTTP API, such as `http://127.0.0.1:8080`. */
  url: string | URL;
  /** The orchestrator's `--game-token`. */
  token?: string | undefined;
  /** What `state` gave when the game was last saved. */
  state?: string | undefined;
  /** Where reading starts if there is no state. The default is `oldest`. */
  from?: "oldest" | "latest";
  /** Holds each event and reply until `saved` is given a state that has it. */
  holdUntilSaved?: boolean;
  /** The orchestrator's `--dedupe-window` in milliseconds, if it is not 10 minutes. */
  dedupeWindow?: number;
  /** Is given every owner's commands, in order and one at a time. A sharded game uses `follow` instead. */
  onCommand?: Handler<Commands>;
  /** Is told of whatever goes wrong in the background. The default prints it. */
  onError?: (error: ThroughlineError) => void;
}

export interface SendOptions {
  /** An id of the game's own, unique in the world. Events with one id count once within the dedupe window. */
  id?: string;
}

export interface QueryOptions {
  args?: object;
  /** For how many milliseconds an outage is retried. The default is a minute. */
  patience?: number;
}

type Known<Events> = With<Events, BuiltInEvents>;
type SendArguments<D> = DataAnd<D, [options?: SendOptions]>;

/**
 * Connects a game to an orchestrator. `Events` and `Commands` give the data of the game's own, by name.
 * They are not checked at run time.
 */
export class Client<Events = AnyEvents, Commands = AnyCommands> {
  readonly #http: Http;
  readonly #report: Report;
  readonly #stop = new AbortController();
  /** Each id begins with it, so a game that goes back to an older save never uses one again. */
  readonly #start = randomBytes(12).toString("base64url");
  #ids = 0;
  readonly #outbox: Outbox;
  /** Zones start afresh with the game, so their events are neither held nor saved. */
  readonly #zoneOutbox: Outbox;
  readonly #firstPosition: string;
  readonly #reader: Reader | undefined;
  readonly #followers = new Map<string, Reader>();
  readonly #zones = new Map<string, Zone>();
  #closing: Promise<number> | undefined;

  constructor(options: ClientOptions<Commands>) {
    const { onCommand, onError = printError, holdUntilSaved, dedupeWindow = 10 * 60_000 } = options;
    const state = options.state ? parseState(options.state) : undefined;
    const { signal } = this.#stop;
    setMaxListeners(0, signal); // Each query in flight is a listener.
    this.#http = new Http(options.url, options.token);
    // An onError that throws is an uncaught exception, and leaves no loop of the client half done.
    this.#report = (error) => queueMicrotask(() => Attempt.outside(() => onError(error)));
    const sending = { report: this.#report, signal, dedupeWindow };
    this.#outbox = new Outbox(this.#http, { ...sending, hold: holdUntilSaved }, state?.outbox);
    this.#zoneOutbox = new Outbox(this.#http, sending);
    this.#firstPosition = state?.position ?? options.from ?? "oldest";
    this.#reader = onCommand && this.#read(undefined, this.#firstPosition, onCommand);
    if (state) this.#release(state);
  }

  /** Puts an owner's event in the outbox. It throws if the event is malformed or the outbox is full. */
  send<Name extends NameOf<Known<Events>>>(
    owner: string,
    name: Name,
    ...rest: SendArguments<Known<Events>[Name]>
  ): void {
    const [data, { id = this.#newId() } = {}] = rest;
    this.#add(this.#outbox, { id, owner, name, data }, Attempt.current);
  }

  /** Sends an event to every node that awaits a broadcast of that name. */
  broadcast<Name extends NameOf<Known<Events>>>(name: Name, ...rest: SendArguments<Known<Events>[Name]>): void {
    const [data, { id = this.#newId() } = {}] = rest;
    this.#add(this.#outbox, { id, name, data }, Attempt.current);
  }

  /** Answers a request whose handler returned nothing. The first answer is the one that counts. */
  reply({ id, owner }: Pick<Command, "id" | "owner">, { ok, data }: Answer): void {
    this.#stop.signal.throwIfAborted();
    if (typeof ok !== "boolean") throw new ThroughlineError("bad_event", "an answer needs `ok`, true or false");
    // A full outbox takes a reply too, since the game has already done what was asked.
    this.#outbox.add(encode({ id: `reply:${id}`, owner, name: "reply", data: { to: id, ok, data } }), Attempt.current);
  }

  /** Reads an owner's committed state, which may not yet reflect an event that was just sent. */
  query(owner: string, what: "state", options?: QueryOptions): Promise<OwnerState>;
  query<Result = Data>(owner: string, what: string, options?: QueryOptions): Promise<Result>;
  async query(owner: string, what: string, { args, patience }: QueryOptions = {}): Promise<unknown> {
    checkOwner(owner);
    checkName(what);
    const doing = `ask ${what} of ${owner}`;
    const params = { args: args && explain("bad_arguments", doing, () => stringify(args)) };
    return this.#ask(["owners", owner, what], { doing, params }, patience);
  }

  /**
   * The outbox and the position. Store it in the same write as the game's save, and give it back at the start.
   * Inside `onCommand`, it counts that command as handled.
   */
  get state(): string {
    const position = this.#reader?.position ?? this.#firstPosition;
    return JSON.stringify({ version: 1, position, start: this.#start, ...this.#outbox.save() } satisfies State);
  }

  /** Says that a state is safely stored, which releases the events that `holdUntilSaved` was holding in it. */
  saved(state: string): void {
    this.#release(parseState(state));
  }

  /** Goes on from the oldest command that is kept, if reading has paused with the error `trimmed` or `foreign`. */
  resumeFromOldest(): void {
    this.#reader?.resumeFromOldest();
  }

  /** Returns the position of now. A sharded game stores it with each player that it creates. */
  async latest(): Promise<string> {
    const call = { doing: "find the latest position", params: { after: "latest" }, expect: "position" };
    return (await this.#ask<{ position: string }>(["commands"], call)).position;
  }

  /** Hands over one owner's commands after a position. */
  follow(owner: string, position: string, handler: Handler<Commands>): Follower {
    checkOwner(owner);
    this.#checkNew(this.#followers, owner);
    if (!position) throw new ThroughlineError("bad_option", `follow ${owner}: want a position`);
    const reader = this.#read(owner, position, handler);
    this.#followers.set(owner, reader);
    void reader.stopped.then(() => this.#followers.delete(owner));
    return reader;
  }

  /** Opens the zone with a bare id, such as `forest`. It drops the zone's NPCs, so the game must then spawn them. */
  zone(id: string, onIntent: (intent: Intent) => void): Zone {
    const owner = `zone.${id}`;
    this.#checkNew(this.#zones, owner);
    const zone = new Zone(this.#http, {
      id,
      onIntent: (intent) => Attempt.outside(() => onIntent(intent)),
      report: this.#report,
      send: (name, data, onStored) =>
        this.#add(this.#zoneOutbox, { id: this.#newId(), owner, name, data }, undefined, onStored),
      onClose: () => this.#zones.delete(owner),
    });
    this.#zones.set(owner, zone);
    return zone;
  }

  /**
   * Stops reading, waits for the handlers that are running, and gives the outbox `patience` milliseconds to empty.
   * It returns how many events are left in `state`. A handler may call it, but must not await it.
   */
  close(patience = 5000): Promise<number> {
    return (this.#closing ??= this.#close(patience));
  }

  async #close(patience: number): Promise<number> {
    for (const zone of this.#zones.values()) zone.close();
    await Promise.all([this.#reader, ...this.#followers.values()].map(async (reader) => reader?.stop()));
    const stop = () => this.#stop.abort(closed());
    const timer = setTimeout(stop, Math.min(patience, 2 ** 31 - 1));
    await Promise.all([this.#outbox.drained(), this.#zoneOutbox.drained()]);
    clearTimeout(timer);
    stop();
    return this.#outbox.length;
  }

  /** Makes a request that somebody is waiting for, so only an outage is retried. */
  #ask<Result>(path: string[], call: Omit<Call, "signal">, patience = 60_000): Promise<Result> {
    const { signal } = this.#stop;
    const deadline = performance.now() + patience;
    const isFinal = ({ status = 503 }: ThroughlineError) =>
      ![429, 502, 503, 504].includes(status) || performance.now() >= deadline;
    return retry(signal, { isFinal }, () => this.#http.request<Result>(path, { ...call, signal }));
  }

  #release({ position, start, added, omitted }: State): void {
    // A game that went back to a state with no real position would miss the commands that its events caused.
    if (position !== "latest" || !this.#reader) this.#outbox.release(start === this.#start ? added : 0, omitted);
  }

  #newId(): string {
    return `${this.#start}-${++this.#ids}`;
  }

  #add(outbox: Outbox, event: GameEvent, attempt: Attempt | undefined, onStored?: () => void): void {
    this.#stop.signal.throwIfAborted();
    const json = encode(event);
    outbox.checkRoom(json);
    outbox.add(json, attempt, onStored);
  }

  #read(owner: string | undefined, position: string, handler: Handler<Commands>): Reader {
    const reader = new Reader(this.#http, {
      owner,
      position,
      handle: (command: RawCommand) => handler(command as Command<Commands>),
      reply: (command, answer) => this.reply(command, answer),
      report: this.#report,
    });
    // An event that went out before `latest` was looked up could cause a command that is never read.
    if (position === "latest") {
      for (const outbox of [this.#outbox, this.#zoneOutbox]) outbox.waitFor(reader.placed);
    }
    return reader;
  }

  #checkNew(open: ReadonlyMap<string, unknown>, owner: string): void {
    if (this.#closing) throw closed();
    if (open.has(owner)) throw new ThroughlineError("already_open", `this client already has ${owner} open`);
  }
}

function closed(): ThroughlineError {
  return new ThroughlineError("closed", "the client is closed");
}

function printError(error: ThroughlineError): void {
  console.error(`throughline: ${error.message}`, ...(error.code === "handler_failed" ? [error.cause] : []));
}
