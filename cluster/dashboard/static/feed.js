// One of the server's views.

import { query } from "./choices.js";

export class Feed {
  /** The last answer, or null; `error` is what the server said instead. */
  data = null;
  error = null;
  /** "unreachable" or "logged out". */
  trouble = null;
  #view;
  #address = null;
  #dueMs = 0;

  constructor(view) {
    this.#view = view;
  }

  /** Asks if the parameters are new, or if the last answer has had the time that it was given to last. */
  async refresh(parameters, lastsMs = 0) {
    if (!parameters) return;
    const address = `api/${this.#view}?${query(parameters)}`;
    // An answer that is to last for ever is asked for once more, since the one before was not final.
    const becameFinal = lastsMs === Infinity && this.#dueMs !== Infinity;
    if (address === this.#address && performance.now() < this.#dueMs && !becameFinal) return;
    Object.assign(this, await ask(address));
    this.#address = address;
    this.#dueMs = this.error || this.trouble ? 0 : performance.now() + lastsMs;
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
