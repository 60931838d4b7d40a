// Steering one spider: the buttons, the form for pushing, and the words that say what came of each.

/** @import { Detail } from "./api.js" */
import { Refusal, command } from "./api.js";
import { h } from "./dom.js";
import { count, counted } from "./format.js";
import { panel } from "./parts.js";

/**
 * @typedef {{words: string, isBad?: boolean}} Notice
 * @typedef {{redraw: () => void, report: (notice: Notice) => void}} Page
 */

/** @type {Record<string, string>} */
const STARTED = {
  now: "A run is starting.",
  "already-running": "It is already running.",
  "after-this-run": "A run will start after this one.",
  "when-resumed": "A run will start when it is resumed.",
  "when-a-host-runs": "A run will start when a host runs it.",
};

export class Controls {
  /** The actions that await an answer. @type {Set<string>} */
  #busy = new Set();
  /** What the last push set aside. @type {{line: number, message: string}[]} */
  #refusals = [];

  /** @param {string} name @param {Page} page */
  constructor(name, page) {
    this.name = name;
    this.page = page;
  }

  /** @param {Detail} spider */
  buttons({ status }) {
    const start = async () => ({ words: STARTED[(await command(this.name, "start")).started] });
    const [label, verb, done] = status?.paused ? ["Resume", "resume", "resumed"] : ["Pause", "pause", "paused"];
    const toggle = async () => ({
      words: (await command(this.name, verb)).changed ? `It is ${done}.` : `It was already ${done}.`,
    });
    return h("div.buttons", {}, this.button(label, toggle), this.button("Start", start, { kind: "primary" }));
  }

  /**
   * @param {string} label
   * @param {() => Promise<Notice | undefined>} act
   * @param {{subject?: string, kind?: string}} [options]
   */
  button(label, act, { subject, kind } = {}) {
    const action = subject ? `${label} ${subject}` : label;
    // A button that is truly disabled would lose the focus.
    const state = { "aria-label": action, "aria-disabled": this.#busy.has(action) };
    return h("button", { type: "button", class: kind, ...state, onclick: () => this.perform(action, act) }, label);
  }

  /** @param {string} action @param {() => Promise<Notice | undefined>} act */
  async perform(action, act) {
    if (this.#busy.has(action)) return;
    this.#busy.add(action);
    this.page.redraw();
    const notice = await act().catch((error) => ({
      words:
        error instanceof Refusal
          ? `${action} failed: ${error.message}`
          : `${action} got no answer from the host, and may not have been done.`,
      isBad: true,
    }));
    this.#busy.delete(action);
    if (notice) this.page.report({ ...notice, words: `${this.name}: ${notice.words}` });
    this.page.redraw();
  }

  pushPanel() {
    const refusals = this.#refusals.map(({ line, message }) => h("li", {}, `Line ${line}: ${message}`));
    const box = { id: "lines", rows: 2, spellcheck: "false", "aria-label": "Lines to push" };
    return panel(
      "Push",
      { aside: this.button("Push", () => this.#push(), { kind: "small" }) },
      h("textarea", { ...box, placeholder: "One URL or JSON message a line" }),
      refusals.length > 0 && h("ul.refusals.bad", {}, refusals),
    );
  }

  /** @returns {Promise<Notice>} */
  async #push() {
    const box = /** @type {HTMLTextAreaElement} */ (document.getElementById("lines"));
    const body = box.value;
    if (!body.trim()) return { words: "Type a URL or a JSON message to push.", isBad: true };
    const { pushed, set_aside: setAside, refusals } = await command(this.name, "push", { body });
    this.#refusals = refusals;
    if (setAside) return { words: `Pushed ${counted(pushed, "line")}, and set ${count(setAside)} aside.`, isBad: true };
    if (box.value === body) box.value = "";
    return { words: `Pushed ${counted(pushed, "line")}.` };
  }
}
