// Runs the bundler, and puts its complaints in the author's terms.

import { isUtf8 } from "node:buffer";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { join, relative, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { stripVTControlCharacters } from "node:util";
import { places } from "./places.mjs";
import { SDK } from "./tools.mjs";

/** @import { Plugin, RolldownLog } from "rolldown" */

const SOURCES = join(realpathSync(SDK), "src");
const MAIN = "\0main";
/** The bundler only warns of these, and the spider would then fail at run time. */
const FATAL = ["UNRESOLVED_IMPORT", "IMPORT_IS_UNDEFINED"];

/**
 * @param {string} tools
 * @param {string} source
 * @param {string} entry
 */
export async function bundle(tools, source, entry) {
  /** @type {<T>(name: string) => Promise<T>} */
  const tool = (name) => import(pathToFileURL(createRequire(join(tools, "package.json")).resolve(name)).href);
  /** @type {typeof import("rolldown")} */
  const { rolldown } = await tool("rolldown");
  /** @type {typeof import("@jridgewell/sourcemap-codec")} */
  const { decode } = await tool("./node_modules/@jridgewell/sourcemap-codec/dist/sourcemap-codec.mjs");
  /** @type {RolldownLog[]} */
  const problems = [];
  try {
    const build = await rolldown({
      input: MAIN,
      cwd: source,
      platform: "browser",
      tsconfig: false,
      external: /^silkpen:spider\//,
      transform: { define: { global: "globalThis" } },
      experimental: { attachDebugInfo: "none" },
      plugins: [
        joinSdk(entry),
        fitEngine(
          await tool("rolldown/utils"),
          await tool("./node_modules/@bytecodealliance/jco/dist/engine-compat.js"),
        ),
      ],
      onLog: (_, log) => void (FATAL.includes(log.code ?? "") && problems.push(log)),
    });
    const { output } = await build.generate({ dir: source, sourcemap: "hidden", codeSplitting: false });
    const [{ code, map }] = output;
    if (problems.length === 0 && map) {
      const isShown = (/** @type {string} */ path) => existsSync(path) && !path.startsWith(SOURCES);
      const files = map.sources.map((name) => (name && isShown(resolve(source, name)) ? name : ""));
      return `${code}\n${places(files, decode(map.mappings))}\n`;
    }
  } catch (error) {
    const { errors } = /** @type {{ errors?: RolldownLog[] }} */ (error);
    if (!errors) throw error;
    problems.push(...errors);
  }
  throw new Error(problems.map((problem) => explain(problem, source)).join("\n"));
}

/**
 * @param {string} entry
 * @returns {Plugin}
 */
function joinSdk(entry) {
  const main = `import { load } from ${JSON.stringify(join(SOURCES, "runtime.ts"))};
    export const handler = await load(() => import(${JSON.stringify(entry)}));`;
  return {
    name: "silkpen",
    resolveId: (id) => (id === "silkpen" ? join(SOURCES, "index.ts") : id === MAIN ? id : null),
    load(id) {
      if (id === MAIN) return main;
      if (id.startsWith("\0") || !existsSync(id) || isUtf8(readFileSync(id))) return null;
      return this.error({ message: "the file isn't UTF-8: save it in that encoding", id });
    },
  };
}

/**
 * Spells out `\p{…}` in regexes, which the engine lacks, and lowers `async` functions for src/tasks.ts.
 * @param {typeof import("rolldown/utils")} utils
 * @param {{ rewriteUnicodePropertyEscapes(code: string, id: string): string | undefined }} jco
 * @returns {Plugin}
 */
function fitEngine(utils, jco) {
  return {
    name: "engine",
    transform(original, id) {
      if (id.startsWith(SOURCES) || !/^[^\0]*\.[cm]?[jt]s$/.test(id)) return null;
      const code = jco.rewriteUnicodePropertyEscapes(original, id) ?? original;
      const lowered = /\basync\b/.test(code) && utils.transformSync(id, code, LOWER);
      // The bundler reports a syntax error itself.
      if (!lowered || lowered.errors.length > 0) return { code, map: null };
      return { code: lowered.code, map: lowered.map, moduleType: "js" };
    },
  };
}

const LOWER = /** @type {const} */ ({ target: "es2016", sourcemap: true, tsconfig: false });

/**
 * @param {RolldownLog} problem
 * @param {string} source
 */
function explain({ code, exporter, id, loc, message }, source) {
  const file = id ?? loc?.file;
  const place = file ? `${relative(source, resolve(source, file))}${loc ? `:${loc.line}` : ""}: ` : "";
  if (code !== "UNRESOLVED_IMPORT" || !exporter) return place + stripVTControlCharacters(message).trim();
  if (isBuiltin(exporter)) {
    return `${place}\`${exporter}\` is part of Node.js, which a spider doesn't run in: use code that works in a browser`;
  }
  const fix = exporter.startsWith(".") ? "there is no such file" : "add its package to package.json with `npm install`";
  return `${place}can't import \`${exporter}\`: ${fix}`;
}
