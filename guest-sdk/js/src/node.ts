// Queries on the page, and what they match.

import * as crawl from "silkpen:spider/crawl@1.0.0";
import { url } from "silkpen:spider/page@1.0.0";
import * as host from "silkpen:spider/query@1.0.0";
import { call } from "./call.ts";
import { nameOf, type PageCallback } from "./callback.ts";
import { trim } from "./clean.ts";
import { specOf, t, type Field } from "./field.ts";
import { stringifyJson } from "./json.ts";
import { encodeOptions, entriesOf, type RequestOptions, type With } from "./request.ts";

/** The engine passes integers to the host as signed. */
const ALL = 2 ** 31 - 1;

export interface SubmitOptions<S> extends RequestOptions<S> {
  /** A query for the button to press, in place of the default one. */
  click?: string;
}

/** Something that a query matched. Its own queries search under it. */
export class Node {
  readonly #call = call();
  readonly #handle: number;
  readonly #variables: string | undefined;

  constructor(handle: number, variables?: string) {
    this.#handle = handle;
    this.#variables = variables;
  }

  /** In a later call, the same number would name a node of another page. */
  protected handle(): number {
    if (this.#call === call()) return this.#handle;
    throw new Error("this node is from an earlier page, and died with its call: keep its text, not the node");
  }

  /** The value of the first match, or null. */
  first(query: string): string | null;
  /** The first match, cleaned into a type. No match is an error, unless the type is optional or has a default. */
  first<T>(query: string, type: Field<T, unknown>): T;
  first(query: string, ...type: Field[]): unknown {
    const text = host.values(this.handle(), query, this.#variables, 1)[0];
    if (type.length === 0) return text ?? null;
    const { optional, fallback } = specOf(type[0], "`first`");
    if (text !== undefined) return read(text, query, type[0]);
    if (optional || fallback !== undefined) return fallback ?? null;
    throw noMatch(query);
  }

  /** The value of each match. */
  all(query: string): string[];
  /** Each match, cleaned into a type. */
  all<T>(query: string, type: Field<T, unknown>): T[];
  all(query: string, ...type: Field[]): unknown[] {
    const texts = host.values(this.handle(), query, this.#variables, ALL);
    return type.length === 0 ? texts : texts.map((text) => read(text, query, type[0]));
  }

  /** Each match, for further queries. */
  select(query: string): Node[] {
    return Array.from(host.select(this.handle(), query, this.#variables, ALL), (handle) => new Node(handle));
  }

  /** The first match, if there is one. */
  find(query: string): Node | null {
    const handle = host.select(this.handle(), query, this.#variables, 1)[0];
    return handle === undefined ? null : new Node(handle);
  }

  /** The first match, which there must be. */
  require(query: string): Node {
    const found = this.find(query);
    if (found) return found;
    throw noMatch(query);
  }

  /** The same node, with values for the `$names` of XPath queries. */
  vars(variables: Record<string, string | number | boolean>): Node {
    return new Node(this.handle(), stringifyJson(variables));
  }

  /** An element's text with whitespace collapsed; any other match as it stands. */
  text(): string {
    return host.value(this.handle());
  }

  /** An element's markup; any other match as it stands. */
  html(): string {
    return host.markup(this.handle());
  }

  attr(name: string): string | null {
    return host.attribute(this.handle(), name) ?? null;
  }

  /** Queues each link that `query` matches. Links that are malformed or not http(s) are passed over. */
  followAll<S = undefined>(
    query: string,
    callback: PageCallback<S>,
    ...options: With<RequestOptions<NoInfer<S>>, NoInfer<S>>
  ): void {
    if (typeof query !== "string") throw new TypeError("`followAll` takes a query; to queue URLs, `follow` each");
    crawl.followAll(this.handle(), query, nameOf(callback, "page"), encodeOptions(options[0]));
  }

  /** Queues what a browser would send for the first form that `query` matches, filled in with the option `form`. */
  submit<S = undefined>(
    query: string,
    callback: PageCallback<S>,
    ...[options]: With<SubmitOptions<NoInfer<S>>, NoInfer<S>>
  ): void {
    const { form = {}, click, ...rest }: SubmitOptions<S> = options ?? {};
    const found = this.require(query);
    const button = click === undefined ? undefined : found.require(click).#handle;
    crawl.submit(found.#handle, entriesOf(form), button, nameOf(callback, "page"), encodeOptions(rest));
  }

  toString(): string {
    return this.text();
  }

  /** Without this, a node would be written as `{}`. */
  toJSON(): never {
    throw new TypeError("a node can't be saved or emitted: use its `text()`, `html()` or `attr(name)`");
  }
}

function read(text: string, query: string, type: Field | undefined): unknown {
  const { fromText, optional, fallback } = specOf(type, "a match");
  if (!fromText) throw new TypeError("a match can't be read as a list or a record: use `all` or `select`");
  const canBeMissing = optional === true || fallback !== undefined;
  if (canBeMissing && fromText !== t.text.spec.fromText && trim(text) === "") return fallback ?? null;
  try {
    return fromText(text);
  } catch (error) {
    (error as Error).message = `the match of \`${query}\` on ${url()}: ${(error as Error).message}`;
    throw error;
  }
}

function noMatch(query: string): Error {
  return new Error(`nothing matches \`${query}\` on ${url()}`);
}
