import { AsyncLocalStorage } from "node:async_hooks";

const running = new AsyncLocalStorage<Attempt | undefined>();

/**
 * One call of a command's handler. What it sends takes effect together with its position, or not at all.
 * Handlers may run at the same time, so the code that belongs to each is followed across `await`.
 */
export class Attempt {
  readonly reader: object;
  /** The position just after the command. */
  readonly position: string;
  readonly #endings: ((succeeded: boolean) => void)[] = [];
  #ended = false;

  constructor(reader: object, position: string) {
    this.reader = reader;
    this.position = position;
  }

  /** The attempt that the caller is part of. A timer that outlives its handler is part of none. */
  static get current(): Attempt | undefined {
    const attempt = running.getStore();
    return attempt && !attempt.#ended ? attempt : undefined;
  }

  /** Runs a callback that is no part of a handler, even if a handler started the work that led to it. */
  static outside(callback: () => void): void {
    running.run(undefined, callback);
  }

  run<T>(handler: () => T): T {
    return running.run(this, handler);
  }

  onEnd(ending: (succeeded: boolean) => void): void {
    this.#endings.push(ending);
  }

  end(succeeded: boolean): void {
    this.#ended = true;
    for (const ending of this.#endings.splice(0)) ending(succeeded);
  }
}
