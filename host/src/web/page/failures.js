// One spider's failures: the counts by reason, retrying them, and the kept failures, which are fetched on demand.

/** @import { Detail, Failure } from "./api.js" */
/** @import { Controls } from "./controls.js" */
import { command, failures } from "./api.js";
import { h } from "./dom.js";
import { count, counted, moment } from "./format.js";
import { bar, empty, panel, scroller } from "./parts.js";

export class Failures {
  /** Null until they are asked for. @type {?Failure[]} */
  #kept = null;
  /** @type {?number} */
  #next = null;

  /** @param {Controls} controls */
  constructor(controls) {
    this.controls = controls;
  }

  /** @param {Detail} spider */
  panel({ status }) {
    const reasons = Object.entries(status?.run?.failed ?? {}).filter(([, amount]) => amount > 0);
    reasons.sort(([, a], [, b]) => b - a);
    const rows = reasons.map(([reason, amount]) =>
      h(
        "li",
        { key: reason },
        h("code", {}, reason),
        bar(amount / reasons[0][1], "bad"),
        h("span.number", {}, count(amount)),
        this.controls.button("Retry", () => this.#retry({ reason }), { subject: reason, kind: "small" }),
      ),
    );
    return panel(
      "Failures",
      { aside: this.controls.button("Retry all", () => this.#retry({}), { kind: "small" }) },
      rows.length > 0 ? h("ul.bars.reasons", {}, rows) : empty("None in the latest run."),
      h(
        "details.kept",
        { ontoggle: (event) => this.#toggled(/** @type {HTMLDetailsElement} */ (event.target)) },
        h("summary", {}, "Kept failures of all runs"),
        this.#list(),
      ),
    );
  }

  #list() {
    const [kept, next] = [this.#kept, this.#next];
    if (!kept?.length) return empty(kept ? "None is kept." : "Not loaded yet.");
    const more = next !== null && this.controls.button("Show more", () => this.#load(next), { kind: "small" });
    return scroller(h("ul", {}, kept.map(describe)), more);
  }

  /** @param {HTMLDetailsElement} details */
  #toggled(details) {
    if (details.open) this.controls.perform("Listing the failures", () => this.#load(0));
  }

  /** @param {number} after @returns {Promise<undefined>} */
  async #load(after) {
    const page = await failures(this.controls.name, after);
    this.#kept = after ? [...(this.#kept ?? []), ...page.failures] : page.failures;
    this.#next = page.next;
  }

  /** @param {Record<string, string>} query */
  async #retry(query) {
    const { retried } = await command(this.controls.name, "retry", { query });
    if (this.#kept) this.controls.perform("Listing the failures", () => this.#load(0));
    return { words: retried ? `Queued ${counted(retried, "failure")} again.` : "There is no such failure to retry." };
  }
}

/** @param {Failure} failure */
function describe({ id, run, time, reason, method, url, from, message, text }) {
  return h(
    "li",
    { key: id },
    h("code", {}, url ? `${method} ${url}` : text),
    h("p", {}, h("span.bad", {}, reason), ` ${message}`),
    h("p.faint", {}, `Run ${run}, ${moment(time)}`, from && `, from ${from}`),
  );
}
