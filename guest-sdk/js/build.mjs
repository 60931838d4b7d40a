// What `silkpen build` runs for a JavaScript or TypeScript spider: one of three steps, and its paths.

import { gather } from "./build/gather.mjs";
import { install } from "./build/tools.mjs";
import { wrap } from "./build/wrap.mjs";

const [step, tools = "", from = "", to = ""] = process.argv.slice(2);
const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);

try {
  // These are the bundler's bounds.
  if (!(major > 22 || (major === 22 && minor >= 12) || (major === 20 && minor >= 19))) {
    throw new Error(`this is Node.js ${process.versions.node}; install 20.19, or 22.12 or later`);
  }
  if (step === "install") install(tools);
  else if (step === "gather") await gather(tools, from, to);
  else if (step === "wrap") wrap(tools, from, to);
  else throw new Error("usage: build.mjs install TOOLS | gather TOOLS SOURCE STAGE | wrap TOOLS STAGE OUTPUT");
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
