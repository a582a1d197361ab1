import { ThroughlineError, wrap } from "./error.js";
import { parse } from "./json.js";

/** How long an answer may take, in milliseconds, on top of any wait that was asked for. */
const patience = 15_000;

export interface Call {
  /** What the request is for, with which each error begins. */
  doing: string;
  signal: AbortSignal;
  params?: Record<string, string | undefined>;
  /** A body makes it a POST. */
  body?: string;
  /** How long the server may wait before it answers, in milliseconds. */
  wait?: number;
  /** A field that the answer must have. It tells the API from another server that answers 200. */
  expect?: string;
}

/** Makes single requests of the HTTP API. */
export class Http {
  readonly #base: string;
  readonly #headers: Headers;

  constructor(url: string | URL, token: string | undefined) {
    const base = URL.canParse(String(url)) ? new URL(url) : undefined;
    if (!base || !/^https?:$/.test(base.protocol) || base.username || base.password) {
      throw new ThroughlineError("bad_option", "url: want one such as http://127.0.0.1:8080, with no login in it");
    }
    this.#base = `${base.origin}${base.pathname.replace(/\/$/, "")}/v1/`;
    this.#headers = new Headers({ "content-type": "application/json" });
    if (token) this.#headers.set("authorization", `Bearer ${token}`);
  }

  async request<Answer>(path: string[], call: Call): Promise<Answer> {
    const url = new URL(this.#base + path.map(encodeURIComponent).join("/"));
    for (const [name, value] of Object.entries(call.params ?? {})) {
      if (value !== undefined) url.searchParams.set(name, value);
    }
    if (call.wait) url.searchParams.set("wait", `${call.wait}ms`);

    const [response, text] = await this.#fetch(url, call);
    const answer = parseObject(text);
    if (response.ok && answer && (!call.expect || call.expect in answer)) return answer as Answer;

    const { error } = (answer ?? {}) as { error?: { code?: string; message?: string; index?: number } };
    const { status, headers } = response;
    const reason = error?.message ?? `${url.origin} gave an answer that is not the API's`;
    throw new ThroughlineError(error?.code ?? "bad_answer", `${call.doing}: ${status}: ${reason}`, {
      status,
      index: error?.index,
      retryAfter: 1000 * (Number(headers.get("retry-after")) || 0),
    });
  }

  async #fetch(url: URL, { doing, signal, body, wait = 0 }: Call): Promise<[Response, string]> {
    signal.throwIfAborted();
    // AbortSignal.any would do this, but in Node.js 20 it leaks for as long as `signal` lives.
    const request = new AbortController();
    const abort = () => request.abort(new Error("no answer came in time"));
    const timer = setTimeout(abort, patience + wait);
    signal.addEventListener("abort", abort);
    try {
      const response = await fetch(url, {
        ...(body !== undefined && { method: "POST", body }),
        headers: this.#headers,
        signal: request.signal,
      });
      return [response, await response.text()];
    } catch (error) {
      // The error itself says only "fetch failed". A host with several addresses has a cause for each.
      const { cause = error } = error as Error;
      const first: unknown = cause instanceof AggregateError ? cause.errors[0] : cause;
      throw wrap("unreachable", `${doing}: reach ${url.origin}`, first);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    }
  }
}

function parseObject(text: string): object | null {
  try {
    const value = parse(text);
    return typeof value === "object" ? value : null;
  } catch {
    return null;
  }
}
