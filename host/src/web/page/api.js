// The host's JSON API. URLs are relative, so the page works under a reverse proxy's prefix.

/**
 * @typedef {"running" | "scheduled" | "idle" | "paused" | "loading" | "stopped" | "broken" | "unreachable"} State
 * @typedef {{at: string, pages: number, failed: number, items: number, queued: number}} Point
 * @typedef {{id: number, started: string, outcome: string, cut: ?string, done: number, failed: Record<string, number>,
 *   skipped: Record<string, number>, queued: number, items: number, seconds: ?number}} Run
 * @typedef {{name: string, backlog: number, removed: boolean, error: ?string}} Output
 * @typedef {{paused: boolean, pushed: number, next: string, next_start: ?string, run: ?Run, outputs: Output[]}} Status
 * @typedef {{spider: string, state: State, troubles: string[], waiting: ?string, speed: number, error_rate: ?number,
 *   history: Point[], totals: {pages: number, failed: number, items: number}, status: ?Status}} Spider
 * @typedef {{now: string, node: string, version: string, spiders: Spider[]}} Fleet
 * @typedef {{name: string, requests: number, errors: number, ms: number, last: string, at: string}} Traffic
 * @typedef {{item: string, items: number, fields: [string, number][]}} Fill
 * @typedef {{at: string, type: string, item: unknown}} Item
 * @typedef {{at: string, node: string, channel: string, text: string}} Line
 * @typedef {Spider & {runs: Run[], fill: Fill[], nodes: string[], hosts: Traffic[], proxies: Traffic[], items: Item[],
 *   log: Line[]}} Detail
 * @typedef {{id: number, run: number, time: string, reason: string, method: ?string, url: ?string, from: ?string,
 *   message: string, text: ?string}} Failure
 */

const TOKEN = "silkpen-token";

/** A host that has hung must not pass for one whose figures stand still. */
const PATIENCE_MS = 8000;

/** How far the host's clock is ahead of this one. */
let skew = 0;

/** The host, or a proxy before it, answered with an error. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hostTime = () => Date.now() + skew;

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

/** @param {string} token */
export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);

/** @returns {Promise<Fleet>} */
export async function fleet() {
  const answer = JSON.parse(await ask([]));
  skew = Date.parse(answer.now) - Date.now();
  return answer;
}

/** @param {string} name @returns {Promise<Detail>} */
export async function detail(name) {
  const text = await ask([name]);
  return { ...JSON.parse(text), items: JSON.parse(text, keepDigits).items };
}

/** @param {string} name @param {number} after @returns {Promise<{failures: Failure[], next: ?number}>} */
export async function failures(name, after) {
  return JSON.parse(await ask([name, "failures"], { after: String(after) }));
}

/** @param {string} name @param {string} verb @param {{query?: Record<string, string>, body?: string}} [more] */
export async function command(name, verb, { query, body } = {}) {
  // A long retry or push is still at work after a poll would have given up.
  return JSON.parse(await ask([name, verb], query, { method: "POST", body, signal: null }));
}

/** @param {string[]} path @param {Record<string, string>} [query] @param {RequestInit} [options] */
async function ask(path, query, options) {
  const url = new URL(["api/spiders", ...path.map(encodeURIComponent)].join("/"), document.baseURI);
  url.search = String(new URLSearchParams(query));
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : undefined;
  const response = await fetch(url, { headers, signal: AbortSignal.timeout(PATIENCE_MS), ...options });
  if (response.ok) return response.text();
  const answer = await response.json().catch(() => null);
  throw new Refusal(response.status, answer?.error ?? `The answer was HTTP ${response.status}.`);
}

/**
 * Keeps each number as it was written, for `JSON.stringify`, since a double would round a long one.
 * @param {string} _key
 * @param {unknown} value
 * @param {{source: string}} [context]
 */
function keepDigits(_key, value, context) {
  return typeof value === "number" && context ? Reflect.get(JSON, "rawJSON")(context.source) : value;
}
