// The figures that both views give for a spider.

/** @import { Spider } from "./api.js" */
import { hostTime } from "./api.js";
import { NONE, percent, span, sum } from "./format.js";

/** @param {Spider} spider */
export const isSick = (spider) => spider.troubles.length > 0;

/** @param {Spider} spider */
export const queue = ({ status }) => status && (status.run?.queued ?? 0) + status.pushed;

/** The items that the slowest output has yet to take. @param {Spider} spider */
export const lag = ({ status }) =>
  status && Math.max(0, ...status.outputs.filter((output) => !output.removed).map((output) => output.backlog));

/** @param {Spider} spider */
export const errorRate = (spider) => (spider.error_rate === null ? NONE : percent(spider.error_rate * 100));

/** @param {Spider[]} spiders @param {(spider: Spider) => ?number} figure */
export const total = (spiders, figure) => sum(spiders.map((spider) => figure(spider) ?? 0));

/** @param {Spider} spider */
export function nextStart({ status }) {
  if (status?.next === "after-this-run") return "after this run";
  if (!status?.next_start) return NONE;
  if (status.paused) return "when resumed";
  const seconds = Math.round((Date.parse(status.next_start) - hostTime()) / 1000);
  return status.next === "due" || seconds < 1 ? "due" : `in ${span(seconds)}`;
}
