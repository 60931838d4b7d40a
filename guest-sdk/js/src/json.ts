// JSON that keeps the digits of large integers, and refuses what it would otherwise lose.

/** An integer past 2^53 is a `bigint`. */
export type Json = null | boolean | number | bigint | string | Json[] | { [key: string]: Json };

const native = JSON as unknown as {
  rawJSON(text: string): unknown;
  parse(text: string, reviver: (key: string, value: unknown, context: { source: string }) => unknown): Json;
};

/** With `verbatim`, a fraction that is too long for a `number` becomes raw JSON, which is written as it was read. */
export function parseJson(text: string, verbatim = false): Json {
  // A reviver is slow, and only a long run of digits needs one.
  if (text.length < 16 || !/\d[\d.]{15}/.test(text)) return JSON.parse(text) as Json;
  return native.parse(text, (_, value, context) => {
    if (typeof value !== "number" || context.source.length < 16) return value;
    const { source } = context;
    if (/^-?\d+$/.test(source)) return Number.isSafeInteger(value) ? value : BigInt(source);
    return verbatim && significant(source) !== significant(String(value)) ? native.rawJSON(source) : value;
  });
}

function significant(number: string): string {
  return number.replace(/e.*|[-.]/gi, "").replace(/^0+|0+$/g, "");
}

export function stringifyJson(value: unknown): string {
  return JSON.stringify(value ?? null, replace);
}

function replace(this: Record<string, unknown>, key: string, value: unknown): unknown {
  switch (typeof value) {
    case "string":
      // `slice` can cut an emoji in two, and UTF-8 has no such halves.
      return value.toWellFormed();
    case "bigint":
      return native.rawJSON(String(value));
    case "number":
      if (!Number.isFinite(value)) throw unfit(key, String(value), "use null for no value");
      // Its last digits may be rounded. With an exponent it stays a float, which no integer field takes.
      return Math.abs(value) > Number.MAX_SAFE_INTEGER ? native.rawJSON(value.toExponential()) : value;
    case "function":
    case "symbol":
      throw unfit(key, `a ${typeof value}`, "give a value");
    case "object":
      if (value === null && this[key] instanceof Date) throw unfit(key, "an invalid Date", "check what made it");
      if (value === null || Array.isArray(value) || value.constructor === Object) return value;
      if (value instanceof Promise) throw unfit(key, "a promise", "`await` it");
      if (Symbol.iterator in value) throw unfit(key, `a ${value.constructor.name}`, "make it an array with [...value]");
  }
  return value;
}

function unfit(key: string, what: string, fix: string): TypeError {
  return new TypeError(`${key ? `\`${key}\`` : "the value"} is ${what}, which JSON can't hold: ${fix}`);
}

/** A number where that is exact. */
export function narrow(integer: bigint): number | bigint {
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
}

export function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
