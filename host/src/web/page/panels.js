// The panels of a spider's view that only show facts.

/** @import { Fill, Item, Line, Output, Run, Traffic } from "./api.js" */
import { h } from "./dom.js";
import { NONE, capitalised, count, counted, moment, percent, span, sum } from "./format.js";
import { bar, empty, figure, icon, panel, scroller, table } from "./parts.js";

/** @param {Run[]} runs */
export function runsPanel(runs) {
  const outcome = (/** @type {Run} */ run) => [
    h("span", { class: run.outcome === "partial" && "bad" }, capitalised(run.outcome)),
    run.cut && h("span.faint", {}, ` ${run.cut}`),
  ];
  const rows = table(runs, (run) => run.id, [
    ["Run", "short", (run) => String(run.id)],
    ["Outcome", "short", outcome],
    ["Started", "short", (run) => moment(run.started)],
    ["Took", "number", (run) => (run.seconds === null ? NONE : span(run.seconds))],
    ["Done", "number", (run) => figure(run.done)],
    ["Failed", "number", (run) => figure(sum(Object.values(run.failed)))],
    ["Skipped", "number", (run) => figure(sum(Object.values(run.skipped)))],
    ["Items", "number", (run) => figure(run.items)],
  ]);
  return panel("Runs", {}, runs.length > 0 ? rows : empty("It hasn't run yet."));
}

/** @param {Output[]} outputs */
export function outputsPanel(outputs) {
  const describe = (/** @type {Output} */ { name, removed, error }) => [
    h("code", {}, name),
    removed && h("p.faint", {}, "No longer in the config"),
    error && h("p.bad", {}, icon("trouble"), " ", error),
  ];
  const rows = table(outputs, (output) => output.name, [
    ["Output", "text", describe],
    ["Items behind", "number", (output) => figure(output.backlog)],
  ]);
  return panel("Outputs", {}, outputs.length > 0 ? rows : empty("None is known yet."));
}

/** @param {string} title @param {string} subject @param {Traffic[]} traffic @param {string} otherwise */
export function trafficPanel(title, subject, traffic, otherwise) {
  const rows = table(traffic, (row) => row.name, [
    [subject, "text", (row) => h("code", {}, row.name)],
    ["Requests", "number", (row) => figure(row.requests)],
    ["Errors", "number", (row) => figure(row.errors)],
    ["Mean", "number", (row) => `${count(row.ms)} ms`],
    ["Last", "number", (row) => [row.last, h("span.faint", {}, ` ${moment(row.at)}`)]],
  ]);
  return panel(title, {}, traffic.length > 0 ? rows : empty(otherwise));
}

/** @param {Fill[]} fill */
export function fillPanel(fill) {
  const field = (/** @type {[string, number]} */ [name, filled]) =>
    h(
      "li",
      { class: filled === 0 && "bad" },
      h("code", {}, name),
      bar(filled / 100),
      h("span.number", {}, percent(filled)),
    );
  const types = fill.flatMap(({ item, items, fields }) => [
    h("h3", {}, item, h("span.faint", {}, ` ${counted(items, "item")}`)),
    h("ul.bars", {}, fields.map(field)),
  ]);
  return panel("Fill rates", {}, fill.length > 0 ? scroller(types) : empty("No run has had items yet."));
}

/** @param {Item[]} items */
export function itemsPanel(items) {
  const entry = (/** @type {Item} */ { at, type, item }) => {
    const json = (indent = 0) => (typeof item === "string" ? `${item}…` : JSON.stringify(item, null, indent));
    const line = h("summary", {}, h("time", {}, moment(at)), h("b", {}, type), h("code", {}, json()));
    return h("details.item", {}, line, h("pre", {}, json(2)));
  };
  // Newer items would push out the one that is being read.
  return panel("Latest items", { hold: "details[open]" }, items.length > 0 ? items.map(entry) : empty("None yet."));
}

/** @param {Line[]} log @param {boolean} hasManyNodes */
export function logPanel(log, hasManyNodes) {
  const entry = (/** @type {Line} */ { at, node, channel, text }) =>
    h(
      "li",
      { key: `${at} ${node} ${text}` },
      h("time", {}, moment(at)),
      h("b", { class: channel === "errors" && "bad" }, channel),
      h("code", {}, hasManyNodes && h("span.faint", {}, `${node} `), text),
    );
  const lines = scroller(h("ul.log", {}, log.toReversed().map(entry)));
  return panel("Log", { aside: "newest first" }, log.length > 0 ? lines : empty("Nothing has been logged."));
}
