// One of the server's views, kept fresh for as long as somebody can see the page.

import { query } from "./choices.js";

const REST_PER_WORK = 4;
const LONGEST_REST_MS = 10_000;

export class Feed {
  /** The last answer, or null; `error` is what the server said instead. */
  data = null;
  error = null;
  /** "unreachable" or "logged out". */
  trouble = null;
  #address = null;
  #dueMs = 0;
  #asking = false;

  constructor(view, everyMs, onChange) {
    Object.assign(this, { view, everyMs, onChange });
  }

  /** Call it often. It asks when the parameters are new, or the answer is stale and not `final`. */
  async follow(parameters, final = false) {
    const address = parameters && `api/${this.view}?${query(parameters)}`;
    if (address !== this.#address) {
      [this.#address, this.#dueMs] = [address, 0];
      if (!address) this.data = this.error = null;
    }
    const startedMs = performance.now();
    if (!address || this.#asking || startedMs < this.#dueMs) return;
    this.#asking = true;
    const answer = await ask(address);
    this.#asking = false;
    if (address !== this.#address) return;
    // A large cluster or job is asked less often.
    const restMs = Math.min(LONGEST_REST_MS, REST_PER_WORK * (performance.now() - startedMs));
    const again = !final || !answer.data;
    this.#dueMs = again ? performance.now() + Math.max(this.everyMs, restMs) : Infinity;
    Object.assign(this, answer);
    this.onChange();
  }
}

async function ask(address) {
  try {
    const reply = await fetch(address);
    if (reply.status === 401) return { trouble: "logged out" };
    const body = await reply.json();
    return { data: reply.ok ? body : null, error: reply.ok ? null : body.error, trouble: null };
  } catch {
    return { trouble: "unreachable" };
  }
}
