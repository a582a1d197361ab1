import { type Report, ThroughlineError, wrap } from "./error.js";
import type { Http } from "./http.js";
import { retry, untilAborted } from "./retry.js";
import { SenseWriter, type Snapshot, snapshot } from "./sense.js";
import type { Entity, Intent, Spawn, ZoneEvents } from "./zone-messages.js";

interface SenseAnswer {
  intents: Intent[];
  cursor: string;
  gap?: boolean;
  resync?: boolean;
  rejected?: string;
}

interface ZoneOptions {
  id: string;
  onIntent: (intent: Intent) => void;
  send: (name: string, data: object, onStored?: () => void) => void;
  report: Report;
  onClose: () => void;
}

/** Connects a game loop to one zone of NPCs. No call waits for the network. */
export class Zone {
  readonly #http: Http;
  readonly #options: ZoneOptions;
  readonly #stop = new AbortController();
  readonly #writer = new SenseWriter();
  #latest: Snapshot = new Map();
  /** Whether the game has called `sense` since the last messages were written. */
  #due = false;
  /** Whether sense must wait: for the last to be answered or, at first, for `reset` to be stored. */
  #busy = true;
  #cursor: string | undefined;
  /** The id of each NPC's last move. */
  readonly #moves = new Map<string, number>();
  /** The NPCs whose heads have a standing intent. */
  readonly #heads = new Set<string>();

  /** @internal */
  constructor(http: Http, options: ZoneOptions) {
    this.#http = http;
    this.#options = options;
    options.send("reset", {}, () => this.#start());
  }

  /** Sends an event to the zone, such as `attacked`. */
  send<Name extends keyof ZoneEvents>(name: Name, data: ZoneEvents[Name]): void {
    this.#stop.signal.throwIfAborted();
    const { npc = "" } = data as { npc?: string };
    this.#options.send(name, data, name === "npc.spawn" ? () => this.#writer.spawned(npc) : undefined);
    if (name === "npc.spawn" || name === "npc.despawn") {
      this.#moves.delete(npc);
      this.#heads.delete(npc);
    }
  }

  /** Gives a brain to a body that the game has made. */
  spawn(spawn: Spawn): void {
    this.send("npc.spawn", spawn);
  }

  despawn(npc: string): void {
    this.send("npc.despawn", { npc });
  }

  /** Reports that a move has ended. By default it is the last that `onIntent` was given for the NPC. */
  arrived(npc: string, move = this.#moves.get(npc)): void {
    this.send("arrived", { npc, move });
  }

  /** Reports that there is no way to the goal of a move, or to the target of an attack. */
  moveFailed(npc: string, move = this.#moves.get(npc)): void {
    this.send("move.failed", { npc, move });
  }

  /** Answers the intent `check_sight`, with the next sense. */
  sight(npc: string, target: string, clear: boolean): void {
    this.#writer.sight(npc, target, clear);
  }

  /**
   * Takes everything that is in the zone, and sends what has changed. An entity that is left out is gone.
   * Call it every tick, since intents come only in answer to it.
   */
  sense(entities: Iterable<Entity>): void {
    this.#stop.signal.throwIfAborted();
    this.#latest = snapshot(entities);
    this.#due = true;
    if (!this.#busy) this.#start();
  }

  /** Stops sense and intents. Events that are in the outbox are still sent. */
  close(): void {
    if (this.#stop.signal.aborted) return;
    this.#stop.abort(new ThroughlineError("closed", `zone ${this.#options.id} is closed`));
    this.#options.onClose();
  }

  #start(): void {
    void untilAborted(this.#stop.signal, this.#senseWhileDue());
  }

  async #senseWhileDue(): Promise<void> {
    this.#busy = true;
    while (this.#due) await retry(this.#stop.signal, this.#options, () => this.#exchange());
    this.#busy = false;
  }

  async #exchange(): Promise<void> {
    const { id } = this.#options;
    const call = { doing: `send sense to ${id}`, signal: this.#stop.signal, expect: "cursor" };
    this.#due = false;
    try {
      for (const body of this.#writer.write(this.#latest)) {
        const params = { after: this.#cursor };
        this.#receive(await this.#http.request<SenseAnswer>(["zones", id, "sense"], { ...call, params, body }));
      }
    } catch (error) {
      this.#writer.full = true;
      throw error;
    }
  }

  #receive({ intents, cursor, gap, resync, rejected }: SenseAnswer): void {
    const { id, report } = this.#options;
    this.#cursor = cursor;
    if (resync) this.#writer.full = true;
    if (rejected) report(new ThroughlineError("bad_sense", `zone ${id} refused sense: ${rejected}`));
    // After a gap the zone repeats each standing intent, but none that frees a head.
    if (gap) for (const npc of [...this.#heads]) this.#deliver({ npc, do: "look" });
    for (const intent of intents) this.#deliver(intent);
  }

  #deliver(intent: Intent): void {
    if (this.#stop.signal.aborted) return;
    const { npc } = intent;
    if (intent.do === "move") this.#moves.set(npc, intent.move);
    else if (takesBody(intent)) this.#moves.delete(npc);
    if (intent.do === "look" && !intent.target && !intent.to) this.#heads.delete(npc);
    else if (intent.do === "look" || intent.do === "aim" || intent.part === "head") this.#heads.add(npc);
    try {
      this.#options.onIntent(intent);
    } catch (cause) {
      this.#options.report(wrap("handler_failed", `handle the intent ${intent.do} of ${npc}`, cause));
    }
  }
}

function takesBody(intent: Intent): boolean {
  return intent.do === "attack" ? !intent.once : ["follow", "stop"].includes(intent.do) || intent.part === "body";
}
