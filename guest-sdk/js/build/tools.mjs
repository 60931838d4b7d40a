// Installs the pinned build tools, and runs programs.

import { spawnSync } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const SDK = fileURLToPath(new URL("..", import.meta.url));

/** @param {string} tools */
export function install(tools) {
  for (const name of ["package.json", "package-lock.json"]) copyFileSync(join(SDK, "tools", name), join(tools, name));
  npm(tools, ["ci", "--include=optional"], "the build tools");
}

/**
 * No package's install script runs, since it would do so outside the sandbox.
 * @param {string} folder
 * @param {string[]} command
 * @param {string} what
 */
export function npm(folder, command, what) {
  const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--omit-lockfile-registry-resolved"];
  const { ok, output } = run("npm", [...command, ...flags, "--prefix", "."], folder);
  if (!ok) throw new Error(`npm couldn't install ${what}:\n${output}`);
}

/**
 * @param {string} program
 * @param {string[]} words
 * @param {string} cwd
 */
export function run(program, words, cwd) {
  const { error, status, stdout, stderr } = spawnSync(program, words, { cwd, encoding: "utf8", maxBuffer: 1 << 28 });
  if (error) throw new Error(`couldn't run ${program}, which comes with Node.js: ${error.message}`);
  return { ok: status === 0, output: (stdout + stderr).trim() };
}

/**
 * @template T
 * @param {(folder: string) => T} work
 */
export function inScratch(work) {
  const folder = mkdtempSync(join(tmpdir(), "silkpen-"));
  try {
    return work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
