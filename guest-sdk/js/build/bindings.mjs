// Loaded into jco, from the tools' folder, to amend the bindings that it generates.

import { pathToFileURL } from "node:url";

const ENCODE = `function _utf8AllocateAndEncode(text, realloc, memory) {
  if (typeof text !== "string") throw new TypeError("expected a string, not " + (text === null ? text : typeof text));
  if (text.length === 0) return { ptr: 1, len: 0 };
  const room = text.length < 1024 ? text.length * 3 : TEXT_ENCODER_UTF8.encode(text).length;
  const ptr = realloc(0, 0, 1, room);
  return { ptr, len: TEXT_ENCODER_UTF8.encodeInto(text, new Uint8Array(memory.buffer, ptr, room)).written };
}`;

/** @type {[RegExp, string][]} */
const EDITS = [
  // The engine has no JIT, and they measure a string by the character and make two debug records in each call.
  [/^function _utf8AllocateAndEncode\(.*?^\}/ms, ENCODE],
  [/^ *_debugLog\('[^']*'(, \{[^}]*\})?\);$/gm, ""],
  // The bindings run in a realm of their own, whose values would fail a spider's `instanceof`.
  [/TextDecoder \} = contentGlobal/, "TextDecoder, Array, Error, TypeError, Uint8Array, Uint32Array } = contentGlobal"],
  [/(var result\d+ = )\[\];/g, "$1new Array();"],
  // A byte order mark at the start of a value is part of it.
  [/TEXT_DECODER_UTF8 = new TextDecoder\(\)/, 'TEXT_DECODER_UTF8 = new TextDecoder("utf-8", { ignoreBOM: true })'],
];

const path = "node_modules/@bytecodealliance/componentize-js/lib/spidermonkey-embedding-splicer.js";
/** @type {(url: string) => Promise<{ splicer: { spliceBindings: (...values: unknown[]) => { jsBindings: string } } }>} */
const load = (url) => import(url);
const { splicer } = await load(pathToFileURL(path).href);
const { spliceBindings } = splicer;

splicer.spliceBindings = (/** @type {unknown[]} */ ...values) => {
  const spliced = spliceBindings(...values);
  for (const [pattern, replacement] of EDITS) {
    if (!pattern.test(spliced.jsBindings)) throw new Error(`jco's bindings no longer match ${String(pattern)}`);
    spliced.jsBindings = spliced.jsBindings.replace(pattern, replacement);
  }
  return spliced;
};
