// All spiders, with the sick ones first.

/** @import { Fleet, Spider } from "./api.js" */
import { sparkline } from "./charts.js";
import { h } from "./dom.js";
import { NONE, count, counted, rate } from "./format.js";
import { badge, empty, figure, icon, tile } from "./parts.js";
import { errorRate, isSick, lag, nextStart, queue, total } from "./vitals.js";

/** @type {[string, (spider: Spider) => import("./dom.js").Shape][]} */
const FIGURES = [
  ["Pages/s", (spider) => h("span", { class: !spider.speed && "faint" }, rate(spider.speed))],
  ["Queue", (spider) => figure(queue(spider))],
  ["Errors", (spider) => h("span", { class: !spider.error_rate && "faint" }, errorRate(spider))],
  ["Output lag", (spider) => figure(lag(spider))],
  ["Next start", (spider) => h("span", { class: nextStart(spider) === NONE && "faint" }, nextStart(spider))],
];

let filter = "";

/** @param {Fleet} fleet @param {() => void} redraw */
export function overview({ spiders, node, version }, redraw) {
  const chosen = spiders.filter(passesFilter).sort((a, b) => Number(isSick(b)) - Number(isSick(a)));
  const search = h("input", {
    id: "filter",
    type: "search",
    value: filter,
    placeholder: "Name, state or trouble",
    "aria-label": "Filter",
    autocomplete: "off",
    oninput: (event) => {
      filter = /** @type {HTMLInputElement} */ (event.target).value;
      redraw();
    },
  });
  const tally = `${filter ? `${chosen.length} of ` : ""}${counted(spiders.length, "spider")}`;
  return [
    summary(spiders),
    h(
      "section.panel.fleet",
      { "aria-label": "Spiders" },
      h("header", {}, h("h2", { "aria-live": "polite" }, tally), search),
      chosen.length > 0
        ? list(chosen)
        : empty(filter ? "No spider matches the filter." : "This project has no spider."),
    ),
    h("footer", {}, `Silkpen ${version} on ${node}`),
  ];
}

/** @param {Spider} spider */
function passesFilter(spider) {
  const text = [spider.spider, spider.state, isSick(spider) ? "sick" : "", ...spider.troubles].join(" ").toLowerCase();
  const words = filter.toLowerCase().split(/\s+/);
  return words.every((word) => text.includes(word));
}

/** @param {Spider[]} spiders */
function summary(spiders) {
  const sick = spiders.filter(isSick).length;
  const states = spiders.map((spider) => spider.state);
  const census = [...new Set(states)]
    .sort()
    .map((state) => `${states.filter((s) => s === state).length}\u00a0${state}`);
  const verdict = sick ? `${counted(sick, "spider")} ${sick === 1 ? "needs" : "need"} attention` : "No spider is sick";
  return h(
    "section.summary",
    { "aria-label": "Summary" },
    h(
      "div.verdict",
      { class: sick > 0 && "sick", hold: true },
      icon(sick ? "trouble" : "well"),
      h("div", {}, h("h1", { tabindex: -1 }, verdict), h("p", {}, census.join(" · "))),
    ),
    h(
      "dl.tiles",
      {},
      tile("Speed", rate(total(spiders, (spider) => spider.speed)), "pages a second"),
      tile("Queue", count(total(spiders, queue)), "requests"),
      tile("Output lag", count(total(spiders, lag)), "items"),
      tile("Items", count(total(spiders, (spider) => spider.totals.items)), "since start-up"),
    ),
  );
}

/** @param {Spider[]} spiders */
function list(spiders) {
  const titles = ["Spider", "State", "Speed"].map((title) => h("th", { scope: "col" }, title));
  const figures = FIGURES.map(([title]) => h("th.number", { scope: "col" }, title));
  return h("table", {}, h("thead", {}, h("tr", {}, titles, figures)), spiders.map(entry));
}

/** @param {Spider} spider */
function entry(spider) {
  const link = h("a", { href: `#/${encodeURIComponent(spider.spider)}` }, spider.spider);
  const notes = isSick(spider) ? spider.troubles : spider.waiting ? [spider.waiting] : [];
  const lines = notes.map((note) => h("p", { title: note }, note));
  return h(
    "tbody",
    { key: spider.spider, class: isSick(spider) && "sick", hold: true },
    h(
      "tr.vitals",
      {},
      h("th.name", { scope: "row" }, isSick(spider) && icon("trouble"), link),
      h("td.standing", {}, badge(spider.state)),
      h("td.trend", {}, sparkline(spider.history)),
      FIGURES.map(([title, cell]) => h("td.number", { "data-title": title }, cell(spider))),
    ),
    notes.length > 0 && h("tr.notes", {}, h("td", { colspan: 3 + FIGURES.length }, lines)),
  );
}
