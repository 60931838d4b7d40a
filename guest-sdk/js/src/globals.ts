// Fits the engine's globals to a spider.

import { inCall } from "./call.ts";
import { traceback } from "./traceback.ts";

/** The engine writes `log` to stdout and `error` to stderr, which the host passes to the spider's logs. */
const { log, error } = console;

function writer(write: (...values: unknown[]) => void): (...values: unknown[]) => void {
  return (...values) => {
    const rest = values.map((value) => (value instanceof Error ? traceback(value) : value));
    const first = rest.shift();
    if (typeof first !== "string") return values.length === 0 ? write("") : write(first, ...rest);
    // The engine leaves `%s` and its kin as they are.
    const fill = (mark: string) => (rest.length > 0 && typeof rest[0] !== "object" ? String(rest.shift()) : mark);
    write(first.replace(/%[sdif]/g, fill), ...rest);
  };
}

export function fitGlobals(): void {
  const [info, errors] = [writer(log), writer(error)];
  Object.assign(console, { log: info, info, debug: info, dir: info, table: info, warn: errors, error: errors });
  console.trace = (...values: unknown[]) => errors(...values, new Error("trace"));
  // Some packages ask as they load, when the engine's clock has no origin yet and would abort the build.
  const now = performance.now.bind(performance);
  performance.now = () => (inCall() ? now() : 0);
  globalThis.fetch = () => {
    throw new Error("a spider has no `fetch`: queue a request with `page.follow(url, this.callback)` or `follow`");
  };
}
