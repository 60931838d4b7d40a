// The spider's private key-value store, which lasts across runs. Values are kept as JSON.

import * as host from "silkpen:spider/state@1.0.0";
import { call } from "./call.ts";
import type { Field } from "./field.ts";
import { narrow, parseJson, stringifyJson, type Json } from "./json.ts";

function saved(key: string): string | undefined {
  call();
  return host.get(key);
}

/** The saved value, if there is one. */
export function get(key: string): Json | undefined;
/** The saved value, if there is one, checked against a type. */
export function get<T>(key: string, type: Field<T, unknown>): T | undefined;
export function get(key: string, type?: Field): unknown {
  const json = saved(key);
  if (json === undefined) return undefined;
  return type ? type.read(parseJson(json)) : parseJson(json);
}

export function has(key: string): boolean {
  return saved(key) !== undefined;
}

/** Counts only if the call succeeds, and is saved with its items. */
export function set(key: string, value: unknown): void {
  call();
  host.set(key, stringifyJson(value));
}

export function remove(key: string): void {
  call();
  host.set(key, undefined);
}

/** Adds to a counter that starts at 0, and returns its new value. */
export function increment(key: string, by = 1): number {
  const before = get(key) ?? 0;
  const count = typeof before === "number" && narrow(BigInt(before) + BigInt(by));
  if (typeof count !== "number") throw new RangeError(`the saved \`${key}\` is no counter that stays under 2^53`);
  set(key, count);
  return count;
}
