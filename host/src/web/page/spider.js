// The view of one spider.

/** @import { Detail } from "./api.js" */
import { chart, legend } from "./charts.js";
import { Controls } from "./controls.js";
import { h } from "./dom.js";
import { Failures } from "./failures.js";
import { count, moment, rate } from "./format.js";
import { fillPanel, itemsPanel, logPanel, outputsPanel, runsPanel, trafficPanel } from "./panels.js";
import { badge, figure, icon, panel, tile } from "./parts.js";
import { errorRate, isSick, lag, nextStart, queue } from "./vitals.js";

/** @param {string} name @param {import("./controls.js").Page} page */
export function spiderView(name, page) {
  const controls = new Controls(name, page);
  const failures = new Failures(controls);
  return (/** @type {Detail} */ spider) => [
    h(
      "div.heading",
      {},
      h("h1", { tabindex: -1 }, name),
      badge(spider.state),
      h("span.faint", {}, spider.nodes.length > 1 && `on ${spider.nodes.join(", ")}`),
      controls.buttons(spider),
    ),
    isSick(spider) && h("ul.troubles", { "aria-label": "Troubles", hold: true }, spider.troubles.map(trouble)),
    spider.waiting && h("p.waiting", { hold: true }, icon("scheduled"), " ", spider.waiting),
    tiles(spider),
    panel("Speed", { aside: legend() }, chart(spider.history)),
    h(
      "div.columns",
      {},
      failures.panel(spider),
      outputsPanel(spider.status?.outputs ?? []),
      runsPanel(spider.runs),
      fillPanel(spider.fill),
      trafficPanel("Hosts", "Host", spider.hosts, "No request has been sent yet."),
      trafficPanel("Proxies", "Proxy", spider.proxies, "No request has gone through a proxy."),
    ),
    controls.pushPanel(),
    itemsPanel(spider.items),
    logPanel(spider.log, spider.nodes.length > 1),
  ];
}

/** @param {string} words */
function trouble(words) {
  return h("li", {}, icon("trouble"), h("p", {}, words));
}

/** @param {Detail} spider */
function tiles(spider) {
  const start = spider.status?.next_start;
  return h(
    "dl.tiles",
    {},
    tile("Speed", rate(spider.speed), "pages a second"),
    tile("Queue", figure(queue(spider)), "requests"),
    tile("Errors", errorRate(spider), "of recent requests"),
    tile("Output lag", figure(lag(spider)), "items"),
    tile("Items", count(spider.totals.items), "since start-up"),
    tile("Next start", nextStart(spider), start ? moment(start) : "no time is set"),
  );
}
