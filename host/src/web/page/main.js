// Follows the route (`#/` or `#/SPIDER`), polls the host while the page is visible, and draws what it last heard.

import * as api from "./api.js";
import { h, patch } from "./dom.js";
import { outage, toast, tokenPrompt, topBar } from "./frame.js";
import { overview } from "./overview.js";
import { empty } from "./parts.js";
import { spiderView } from "./spider.js";
import { isSick } from "./vitals.js";

const POLL_MS = 2000;
const NOTICE_MS = 8000;

/** @type {?api.Fleet} */
let fleet = null;
/** @type {?number} */
let updated = null;
/** Why the last poll failed. @type {?Error} */
let fault = null;
/** @type {?import("./controls.js").Notice} */
let notice = null;
let route = readRoute();
let overviewScroll = 0;
let polls = 0;
let timer = 0;

function readRoute() {
  // Unlike `decodeURIComponent`, this takes a stray percent sign.
  const name = new URLSearchParams(`name=${location.hash.replace(/^#\/?/, "")}`).get("name") ?? "";
  return { name, view: spiderView(name, { redraw: draw, report }), detail: /** @type {?api.Detail} */ (null) };
}

function needsToken() {
  return fault instanceof api.Refusal && fault.status === 401;
}

async function poll() {
  clearTimeout(timer);
  const nth = ++polls;
  const { name } = route;
  try {
    const all = await api.fleet();
    const detail = all.spiders.some(({ spider }) => spider === name) ? await api.detail(name) : null;
    // A later poll has begun, for another route or after a command, and it takes over.
    if (nth !== polls) return;
    [fleet, route.detail, updated, fault] = [all, detail, Date.now(), null];
  } catch (error) {
    if (nth !== polls) return;
    fault = /** @type {Error} */ (error);
  }
  if (!document.hidden && !needsToken()) timer = setTimeout(poll, POLL_MS);
  draw();
}

/** @param {import("./controls.js").Notice} news */
function report(news) {
  notice = news;
  if (!news.isBad) setTimeout(() => notice === news && dismiss(), NOTICE_MS);
  poll();
}

function dismiss() {
  notice = null;
  draw();
}

function content() {
  if (needsToken()) return tokenPrompt(poll);
  if (route.detail) return route.view(route.detail);
  if (fleet && !route.name) return overview(fleet, draw);
  const isUnknown = fleet?.spiders.every(({ spider }) => spider !== route.name);
  return empty(isUnknown ? `This host has no spider named ${route.name}.` : "Waiting for the host…");
}

function draw() {
  const sick = fleet?.spiders.filter(isSick).length ?? 0;
  const warning = fault && !needsToken() && outage(fault, updated);
  document.title = [warning ? "Stale" : sick && `${sick} sick`, route.name, "Silkpen"].filter(Boolean).join(" · ");
  patch(document.body, [
    h("header.top", {}, topBar(route.name, sick, updated, fault), warning),
    h("main", { key: `/${route.name}`, class: warning ? "stale" : undefined }, content()),
    toast(notice, dismiss),
  ]);
}

addEventListener("hashchange", async () => {
  if (!route.name) overviewScroll = scrollY;
  route = readRoute();
  draw();
  scrollTo(0, route.name ? 0 : overviewScroll);
  await poll();
  if (document.activeElement === document.body) document.querySelector("h1")?.focus({ preventScroll: true });
});
document.addEventListener("visibilitychange", () => document.hidden || poll());
history.scrollRestoration = "manual";
draw();
poll();
