import { once } from "node:events";
import { quote, type Report, ThroughlineError, wrap } from "./error.js";
import type { Http } from "./http.js";
import type { Answer, CommandOf, Result } from "./messages.js";
import { retry, untilAborted } from "./retry.js";

const wait = 25_000;

/** Hands one owner's commands to a handler. */
export interface Follower {
  /** The position after the last command that the handler has finished. It moves on even when none comes. */
  readonly position: string;
  /** Goes on from the oldest command that is kept, if reading has paused with the error `trimmed` or `foreign`. */
  resumeFromOldest(): void;
  /** Stops, waits for a handler that is running, and returns the position to store. */
  stop(): Promise<string>;
}

export type RawCommand = CommandOf<string, unknown>;

interface Page {
  commands: RawCommand[];
  position: string;
}

interface ReaderOptions {
  /** With no owner, it reads every command. */
  owner: string | undefined;
  position: string;
  handle: (command: RawCommand) => Result | PromiseLike<Result>;
  reply: (command: RawCommand, answer: Answer) => void;
  report: Report;
}

export class Reader implements Follower {
  readonly #http: Http;
  readonly #options: ReaderOptions;
  readonly #stop = new AbortController();
  readonly #resume = new EventTarget();
  #position: string;
  /** Resolves once the position is no longer the word `latest`, or the reader has stopped. */
  readonly placed: Promise<void>;
  readonly stopped: Promise<void>;

  constructor(http: Http, options: ReaderOptions) {
    this.#http = http;
    this.#options = options;
    this.#position = options.position;
    const { signal } = this.#stop;
    this.placed = this.#position === "latest" ? untilAborted(signal, this.#readPage(0)) : Promise.resolve();
    this.stopped = untilAborted(signal, this.#readAll());
  }

  get position(): string {
    return this.#position;
  }

  resumeFromOldest(): void {
    this.#resume.dispatchEvent(new Event("resume"));
  }

  async stop(): Promise<string> {
    this.#stop.abort();
    await this.stopped;
    return this.#position;
  }

  async #readAll(): Promise<void> {
    await this.placed;
    for (;;) await this.#readPage(wait);
  }

  async #readPage(wait: number): Promise<void> {
    const { signal } = this.#stop;
    const { report } = this.#options;
    const page = await retry(signal, { report }, () => this.#fetch(wait));
    for (const command of page.commands) await retry(signal, { report }, () => this.#apply(command));
    signal.throwIfAborted();
    this.#position = page.position;
  }

  async #fetch(wait: number): Promise<Page> {
    const { signal } = this.#stop;
    const { owner, report } = this.#options;
    const doing = owner ? `read the commands of ${owner}` : "read commands";
    try {
      const params = { after: this.#position, owner, limit: "1000" };
      return await this.#http.request<Page>(["commands"], { doing, signal, params, wait, expect: "commands" });
    } catch (error) {
      if (!(error instanceof ThroughlineError) || error.status !== 410) throw error;
      const resumed = once(this.#resume, "resume", { signal });
      report(error);
      await resumed;
      return { commands: [], position: "oldest" };
    }
  }

  async #apply(command: RawCommand): Promise<void> {
    const { handle, reply, report } = this.#options;
    const doing = `handle ${command.name} for ${quote(command.owner)}`;
    let answer: Result;
    try {
      // Awaiting a plain result would let other code save the game between the effect and the position.
      const result = handle(command);
      answer = isPromise(result) ? await result : result;
    } catch (cause) {
      throw wrap("handler_failed", doing, cause);
    }
    this.#position = command.position;
    try {
      if (command.request && answer) reply(command, answer);
    } catch (cause) {
      report(wrap("bad_event", doing, cause)); // The effect has been applied, so the handler must not run again.
    }
  }
}

function isPromise<T>(value: T | PromiseLike<T>): value is PromiseLike<T> {
  return typeof (value as Partial<PromiseLike<T>> | undefined)?.then === "function";
}
