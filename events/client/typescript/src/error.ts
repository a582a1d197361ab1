interface Details extends ErrorOptions {
  status?: number;
  retryAfter?: number;
  index?: number | undefined;
  event?: string;
}

/** Every error that the client throws or reports. */
export class ThroughlineError extends Error {
  override readonly name = "ThroughlineError";
  /** One of the HTTP API's codes, such as `unauthorized`, or one of the client's own, such as `unreachable`. */
  readonly code: string;
  /** The HTTP status, if there was an answer. */
  readonly status: number | undefined;
  /** The JSON of the event that the error is about. */
  readonly event: string | undefined;
  /** @internal The pause that the server asked for, in milliseconds. */
  readonly retryAfter: number;
  /** @internal The place in its batch of the event that the server refused. */
  readonly index: number | undefined;

  /** @internal */
  constructor(code: string, message: string, details: Details = {}) {
    super(message, details);
    this.code = code;
    this.status = details.status;
    this.event = details.event;
    this.retryAfter = details.retryAfter ?? 0;
    this.index = details.index;
  }
}

export type Report = (error: ThroughlineError) => void;

/** Makes an error of whatever was thrown while doing something. */
export function wrap(code: string, doing: string, cause: unknown): ThroughlineError {
  return new ThroughlineError(code, `${doing}: ${cause instanceof Error ? cause.message : String(cause)}`, { cause });
}

/** Returns what a function does, and wraps what it throws. */
export function explain<T>(code: string, doing: string, act: () => T): T {
  try {
    return act();
  } catch (cause) {
    throw wrap(code, doing, cause);
  }
}

/** Shows a user's text in a message, on one line and cut short. */
export function quote(text: string): string {
  return JSON.stringify(text.slice(0, 64));
}
