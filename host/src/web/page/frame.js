// What surrounds the views: the top bar, the warning that figures are stale, notices, and the prompt for the token.

import { Refusal, hasToken, keepToken } from "./api.js";
import { h } from "./dom.js";
import { moment } from "./format.js";
import { icon } from "./parts.js";

/** @param {string} spider @param {number} sick @param {?number} updated @param {?Error} fault */
export function topBar(spider, sick, updated, fault) {
  return h(
    "div.bar-row",
    {},
    h("a.brand", { href: "#/" }, h("img", { src: "favicon.svg", alt: "" }), "Silkpen"),
    spider && h("a.back", { href: "#/" }, "← All spiders", sick > 0 && h("span.bad", {}, ` · ${sick} sick`)),
    updated !== null && h("span.pulse", { class: fault ? "bad" : "live" }, fault ? "Stale" : `Live ${moment(updated)}`),
  );
}

/** @param {Error} fault @param {?number} updated */
export function outage(fault, updated) {
  const cause = fault instanceof Refusal ? `The host gave no figures: ${fault.message}` : "The host is out of reach.";
  const age = updated === null ? "" : `These figures are stale, from ${moment(updated)}. `;
  return h("p.outage", { role: "alert" }, icon("unreachable"), " ", h("b", {}, cause), ` ${age}Still trying.`);
}

/** @param {?import("./controls.js").Notice} notice @param {() => void} dismiss */
export function toast(notice, dismiss) {
  const close = h("button.small", { type: "button", onclick: dismiss }, "Dismiss");
  const body = notice && [icon(notice.isBad ? "trouble" : "well"), h("p", {}, notice.words), close];
  return h("div.notices", { role: "status" }, body && h("div.toast", {}, body));
}

/** @param {() => void} retry */
export function tokenPrompt(retry) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    keepToken(/** @type {HTMLInputElement} */ (document.getElementById("token")).value.trim());
    retry();
  };
  // A header can carry nothing but ASCII.
  const allowed = { required: true, pattern: "[ -~]+", title: "A token has only ASCII characters." };
  return h(
    "form.panel.gate",
    { onsubmit },
    h("h1", {}, "This host needs its token"),
    h("p.faint", {}, "It is the value of SILKPEN_TOKEN on the host. Only this tab keeps it."),
    h("input", { id: "token", type: "password", "aria-label": "Token", autofocus: true, ...allowed }),
    h("p.bad", { role: "alert" }, hasToken() && "The host refused that token."),
    h("button.primary", {}, "Open the dashboard"),
  );
}
