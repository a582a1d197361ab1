import { setImmediate as nextTurn } from "node:timers/promises";
import { Attempt } from "./attempt.js";
import { type Report, ThroughlineError } from "./error.js";
import type { Http } from "./http.js";
import { retry, untilAborted } from "./retry.js";
import type { SavedEvent, State } from "./state.js";

const limit = { events: 65_536, bytes: 64 << 20 };
const batchLimit = { events: 1000, bytes: (4 << 20) - '{"events":[]}'.length };

export interface OutboxOptions {
  report: Report;
  signal: AbortSignal;
  /** In milliseconds. */
  dedupeWindow: number;
  /** Whether each event waits for `release`. */
  hold?: boolean | undefined;
}

interface Entry extends SavedEvent {
  /** Its size in a batch, with a comma. */
  bytes: number;
  /** It counts from 1, and is 0 for an event from an earlier start. */
  number: number;
  /** Whether it waits for a save. */
  held: boolean;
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
  readonly #dedupeWindow: number;
  readonly #hold: boolean;
  readonly #entries: Entry[] = [];
  /** The events of handlers that are still running. Each joins the entries when its handler succeeds. */
  readonly #tentative = new Map<Entry, Attempt>();
  #bytes = 0;
  #added = 0;
  #batchBytes = batchLimit.bytes;
  readonly #prerequisites: Promise<void>[] = [];
  #sending: Promise<void> | undefined;

  constructor(http: Http, { report, signal, dedupeWindow, hold = false }: OutboxOptions, saved: SavedEvent[] = []) {
    this.#http = http;
    this.#report = report;
    this.#signal = signal;
    this.#dedupeWindow = dedupeWindow;
    this.#hold = hold;
    for (const event of saved) this.#push(this.#admit({ ...event, number: 0, mayRepeat: true }));
  }

  get length(): number {
    return this.#entries.length;
  }

  /** Its part of a state. That has the events of the handler that asks, and of no other that is running. */
  save(): Pick<State, "added" | "omitted" | "outbox"> {
    const entries = [...this.#entries];
    const omitted: number[] = [];
    for (const [entry, attempt] of this.#tentative) {
      if (attempt === Attempt.current) entries.push(entry);
      else omitted.push(entry.number);
    }
    return { added: this.#added, omitted, outbox: entries.map(({ at, json }) => ({ at, json })) };
  }

  /** Resolves when only held events are left, or the signal aborts. */
  async drained(): Promise<void> {
    await this.#sending;
  }

  checkRoom(json: string): void {
    const count = this.length + this.#tentative.size;
    if (count >= limit.events || this.#bytes + Buffer.byteLength(json) > limit.bytes) {
      const message = `the outbox is full, with ${count} events of ${this.#bytes} bytes`;
      throw new ThroughlineError("outbox_full", message, { event: json });
    }
  }

  /** Adds an event. One that is part of an attempt is taken back if that fails, or the next would double it. */
  add(json: string, attempt: Attempt | undefined, onStored?: () => void): void {
    const entry = this.#admit({ at: Date.now(), json, number: ++this.#added, mayRepeat: false, onStored });
    if (!attempt) {
      this.#push(entry);
      return;
    }
    this.#tentative.set(entry, attempt);
    attempt.onEnd((succeeded) => {
      this.#tentative.delete(entry);
      if (succeeded) this.#push(entry);
      else this.#bytes -= entry.bytes;
    });
  }

  /** Lets go of the events of an earlier start, and of the first `added` of this one but for those omitted. */
  release(added: number, omitted: number[]): void {
    const unsaved = new Set(omitted);
    for (const entry of [...this.#entries, ...this.#tentative.keys()]) {
      if (entry.number <= added && !unsaved.has(entry.number)) entry.held = false;
    }
    this.#wake();
  }

  /** Starts no batch until the promise has resolved. */
  waitFor(prerequisite: Promise<void>): void {
    this.#prerequisites.push(prerequisite);
  }

  #admit(event: Omit<Entry, "bytes" | "held">): Entry {
    const bytes = Buffer.byteLength(event.json) + 1;
    this.#bytes += bytes;
    return { ...event, bytes, held: this.#hold };
  }

  #push(entry: Entry): void {
    this.#entries.push(entry);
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
      if (full || entry.held) break;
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
    const oldest = Date.now() - this.#dedupeWindow;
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
