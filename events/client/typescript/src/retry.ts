import { setTimeout as sleep } from "node:timers/promises";
import { type Report, ThroughlineError } from "./error.js";

const firstPause = 100;
const longestPause = 2000;
const longestRetryAfter = 60_000;

interface Policy {
  /** Is given each error unless it is like the one before, so that an outage is not reported at every attempt. */
  report?: Report;
  isFinal?: (error: ThroughlineError) => boolean;
}

/** Repeats an attempt until it succeeds, its error is final, or the signal aborts. */
export async function retry<T>(
  signal: AbortSignal,
  { report, isFinal }: Policy,
  attempt: () => Promise<T>,
): Promise<T> {
  let last = "";
  for (let pause = firstPause; ; pause = Math.min(2 * pause, longestPause)) {
    signal.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof ThroughlineError) || isFinal?.(error)) throw error;
      if (error.message !== last) report?.(error);
      last = error.message;
      // The random part keeps many games from coming back at the same moment.
      const own = pause * (0.5 + Math.random() / 2);
      const asked = Math.min(error.retryAfter, longestRetryAfter);
      await sleep(Math.max(own, asked), undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }
}

/** Waits for a loop that the signal ends. */
export async function untilAborted(signal: AbortSignal, loop: Promise<void>): Promise<void> {
  try {
    await loop;
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}
