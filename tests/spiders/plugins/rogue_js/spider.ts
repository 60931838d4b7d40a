// Does what the page's path names: what a JavaScript spider must not get away with.

import { item, Spider, t, type Page } from "silkpen";

const Got = item("Got", { title: t.text, value: t.text });

let calls = 0;
const hoard: Uint8Array[] = [];

function divide(by: bigint): bigint {
  return 1n / by; // it raises here
}

function recurse(depth: number): number {
  return recurse(depth + 1) + 1;
}

function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

function keep(megabytes: number): number {
  hoard.push(new Uint8Array(megabytes << 20));
  return calls;
}

const deeds: Record<string, () => unknown> = {
  "": () => calls,
  raise: () => divide(0n) + 1n, // it calls here
  refused: () => Got.emit({ title: "", value: null as unknown as string }), // the host refuses this
  recurse: () => recurse(0),
  loop() {
    console.log("about to loop");
    for (;;) calls += 1;
  },
  sleep: () => sleep(3_600_000),
  async nap() {
    const began = performance.now();
    await sleep(50);
    return (performance.now() - began) / 1000;
  },
  print() {
    console.log("丝绸 \x1b[31m", 7);
    console.error("a complaint");
  },
  babble() {
    for (;;) console.log("word ".repeat(100));
  },
  leak: () => keep(4),
  feast: () => keep(84),
  chance: () => `${Math.random()} ${Date.now() / 1000}`,
};

export default class extends Spider {
  async parse(page: Page): Promise<void> {
    calls += 1;
    const title = page.url.slice(page.url.lastIndexOf("/") + 1);
    Got.emit({ title, value: String(await deeds[title.replace(/\d+$/, "")]?.()) });
    page.followAll("a", this.parse);
  }
}
