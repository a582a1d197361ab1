import { once } from "node:events";
import { Attempt } from "./attempt.js";
import { quote, type Report, ThroughlineError, wrap } from "./error.js";
import type { Http } from "./http.js";
import type { Answer, CommandOf, Result } from "./messages.js";
import { retry, untilAborted } from "./retry.js";

const wait = 25_000;

/** Hands one owner's commands to a handler. */
export interface Follower {
  /**
   * The position after the last command that the handler has finished. It moves on even when none comes.
   * Inside the handler, it counts that command as handled.
   */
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
    const attempt = Attempt.current;
    return attempt?.reader === this ? attempt.position : this.#position;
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
    const { handle } = this.#options;
    const doing = `handle ${command.name} for ${quote(command.owner)}`;
    const attempt = new Attempt(this, command.position);
    let answer: Result;
    try {
      // Awaiting a plain result would let other code save the game between the effect and the position.
      const result = attempt.run(() => handle(command));
      answer = isPromise(result) ? await result : result;
    } catch (cause) {
      attempt.end(false);
      throw wrap("handler_failed", doing, cause);
    }
    attempt.end(true);
    this.#position = command.position;
    if (command.request && answer) Attempt.outside(() => this.#answer(command, answer, doing));
  }

  /** The effect has been applied, so the handler must not run again, and the quest must hear of it. */
  #answer(command: RawCommand, answer: Answer, doing: string): void {
    const { reply, report } = this.#options;
    try {
      reply(command, answer);
    } catch (cause) {
      report(wrap("bad_event", doing, cause));
      if (typeof answer.ok === "boolean") reply(command, { ok: answer.ok });
    }
  }
}

function isPromise<T>(value: T | PromiseLike<T>): value is PromiseLike<T> {
  return typeof (value as Partial<PromiseLike<T>> | undefined)?.then === "function";
}
