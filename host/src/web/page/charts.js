// Speed over time, as a sparkline and as a chart with axes. Both stretch to fit, so nothing needs measuring.

/** @import { Point } from "./api.js" */
import { h } from "./dom.js";
import { clock, count, rate } from "./format.js";
import { empty } from "./parts.js";

/** @typedef {"pages" | "items" | "failed"} Series */

/** @type {Series[]} */
const SERIES = ["pages", "items", "failed"];
const STRETCH = { viewBox: "0 0 100 100", preserveAspectRatio: "none" };
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800];
const MOST_TICKS = 5;

/** @param {Point[]} history */
export function sparkline(history) {
  const top = peak(history, ["pages", "failed"]);
  if (history.length < 2 || top === 0) return h("svg.spark", STRETCH, h("path.grid", { d: "M0 100H100" }));
  const label = `Up to ${rate(peak(history, ["pages"]))} pages a second since ${clock(history[0].at)}`;
  return h("svg.spark", { ...STRETCH, role: "img" }, h("title", {}, label), curves(history, ["pages", "failed"], top));
}

/** @param {Point[]} history */
export function chart(history) {
  if (history.length < 2) return empty("Nothing has been measured yet.");
  const highest = peak(history, SERIES) || 1;
  const power = 10 ** Math.floor(Math.log10(highest / 4));
  const step = power * ([1, 2, 5].find((times) => times * power * 4 >= highest) ?? 10);
  const steps = Math.ceil(highest / step);
  const levels = Array.from({ length: steps + 1 }, (_, nth) => {
    const y = `${100 - (100 * nth) / steps}%`;
    return [h("line.grid", { x2: "100%", y1: y, y2: y }), h("text.level", { x: -8, y }, rate(nth * step))];
  });
  const label = `Pages, items and failures a second since ${clock(history[0].at)}. The peak is ${rate(highest)}.`;
  const plot = h("svg", STRETCH, curves(history, SERIES, steps * step), readings(history));
  return h("div.chart", {}, h("svg", { role: "img", "aria-label": label }, levels.flat(), plot, ticks(history)));
}

export function legend() {
  const sample = (/** @type {Series} */ series) =>
    h("svg", { "aria-hidden": "true" }, h("path.curve", { class: series, d: "M0 5H20" }));
  const entries = SERIES.map((series) => h("span", {}, sample(series), `${series}/s`));
  return h("div.legend", {}, entries);
}

/** @param {Point[]} history @param {Series[]} series */
function peak(history, series) {
  return Math.max(0, ...history.flatMap((point) => series.map((name) => point[name])));
}

/** Where times lie across the plot, from 0 to 100. @param {Point[]} history */
function timeline(history) {
  const [first, last] = [history[0], history[history.length - 1]].map((point) => Date.parse(point.at));
  const x = (/** @type {string | number} */ time) => (100 * (new Date(time).getTime() - first)) / (last - first || 1);
  return { first, last, x };
}

/** @param {Point[]} history @param {Series[]} series @param {number} top */
function curves(history, series, top) {
  const { x } = timeline(history);
  const line = (/** @type {Series} */ name) =>
    `M${history.map((point) => `${x(point.at).toFixed(2)} ${(100 - (100 * point[name]) / top).toFixed(1)}`).join("L")}`;
  const drawn = series.filter((name) => name === "pages" || peak(history, [name]) > 0);
  return [
    h("path.area", { d: `${line("pages")}V100H0z` }),
    ...drawn.map((name) => h("path.curve", { class: name, d: line(name) })),
  ];
}

/** @param {Point[]} history */
function ticks(history) {
  const { first, last, x } = timeline(history);
  const step = 1000 * (TICK_SECONDS.find((seconds) => seconds * 1000 * MOST_TICKS > last - first) ?? 3600);
  const labels = [];
  for (let time = Math.ceil(first / step) * step; time <= last; time += step) {
    const words = step < 60_000 ? clock(time) : clock(time).slice(0, 5);
    labels.push(h("text.tick", { x: `${x(time)}%`, y: "100%", dy: 18 }, words));
  }
  return labels;
}

/** A strip for each point, which gives its figures when pointed at. @param {Point[]} history */
function readings(history) {
  const { x } = timeline(history);
  const width = 100 / (history.length - 1);
  return history.map((point) => {
    const rates = SERIES.map((name) => `${rate(point[name])} ${name}/s`);
    const words = [clock(point.at), ...rates, `${count(point.queued)} queued`].join("\n");
    return h("rect.reading", { x: x(point.at) - width / 2, width, height: 100 }, h("title", {}, words));
  });
}
