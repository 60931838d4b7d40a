// Writes an exception with the author's files and lines, in place of the bundle's.

const MAX_FRAMES = 30;
const MAX_CAUSES = 4;

interface Frame {
  name: string;
  file: string;
  place: string;
}

/** The first line has the message and the innermost place in the author's files. */
export function traceback(error: unknown, causes = 0): string {
  if (!(error instanceof Error))
    return `Error: ${shown(error)} (thrown with no \`new Error\`, so its place is unknown)`;
  const frames = framesOf(error.stack ?? "");
  const innermost = frames.find(({ file }) => !file.includes("node_modules/")) ?? frames[0];
  const [first = "", ...rest] = error.message.split("\n");
  // The bindings throw the host's refusals as `ComponentError`.
  const kind = error.name === "Error" ? error.constructor.name.replace(/^(ComponentError)?$/, "Error") : error.name;
  const lines = [`${kind}: ${first}${innermost ? ` (${innermost.place})` : ""}`, ...rest, ...folded(frames)];
  if (error.cause !== undefined && causes < MAX_CAUSES) lines.push(`Caused by ${traceback(error.cause, causes + 1)}`);
  return lines.join("\n");
}

function shown(value: unknown): string {
  try {
    return typeof value === "string" ? value : JSON.stringify(value);
  } catch {
    return "an object";
  }
}

/** Without the frames of the SDK and of the bundler's helpers, which have no file. */
function framesOf(stack: string): Frame[] {
  const { files, lines } = __silkpenPlaces();
  const rows = lines.split("\n");
  return [...stack.matchAll(/^(?:async\*)?(.*)@(?:.*\/)?bundle\.js:(\d+):(\d+)$/gm)].flatMap((frame) => {
    const [, name = "", line, column] = frame;
    const spans = (rows[Number(line) - 1] ?? "").split(" ").map((span) => span.split(",").map(Number));
    const [, index = -1, original] = spans.findLast(([start = 0]) => start < Number(column)) ?? spans[0] ?? [];
    const file = files[index];
    // The engine names an unnamed function after those around it, as in `parse/<`.
    const named = name.split("/").findLast((part) => /^[^<]/.test(part) && !/^(init_|require_|_ref)/.test(part));
    return file ? [{ name: named?.replace(/<+$/, "") ?? "", file, place: `${file}:${String(original)}` }] : [];
  });
}

function folded(frames: Frame[]): string[] {
  const lines = frames.map(({ name, place }) => (name ? `    at ${name} (${place})` : `    at ${place}`));
  const distinct = lines.filter((line, index) => line !== lines[index - 1]).slice(0, MAX_FRAMES);
  const hidden = lines.length - distinct.length;
  return hidden > 2 ? [...distinct, `    ... and ${hidden} more`] : distinct;
}
