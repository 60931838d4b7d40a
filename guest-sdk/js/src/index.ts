// What a spider imports as `silkpen`.

export type { Attempt } from "./attempt.ts";
export { onFailure, type Failure } from "./callback.ts";
export * as clean from "./clean.ts";
export { log, run, session } from "./context.ts";
export { t, type Field, type Infer } from "./field.ts";
export { emit, item, type Description, type Item } from "./item.ts";
export { parseJson, stringifyJson, type Json } from "./json.ts";
export type { Node } from "./node.ts";
export type { Page, SitemapEntry } from "./page.ts";
export { redis, type Redis } from "./redis.ts";
export { follow, step } from "./request.ts";
export { Spider, type Row } from "./spider.ts";
export * as state from "./state.ts";
