// Queueing requests and steps, and their options.

import * as crawl from "silkpen:spider/crawl@1.0.0";
import { Marked, nameOf, type Done, type FailureCallback, type PageCallback } from "./callback.ts";
import { stringifyJson } from "./json.ts";

type Scalar = string | number | bigint | boolean;
/** Names and their values. A list repeats the name, and null leaves it out. */
export type Pairs =
  Record<string, Scalar | readonly Scalar[] | null | undefined> | Iterable<readonly [string, Scalar | null]>;

export interface StepOptions {
  /** Higher goes first. The default is 0. */
  priority?: number;
  /** Keeps it in the queue until this time. */
  notBefore?: Date | number;
  /** A key that alone decides whether the run has seen it, or `false` to queue it regardless. */
  dedup?: string | boolean;
  /** The session, with its own cookies. The default is that of the current call. */
  session?: string;
}

export interface RequestOptions<S> extends StepOptions {
  /** The default is GET, or POST for a request with a body. */
  method?: string;
  headers?: Pairs;
  body?: string | Uint8Array;
  /** A body to send as JSON. */
  json?: unknown;
  /** A URL-encoded body, or the values to fill in on a submitted form. */
  form?: Pairs;
  /** Statuses besides 2xx that go to the callback. */
  accept?: readonly number[];
  /** Downloads it even if it is an image, an archive or the like. */
  binary?: boolean;
  onFailure?: FailureCallback<S>;
}

export interface UrlOptions<S> extends RequestOptions<S> {
  /** Parameters to add to the URL's query, in UTF-8. */
  query?: Pairs;
}

/** The options are needed if the callback takes a state. */
export type With<O, S> = undefined extends S ? [options?: O & { state?: S }] : [options: O & { state: S }];

/** Queues one URL. Where there is no page, as in `start` or a step, it must be absolute. */
export function follow<S = undefined>(
  url: string | URL,
  callback: PageCallback<S>,
  ...[options]: With<UrlOptions<NoInfer<S>>, NoInfer<S>>
): void {
  if (typeof url !== "string" && !(url instanceof URL)) throw new TypeError(`the URL to follow is ${String(url)}`);
  const name = nameOf(callback, "page");
  if (!options) return crawl.follow(String(url), name, undefined);
  const { query, ...rest } = options;
  crawl.follow(query ? withQuery(String(url), query) : String(url), name, encodeOptions(rest));
}

/** A callback that is queued with no fetch. */
export class Step<S> extends Marked<"step", [S]> {
  queue(...[options]: With<StepOptions, S>): void {
    crawl.step(nameOf(this, "step"), encodeOptions(options));
  }
}

/** Makes a step: `seed = step((from: number) => { … })`. */
export function step<S = undefined>(run: (state: S) => Done): Step<S> {
  return new Step("step", run);
}

/** With `undefined` for a value that is null, or an empty list. */
export function entriesOf(pairs: Pairs): [string, string | undefined][] {
  const entries: (readonly [string, unknown])[] = Symbol.iterator in pairs ? [...pairs] : Object.entries(pairs);
  return entries.flatMap(([name, value]): [string, string | undefined][] => {
    if (value === undefined) return [];
    const values = value === null ? [] : [value].flat();
    return values.length === 0 ? [[name, undefined]] : values.map((each) => [name, textOf(each, `\`${name}\``)]);
  });
}

/** Refuses what `String` would turn into `[object Object]` or `undefined`. */
export function textOf(value: unknown, name: string): string {
  if (["string", "number", "bigint", "boolean"].includes(typeof value)) return String(value);
  throw new TypeError(`${name} must be text or a number, not ${value === null ? "null" : typeof value}`);
}

function present(pairs: Pairs): [string, string][] {
  return entriesOf(pairs).filter((pair): pair is [string, string] => pair[1] !== undefined);
}

export function withQuery(url: string, pairs: Pairs): string {
  const [base = ""] = url.split("#");
  const query = new URLSearchParams(present(pairs)).toString();
  if (!query) return url;
  return base + (base.endsWith("?") ? "" : base.includes("?") ? "&" : "?") + query;
}

export type Body = { text: string } | { base64: string };

export function encodeBody(body: string | Uint8Array): Body {
  if (typeof body === "string") return { text: body };
  if (body instanceof Uint8Array) return { base64: (body as Uint8Array & { toBase64(): string }).toBase64() };
  throw new TypeError("`body` must be text or a Uint8Array; for an object, use `json` or `form`");
}

/** What each option becomes for the host. */
const OPTIONS: Record<string, (value: never) => object> = {
  state: (state: unknown) => ({ state }),
  priority: (priority: number) => ({ priority }),
  notBefore: (time: Date | number) => ({ not_before: Math.ceil(Number(time)) }),
  dedup: (dedup: string | boolean) => ({ dedup }),
  session: (session: string) => ({ session }),
  method: (method: string) => ({ method }),
  headers: (pairs: Pairs) => ({ headers: present(pairs) }),
  body: (body: string | Uint8Array) => ({ body: encodeBody(body) }),
  json: (value: unknown) => ({ body: { text: stringifyJson(value) }, content_type: "application/json" }),
  form: (pairs: Pairs) => ({ form: present(pairs) }),
  accept: (accept: number[]) => ({ accept }),
  binary: (binary: boolean) => ({ binary }),
  onFailure: (callback: unknown) => ({ on_failure: nameOf(callback, "failure") }),
};

const known = (): string => `${Object.keys(OPTIONS).join(", ")}; `.concat("`follow` also query, and `submit` click");

export function encodeOptions(options: object | undefined): string | undefined {
  if (options === undefined) return undefined;
  if (typeof options !== "object") throw new TypeError("the options must be an object, such as `{ state: 1 }`");
  const encoded = {};
  for (const [name, value] of Object.entries(options)) {
    const encode = OPTIONS[name];
    if (!encode) throw new TypeError(`\`${name}\` is no option here; any request takes ${known()}`);
    if (value !== undefined) Object.assign(encoded, encode(value as never));
  }
  return stringifyJson(encoded);
}
