// The three kinds of callback, and the names by which the host knows them.

import { call } from "./call.ts";
import type { Page } from "./page.ts";

/** What a callback returns: nothing, at once or later. */
export type Done = void | Promise<void>;

/** A method of the spider that takes a page, and the state that was queued with it. */
export type PageCallback<S = undefined> = (page: Page, state: S) => Done;

/** Why a request gave no page. */
export interface Failure {
  url: string;
  /** As in a run's summary: `http-404`, `timeout`, `robots` and so on. */
  reason: string;
  message: string;
  status: number | null;
  attempts: number;
}

export type Kind = "page" | "step" | "failure";

/** A step or a failure callback, which is a field of the spider. */
export class Marked<K extends Kind, A extends unknown[]> {
  constructor(
    readonly kind: K,
    readonly run: (...values: A) => Done,
  ) {}
}

export type FailureCallback<S> = Marked<"failure", [Failure, S]>;

/** Makes a callback for requests that fail for good or are skipped: `missed = onFailure((failure) => { … })`. */
export function onFailure<S = unknown>(run: (failure: Failure, state: S) => Done): FailureCallback<S> {
  return new Marked("failure", run);
}

const HOOKS = ["constructor", "start", "describe", "prepare", "row"];

export function kindOf(member: unknown): Kind | undefined {
  if (typeof member === "function") return "page";
  return member instanceof Marked ? (member.kind as Kind) : undefined;
}

/** Each callback by its name: the spider's fields, and its methods with those that it inherits. */
export function callbacksOf(spider: object): Map<string, unknown> {
  const found = new Map<string, unknown>();
  for (let layer = spider; layer !== Object.prototype; layer = Object.getPrototypeOf(layer) as object) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(layer))) {
      if (kindOf(value) && !HOOKS.includes(name) && !found.has(name)) found.set(name, value);
    }
  }
  return found;
}

const names = new Map<unknown, string>();

const WANTED = {
  page: "a method of the spider, such as `this.parse`, with any data in the option `state`",
  step: "a field of the spider that `step` made",
  failure: "a field of the spider that `onFailure` made",
};

/** Remembers the methods, which are the same in every call. */
export function learnMethods(prototype: object): void {
  for (const [name, method] of callbacksOf(prototype)) names.set(method, name);
}

export function nameOf(callback: unknown, kind: Kind): string {
  const spider = call() as Record<string, unknown>;
  const name = names.get(callback) ?? Object.keys(spider).find((key) => spider[key] === callback);
  if (name !== undefined && kindOf(callback) === kind) return name;
  const known = [...callbacksOf(spider)].filter(([, each]) => kindOf(each) === kind).map(([key]) => key);
  throw new TypeError(`the callback must be ${WANTED[kind]}; it has ${known.join(", ") || "none"}`);
}
