// Makes one module of the author's code, its npm dependencies and the SDK.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bundle } from "./bundle.mjs";
import { inScratch, npm, run, SDK } from "./tools.mjs";

/**
 * @param {string} tools
 * @param {string} folder
 * @param {string} stage
 */
export async function gather(tools, folder, stage) {
  const source = realpathSync(folder);
  const [name, other] = ["spider.ts", "spider.js"].filter((each) => existsSync(join(source, each)));
  if (name === undefined || other !== undefined) throw new Error(`${source} needs one of spider.ts and spider.js`);
  const entry = join(source, name);
  installDependencies(source);
  const code = await bundle(tools, source, entry);
  if (name === "spider.ts") checkTypes(tools, source, entry);
  writeFileSync(join(stage, "bundle.js"), code);
}

/** @param {string} path */
function textOf(path) {
  return existsSync(path) ? new TextDecoder().decode(readFileSync(path)) : "";
}

/** @param {string} source */
function installDependencies(source) {
  const manifest = textOf(join(source, "package.json"));
  if (!/"(d|devD|optionalD)ependencies"/.test(manifest)) return;
  const stamp = join(source, "node_modules", ".silkpen-installed");
  const digest = () =>
    createHash("sha256")
      .update(manifest + textOf(join(source, "package-lock.json")))
      .digest("hex");
  if (textOf(stamp) === digest()) return;
  console.error("Installing the dependencies of package.json.");
  npm(source, ["install"], "the dependencies of package.json");
  mkdirSync(join(source, "node_modules"), { recursive: true });
  writeFileSync(stamp, digest());
}

/**
 * @param {string} tools
 * @param {string} source
 * @param {string} entry
 */
function checkTypes(tools, source, entry) {
  const config = {
    extends: join(SDK, "tsconfig.spider.json"),
    files: [join(SDK, "src", "host.d.ts"), entry],
    include: [join(source, "*.d.ts")],
  };
  const { ok, output } = inScratch((scratch) => {
    writeFileSync(join(scratch, "tsconfig.json"), JSON.stringify(config));
    const tsc = join(tools, "node_modules", "typescript", "bin", "tsc");
    return run(process.execPath, [tsc, "--project", scratch, "--pretty", "false"], source);
  });
  if (!ok) throw new Error(output.replace(/^(.+)\((\d+),(\d+)\): /gm, "$1:$2:$3: "));
}
