// The call from the host that is in progress.

/** The spider that was made for this call, which also tells one call from another. */
let current: object | undefined;

export function setCall(spider: object | undefined): void {
  current = spider;
}

export function inCall(): boolean {
  return current !== undefined;
}

/** A module's top level runs during the build, where there is no host to ask. */
export function call(): object {
  if (current) return current;
  throw new Error("this works only in a callback: a module's top level runs once, when the spider is built");
}
