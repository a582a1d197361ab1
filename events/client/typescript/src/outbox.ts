import { setImmediate as nextTurn } from "node:timers/promises";
import { type Report, ThroughlineError } from "./error.js";
import type { Http } from "./http.js";
import { retry, untilAborted } from "./retry.js";
import type { SavedEvent } from "./state.js";

const limit = { events: 65_536, bytes: 64 << 20 };
const batchLimit = { events: 1000, bytes: (4 << 20) - '{"events":[]}'.length };
/** The orchestrator's default, in milliseconds. */
const dedupeWindow = 10 * 60_000;

interface Entry extends SavedEvent {
  /** Its size in a batch, with a comma. */
  bytes: number;
  /** It counts from 1, and is 0 for an event from an earlier start. */
  number: number;
  /** Whether the stream may have it already. */
  mayRepeat: boolean;
  reportedStale?: boolean;
  onStored?: (() => void) | undefined;
}

/** Stores events once each and in order, with one batch in flight. */
export class Outbox {
  readonly #http: Http;
  readonly #report: Report;
  readonly #signal: AbortSignal;
  readonly #entries: Entry[] = [];
  #bytes = 0;
  #added = 0;
  /** The highest number that may be sent. */
  #released: number;
  #batchBytes = batchLimit.bytes;
  readonly #prerequisites: Promise<void>[] = [];
  #sending: Promise<void> | undefined;

  constructor(http: Http, report: Report, signal: AbortSignal, hold = false, saved: SavedEvent[] = []) {
    this.#http = http;
    this.#report = report;
    this.#signal = signal;
    this.#released = hold ? -1 : Infinity;
    for (const event of saved) this.#push({ ...event, number: 0, mayRepeat: true });
  }

  get length(): number {
    return this.#entries.length;
  }

  get added(): number {
    return this.#added;
  }

  get events(): SavedEvent[] {
    return this.#entries.map(({ at, json }) => ({ at, json }));
  }

  /** Resolves when only held events are left, or the signal aborts. */
  async drained(): Promise<void> {
    await this.#sending;
  }

  checkRoom(json: string): void {
    if (this.length >= limit.events || this.#bytes + Buffer.byteLength(json) > limit.bytes) {
      const message = `the outbox is full, with ${this.length} events of ${this.#bytes} bytes`;
      throw new ThroughlineError("outbox_full", message, { event: json });
    }
  }

  add(json: string, onStored?: () => void): void {
    this.#push({ at: Date.now(), json, number: ++this.#added, mayRepeat: false, onStored });
  }

  /** Lets the first `added` events be sent, and those from an earlier start. */
  release(added: number): void {
    this.#released = Math.max(this.#released, added);
    this.#wake();
  }

  /** Starts no batch until the promise has resolved. */
  waitFor(prerequisite: Promise<void>): void {
    this.#prerequisites.push(prerequisite);
  }

  #push(entry: Omit<Entry, "bytes">): void {
    const bytes = Buffer.byteLength(entry.json) + 1;
    this.#entries.push({ ...entry, bytes });
    this.#bytes += bytes;
    this.#wake();
  }

  #wake(): void {
    this.#sending ??= untilAborted(this.#signal, this.#sendAll());
  }

  async #sendAll(): Promise<void> {
    await nextTurn(); // All that the game sends in one tick goes in one batch.
    for (;;) {
      while (this.#prerequisites.length > 0) await Promise.all(this.#prerequisites.splice(0));
      const batch = this.#nextBatch();
      if (batch.length === 0) break;
      await retry(this.#signal, { report: this.#report }, () => this.#post(batch));
    }
    this.#sending = undefined;
  }

  #nextBatch(): Entry[] {
    const batch: Entry[] = [];
    let bytes = 0;
    for (const entry of this.#entries) {
      bytes += entry.bytes;
      const full = batch.length === batchLimit.events || (batch.length > 0 && bytes > this.#batchBytes);
      if (full || entry.number > this.#released) break;
      batch.push(entry);
    }
    return batch;
  }

  /** Throws if the same batch is to be sent again. */
  async #post(batch: Entry[]): Promise<void> {
    this.#reportStale(batch);
    const body = `{"events":[${batch.map(({ json }) => json).join(",")}]}`;
    try {
      await this.#http.request(["events"], { doing: "send events", signal: this.#signal, body, expect: "results" });
    } catch (error) {
      if (error instanceof ThroughlineError && this.#mend(batch, error)) return;
      throw error;
    }
    for (const entry of this.#remove(0, batch.length)) entry.onStored?.();
  }

  /** Reports whether it has removed the cause of a refusal. */
  #mend(batch: Entry[], { status, index = -1, code, message }: ThroughlineError): boolean {
    const refused = batch[index];
    if (status === 400 && refused) {
      this.#remove(index, 1);
      this.#report(new ThroughlineError(code, message, { status, event: refused.json }));
      return true;
    }
    // A proxy may take less than the API does.
    if (status === 413 && batch.length > 1) {
      this.#batchBytes = batch.reduce((sum, { bytes }) => sum + bytes, 0) / 2;
      return true;
    }
    return false;
  }

  #remove(index: number, count: number): Entry[] {
    const removed = this.#entries.splice(index, count);
    for (const { bytes } of removed) this.#bytes -= bytes;
    return removed;
  }

  #reportStale(batch: Entry[]): void {
    const oldest = Date.now() - dedupeWindow;
    for (const entry of batch) {
      if (entry.mayRepeat && entry.at < oldest && !entry.reportedStale) {
        const message = `an event from ${new Date(entry.at).toISOString()} is being sent again, and may count twice`;
        this.#report(new ThroughlineError("stale_event", message, { event: entry.json }));
        entry.reportedStale = true;
      }
      entry.mayRepeat = true;
    }
  }
}
