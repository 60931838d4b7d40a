// The page that a callback handles.

import * as crawl from "silkpen:spider/crawl@1.0.0";
import * as host from "silkpen:spider/page@1.0.0";
import type { PageCallback } from "./callback.ts";
import type { Field } from "./field.ts";
import { parseJson, type Json } from "./json.ts";
import { Node } from "./node.ts";
import { follow, type UrlOptions, type With } from "./request.ts";

/** A URL that a sitemap lists. */
export interface SitemapEntry {
  url: string;
  lastmod: string | null;
  /** Whether it is a sitemap itself. */
  isSitemap: boolean;
}

/** A response, which is also the root node of its queries. */
export class Page extends Node {
  /** The host's page, provided that it is still this one. */
  #host(): typeof host {
    this.handle();
    return host;
  }

  /** The URL after redirects. */
  get url(): string {
    return this.#host().url();
  }

  /** The URL before redirects. */
  get requestedUrl(): string {
    return this.#host().requestedUrl();
  }

  get status(): number {
    return this.#host().status();
  }

  /** How many links lie between a start URL and this page. */
  get depth(): number {
    return this.#host().depth();
  }

  get kind(): "html" | "xml" | "sitemap" | "json" | "text" | "binary" {
    return this.#host().kind() as Page["kind"];
  }

  /** When the page last changed, as the sitemap that listed it says. */
  get lastmod(): string | null {
    return this.#host().lastmod() ?? null;
  }

  /** The response's headers, with names in lower case. */
  get headers(): [string, string][] {
    return this.#host().headers();
  }

  /** The first header of that name. */
  header(name: string): string | null {
    return this.headers.find(([found]) => found === name.toLowerCase())?.[1] ?? null;
  }

  /** The body, decompressed. */
  bytes(): Uint8Array<ArrayBuffer> {
    return this.#host().body();
  }

  /** The body, decoded from its charset. */
  override text(): string {
    return this.#host().text();
  }

  /** The body, read as JSON. An integer past 2^53 is a `bigint`. */
  json(): Json;
  /** The body, read as JSON and checked against a type. */
  json<T>(type: Field<T, unknown>): T;
  json(type?: Field): unknown {
    try {
      const value = parseJson(this.text());
      return type ? type.read(value) : value;
    } catch (error) {
      (error as Error).message = `reading ${this.url} as JSON: ${(error as Error).message}`;
      throw error;
    }
  }

  /** What this sitemap lists. Sitemaps go to the method named `sitemap`, if the spider has one. */
  sitemap(): SitemapEntry[] {
    const entries = this.#host().sitemap();
    return entries.map(([url, lastmod = null, isSitemap]) => ({ url, lastmod, isSitemap }));
  }

  /** Makes a link absolute, as a browser would on this page. */
  resolve(link: string): string {
    return this.#host().resolve(link);
  }

  /** Queues one URL, which may be relative to this page. */
  follow<S = undefined>(
    url: string | URL,
    callback: PageCallback<S>,
    ...options: With<UrlOptions<NoInfer<S>>, NoInfer<S>>
  ): void {
    this.handle();
    follow(url, callback, ...options);
  }

  /** Says that this is a ban page. Nothing else of the call counts, and the request is tried again. */
  banned(why: string): void {
    this.handle();
    crawl.reportBan(why);
  }

  /** Says that the session has expired. `login` queues one request, and nothing else of the call counts. */
  sessionExpired(login: () => void): void {
    this.handle();
    crawl.expireSession();
    login();
  }

  /** Ends a login. Without this, what a login's callback queues is a further part of it. */
  loggedIn(): void {
    this.handle();
    crawl.loggedIn();
  }
}

// In Scrapy these are properties, and `${page.text}` would give the method's own source as the text.
for (const owner of [Node.prototype, Page.prototype]) {
  for (const name of ["text", "html"]) {
    Object.defineProperty(Reflect.get(owner, name), Symbol.toPrimitive, {
      configurable: true,
      value() {
        throw new TypeError(`\`${name}\` is a method: call it, as \`${name}()\``);
      },
    });
  }
}
