// The component's exports: each makes the author's spider anew and calls it.

import { Attempt, encodeAttempt } from "./attempt.ts";
import { setCall } from "./call.ts";
import { callbacksOf, kindOf, learnMethods, Marked } from "./callback.ts";
import { fitGlobals } from "./globals.ts";
import { Draft } from "./item.ts";
import { parseJson, stringifyJson } from "./json.ts";
import { Page } from "./page.ts";
import { Spider, type Row } from "./spider.ts";
import { isBusy, settle, watchTasks } from "./tasks.ts";
import { traceback } from "./traceback.ts";

type Outcome = { tag: "ok"; val: string | undefined } | { tag: "err"; val: string };
type Class = new () => Spider;

const print = console.log;

/** Runs during the build, whose snapshot of the engine then holds the loaded modules. */
export async function load(modules: () => Promise<{ default?: unknown }>): Promise<object> {
  fitGlobals();
  watchTasks();
  try {
    const { default: found } = await modules();
    if (typeof found !== "function" || !(found.prototype instanceof Spider)) {
      throw new TypeError("the spider's file needs `export default class extends Spider { … }`");
    }
    learnMethods(found.prototype);
    return exportsOf(found as Class);
  } catch (error) {
    // build/wrap.mjs looks for this line.
    print(`\nsilkpen-error: ${JSON.stringify(traceback(error))}`);
    throw error;
  }
}

function exportsOf(made: Class): object {
  return {
    describe(context: string) {
      const draft = new Draft(context);
      return invoke(
        made,
        (spider) => spider.describe?.(draft),
        (spider) => describe(spider, draft),
      );
    },
    start: (urls: string[]) => invoke(made, (spider) => spider.start(urls)),
    handle: (name: string, state: string) => invoke(made, (spider) => handle(spider, name, state)),
    handleRow: (row: string) => invoke(made, (spider) => spider.row?.(parseJson(row, true) as Row)),
    handleFailure: (name: string, state: string, failure: string) =>
      invoke(made, (spider) => handle(spider, name, state, JSON.parse(failure))),
    prepare(request: string) {
      const attempt = new Attempt(request);
      return invoke(
        made,
        (spider) => spider.prepare?.(attempt),
        () => encodeAttempt(attempt),
      );
    },
  };
}

function describe(spider: Spider, draft: Draft): string {
  const callbacks = [...callbacksOf(spider)].map(([name, callback]) => ({ name, kind: kindOf(callback) }));
  const [prepares, rows] = [spider.prepare !== undefined, spider.row !== undefined];
  return stringifyJson({ callbacks, prepares, rows, reusable: true, ...draft.finish() });
}

function handle(spider: Spider, name: string, json: string, failure?: unknown): unknown {
  const callback: unknown = Reflect.get(spider, name);
  // No state is `undefined`, so that a parameter's default applies.
  const state = json === "null" ? undefined : parseJson(json);
  if (typeof callback === "function") return callback.call(spider, new Page(0), state);
  if (!(callback instanceof Marked)) throw new Error(`the spider has no callback \`${name}\``);
  return Reflect.apply(callback.run, spider, failure ? [failure, state] : [state]);
}

function invoke(
  made: Class,
  work: (spider: Spider) => unknown,
  answer?: (spider: Spider) => string,
): Outcome | Promise<Outcome> {
  try {
    // A constructor is part of the call too.
    setCall({});
    const spider = new made();
    setCall(spider);
    const result = work(spider);
    if (result === undefined && !isBusy()) return succeed(answer?.(spider));
    return finish(result, () => answer?.(spider));
  } catch (error) {
    return fail(error);
  }
}

async function finish(result: unknown, answer: () => string | undefined): Promise<Outcome> {
  try {
    const value = await settle(result);
    // Whoever returns or yields items expects them to be kept.
    if (typeof value === "object" && value !== null && !(Array.isArray(value) && value.every(isNothing))) {
      throw new TypeError("a callback returns and yields nothing: use an item's `emit`, and `page.follow`");
    }
    return succeed(answer());
  } catch (error) {
    return fail(error);
  }
}

function isNothing(value: unknown): boolean {
  return value === undefined;
}

function succeed(val: string | undefined): Outcome {
  setCall(undefined);
  return { tag: "ok", val };
}

function fail(error: unknown): Outcome {
  setCall(undefined);
  return { tag: "err", val: traceback(error) };
}
