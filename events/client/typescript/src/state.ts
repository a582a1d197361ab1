import { explain } from "./error.js";

export interface SavedEvent {
  /** When the game sent it, in milliseconds since 1970. */
  at: number;
  json: string;
}

/** What the game stores for the client. */
export interface State {
  version: 1;
  position: string;
  /** The start of the client that made it. */
  start: string;
  /** How many events that client had been given. */
  added: number;
  /** The numbers of those that it lacks, because their handlers were still running. */
  omitted: number[];
  outbox: SavedEvent[];
}

export function parseState(text: string): State {
  return explain("bad_state", "read the state", () => {
    const state = JSON.parse(text) as Partial<Record<keyof State, unknown>> | null;
    if (state?.version !== 1) throw new TypeError("it is not a state of this client, or is from a later version");
    const { position, start, added, omitted = [], outbox } = state;
    const whole =
      typeof position === "string" && typeof start === "string" && typeof added === "number" && Array.isArray(omitted);
    if (!whole || !Array.isArray(outbox) || !outbox.every(isSavedEvent)) throw new TypeError("it is damaged");
    return { version: 1, position, start, added, omitted, outbox };
  });
}

function isSavedEvent(value: unknown): value is SavedEvent {
  const { at, json } = (value ?? {}) as Partial<SavedEvent>;
  // An event that is not JSON would spoil every batch that held it.
  return typeof at === "number" && typeof json === "string" && typeof JSON.parse(json) === "object";
}
