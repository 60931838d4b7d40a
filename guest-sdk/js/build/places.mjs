// Turns the bundle's source map into a table that src/traceback.ts can read one row of.

/**
 * A row for each line of the bundle, with `column,file,line` wherever the original line changes.
 * @param {string[]} files with an empty name for those that a traceback leaves out
 * @param {number[][][]} mappings
 */
export function places(files, mappings) {
  const rows = mappings.map((segments) =>
    segments
      .filter(([, file, line], at) => file !== segments[at - 1]?.[1] || line !== segments[at - 1]?.[2])
      .map(([column, file = -1, line = 0]) => [column, file, line + 1].join())
      .join(" "),
  );
  return `function __silkpenPlaces() { return ${JSON.stringify({ files, lines: rows.join("\n") })}; }`;
}
