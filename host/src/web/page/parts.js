// The small pieces that the views are made of.

/** @import { Child, Shape } from "./dom.js" */
import { h } from "./dom.js";
import { NONE, capitalised, count } from "./format.js";

const RING = "M8 2.5a5.5 5.5 0 1 0 0 11a5.5 5.5 0 0 0 0-11z";

/** Each state has a shape of its own, so that none is told by its colour alone. */
const ICONS = {
  running: "M5 3.5v9l7.5-4.5z",
  scheduled: `${RING}M8 5v3l2 1.5`,
  idle: RING,
  paused: "M5.5 3.5v9M10.5 3.5v9",
  loading: "M13.5 8A5.5 5.5 0 1 1 8 2.5",
  stopped: "M4 4h8v8h-8z",
  broken: "M4 4l8 8M12 4l-8 8",
  unreachable: `${RING}M4.2 11.8l7.6-7.6`,
  trouble: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  well: "M3 8.5l3.5 3.5l6.5-7.5",
};

/** @param {keyof typeof ICONS} name */
export const icon = (name) =>
  h("svg.icon", { class: name, viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));

/** @param {import("./api.js").State} state */
export const badge = (state) => h("span.state", { class: state }, icon(state), capitalised(state));

/** A count, which recedes when it is nothing. @param {?number} amount */
export const figure = (amount) => h("span", { class: !amount && "faint" }, amount === null ? NONE : count(amount));

/** @param {string} label @param {Child} value @param {string} note */
export const tile = (label, value, note) =>
  h("div.tile", { hold: true }, h("dt", {}, label), h("dd.value", {}, value), h("dd.note", {}, note));

/** @param {string} words */
export const empty = (words) => h("p.empty", {}, words);

/** @param {number} share From 0 to 1. @param {string} [tone] */
export const bar = (share, tone) =>
  h("svg.bar", { class: tone, "aria-hidden": "true" }, h("rect", { width: `${share * 100}%`, height: "100%", rx: 3 }));

/**
 * @param {string} title
 * @param {{aside?: Child, hold?: string}} options
 * @param {(Child | Child[])[]} body
 */
export function panel(title, { aside, hold }, ...body) {
  const header = h("header", {}, h("h2", {}, title), h("div.aside", {}, aside));
  return h("section.panel", { key: title, "aria-label": title, hold: hold ?? true }, header, ...body);
}

/** A part that scrolls, also by keyboard. @param {(Child | Child[])[]} body */
export const scroller = (...body) => h("div.scroller", { tabindex: 0 }, ...body);

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string | number} key
 * @param {[title: string, kind: "text" | "short" | "number", cell: (row: Row) => Child | Child[]][]} columns
 * @returns {Shape}
 */
export function table(rows, key, columns) {
  const head = columns.map(([title, kind]) => h("th", { class: kind, scope: "col" }, title));
  const cells = (/** @type {Row} */ row) => columns.map(([, kind, cell]) => h("td", { class: kind }, cell(row)));
  const body = rows.map((row) => h("tr", { key: key(row) }, cells(row)));
  return scroller(h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)));
}
