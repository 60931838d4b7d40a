// Has jco make the component, which runs the top level of the author's modules.

import { join } from "node:path";
import { run, SDK } from "./tools.mjs";

/**
 * @param {string} tools
 * @param {string} stage
 * @param {string} component
 */
export function wrap(tools, stage, component) {
  const jco = join(tools, "node_modules", "@bytecodealliance", "jco", "dist", "jco.js");
  const node = ["--import", new URL("bindings.mjs", import.meta.url).href, jco];
  const files = [join(stage, "bundle.js"), "--wit", join(SDK, "..", "..", "wit", "spider.wit"), "--out", component];
  const words = [...node, "componentize", ...files, "--disable", "http", "--disable", "fetch-event"];
  const { ok, output } = run(process.execPath, words, tools);
  const reported = /^silkpen-error: (".*")$/m.exec(output)?.[1];
  if (reported) throw new Error(String(JSON.parse(reported)));
  if (!ok) throw new Error(`jco couldn't make the component:\n${output}`);
}
