import { explain, quote, ThroughlineError } from "./error.js";
import { stringify } from "./json.js";

const maxDataBytes = 256 << 10;

// \p{Cs} matches half of a surrogate pair, which UTF-8 cannot carry.
const token = /^(?![*>]$)[^. \p{Cc}\p{Cs}]+$/u;
const plainId = /^(?!\p{White_Space})[^\p{Cc}\p{Cs}]+(?<!\p{White_Space})$/u;

/** An event for an owner, or with no owner a broadcast. */
export interface GameEvent {
  id: string;
  owner?: string;
  name: string;
  data: unknown;
}

export function checkOwner(owner: string): void {
  const parts = owner.split(".");
  if (parts.length !== 2 || !parts.every((part) => token.test(part) && Buffer.byteLength(part) <= 128)) {
    const want = "<kind>.<id>, such as player.42, each of up to 128 bytes with no dot, space or control character";
    throw new ThroughlineError("bad_owner", `owner ${quote(owner)}: want ${want}`);
  }
}

export function checkName(name: string): void {
  if (Buffer.byteLength(name) > 256 || !name.split(".").every((part) => token.test(part))) {
    const want = "up to 256 bytes, in parts joined by dots, with no space or control character";
    throw new ThroughlineError("bad_name", `name ${quote(name)}: want ${want}`);
  }
}

/** Checks an event, and returns it as the JSON that the API takes. */
export function encode(event: GameEvent): string {
  const { data, ...head } = event;
  // An owner that is there but undefined is a mistake in the game, and must not become a broadcast.
  if ("owner" in head) checkOwner(head.owner ?? "");
  checkName(head.name);
  return explain("bad_event", `send ${head.name}`, () => {
    if (!plainId.test(head.id) || Buffer.byteLength(head.id) > 512) {
      throw new TypeError(`id ${quote(head.id)}: want 1 to 512 bytes, with no control character or outer space`);
    }
    const text = stringify(data ?? {});
    const bytes = Buffer.byteLength(text);
    if (!text.startsWith("{")) throw new TypeError("data is not an object");
    if (bytes > maxDataBytes) throw new RangeError(`data is ${bytes} bytes, over the limit of ${maxDataBytes}`);
    return `${JSON.stringify(head).slice(0, -1)},"data":${text}}`;
  });
}
