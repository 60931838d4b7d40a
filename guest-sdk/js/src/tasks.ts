// Keeps a call's promises and timers within that call, and makes their errors its errors.
//
// The engine has no event for an unhandled rejection. So the build turns `async` functions into calls of `Promise`,
// which is watched here. The SDK's own `async` functions stay native, and unwatched.

import { call, inCall } from "./call.ts";

const NativePromise = Promise;
const native = { setTimeout, setInterval, clearTimeout, then: Reflect.get(Promise.prototype, "then") };

/** The engine's own work, such as reading a `Blob`, takes a few turns of its event loop. */
const IDLE_TURNS = 1000;

const handled = new WeakSet<object>();
const rejected = new Map<object, unknown>();
/** Whether each pending timer repeats. */
const timers = new Map<number, boolean>();
let busy = false;
let wake: (() => void) | undefined;

function watch<T>(promise: Promise<T>): Promise<T> {
  if (!inCall()) return promise;
  busy = true;
  void native.then.call(promise, undefined, (error) => rejected.set(promise, error));
  return promise;
}

function startTimer(repeats: boolean, run: (...values: unknown[]) => void, delay = 0, ...values: unknown[]): number {
  call();
  busy = true;
  const id = (repeats ? native.setInterval : native.setTimeout)(() => {
    if (!repeats) timers.delete(id);
    try {
      run(...values);
    } catch (error) {
      rejected.set({}, error);
    }
    wake?.();
  }, delay);
  timers.set(id, repeats);
  return id;
}

function stopTimer(id: number): void {
  if (timers.delete(id)) native.clearTimeout(id);
}

export function watchTasks(): void {
  Reflect.defineProperty(NativePromise.prototype, "then", {
    value(this: Promise<unknown>, ...reactions: []) {
      handled.add(this);
      return watch(native.then.apply(this, reactions));
    },
  });
  Object.assign(globalThis, {
    Promise: new Proxy(NativePromise, {
      construct: (target, values, made) => watch(Reflect.construct(target, values, made) as Promise<unknown>),
    }),
    queueMicrotask: (run: () => void) => void NativePromise.resolve().then(run),
    setTimeout: startTimer.bind(null, false),
    setInterval: startTimer.bind(null, true),
    clearTimeout: stopTimer,
    clearInterval: stopTimer,
  });
}

/** Whether the call has made a promise or a timer. One that hasn't needs no turn of the event loop. */
export function isBusy(): boolean {
  return busy;
}

/** Waits for what a callback returned and for all else that it started, except intervals, which are then stopped. */
export async function settle(result: unknown): Promise<unknown> {
  let outcome: { value: unknown } | undefined;
  void NativePromise.resolve(result).then((value) => (outcome = { value }));
  try {
    for (let idle = 0; idle < IDLE_TURNS;) {
      // A timer fires only when no promise has anything left to do.
      await new NativePromise((resolve) => native.setTimeout(resolve, 0));
      for (const [promise, error] of rejected) if (!handled.has(promise)) throw error;
      rejected.clear();
      if (outcome && ![...timers.values()].includes(false)) return outcome.value;
      if (timers.size === 0) idle += 1;
      else await new NativePromise<void>((resolve) => (wake = resolve));
    }
    throw new Error("the callback waits for a promise that nothing will settle");
  } finally {
    for (const id of timers.keys()) stopTimer(id);
    busy = false;
  }
}
