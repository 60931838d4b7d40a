// The imports of wit/spider.wit, as jco binds them. A function that returns a `result` throws its error.

declare module "silkpen:spider/context@1.0.0" {
  export function settings(): string;
  export function log(channel: string, message: string): void;
  export function runId(): bigint;
  export function runStart(): bigint;
  export function session(): string;
}

declare module "silkpen:spider/page@1.0.0" {
  export function url(): string;
  export function requestedUrl(): string;
  export function status(): number;
  export function headers(): [string, string][];
  export function depth(): number;
  export function kind(): string;
  export function body(): Uint8Array<ArrayBuffer>;
  export function text(): string;
  export function lastmod(): string | undefined;
  export function sitemap(): [string, string | undefined, boolean][];
  export function resolve(link: string): string;
}

declare module "silkpen:spider/query@1.0.0" {
  export function select(root: number, query: string, variables: string | undefined, limit: number): Uint32Array;
  export function values(root: number, query: string, variables: string | undefined, limit: number): string[];
  export function value(of: number): string;
  export function markup(of: number): string;
  export function attribute(of: number, name: string): string | undefined;
}

declare module "silkpen:spider/clean@1.0.0" {
  export function trim(text: string): string;
  export function squeeze(text: string): string;
  export function number(text: string, separator: string | undefined): string;
  export function moment(text: string, kind: string, format: string | undefined): string;
}

declare module "silkpen:spider/crawl@1.0.0" {
  export function emit(itemType: string, fields: string): void;
  export function follow(url: string, callback: string, options: string | undefined): void;
  export function followAll(root: number, query: string, callback: string, options: string | undefined): void;
  export function submit(
    form: number,
    values: [string, string | undefined][],
    button: number | undefined,
    callback: string,
    options: string | undefined,
  ): void;
  export function step(callback: string, options: string | undefined): void;
  export function reportBan(why: string): void;
  export function expireSession(): void;
  export function loggedIn(): void;
}

declare module "silkpen:spider/state@1.0.0" {
  export function get(key: string): string | undefined;
  export function set(key: string, value: string | undefined): void;
}

declare module "silkpen:spider/redis@1.0.0" {
  export type Value = { tag: "nil" } | { tag: "integer"; val: bigint } | { tag: "bytes"; val: Uint8Array };
  export type Reply = { tag: "one"; val: Value } | { tag: "many"; val: Value[] };
  export function connections(): string[];
  export function call(connection: string, command: string, values: Uint8Array[]): Reply;
}

/** The build appends this to the bundle; see build/places.mjs. */
declare function __silkpenPlaces(): { files: string[]; lines: string };
