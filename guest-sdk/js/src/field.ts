// The types of values, which declare items and settings, and say how a query's match is read.

import { resolve } from "silkpen:spider/page@1.0.0";
import * as clean from "./clean.ts";
import { isTable, parseJson, stringifyJson, type Json } from "./json.ts";

export type Fields = Record<string, Field>;
/** What a field gives when it is read: `Infer<typeof Book>`. */
export type Infer<F extends Field> = F["types"]["read"];
export type Read<F extends Fields> = { [K in keyof F]: Infer<F[K]> };
type Omissible<F extends Fields> = { [K in keyof F]: undefined extends F[K]["types"]["written"] ? K : never }[keyof F];
export type Written<F extends Fields> = { [K in Exclude<keyof F, Omissible<F>>]: F[K]["types"]["written"] } & {
  [K in Omissible<F>]?: F[K]["types"]["written"];
};

/** Where a value is being read, and what is wrong so far. */
export interface Reading {
  problems: string[];
  /** Whether an undeclared key is a problem. */
  strict: boolean;
}

export interface Spec {
  /** As the description has it. */
  type: unknown;
  /** What a value must be, for a message. */
  wanted: string;
  /** Gives `undefined` for a value of another type. */
  convert(value: unknown, path: string, reading: Reading): unknown;
  fromText?: (text: string) => unknown;
  optional?: boolean;
  fallback?: unknown;
  key?: boolean;
  meta?: object;
  /** The names of the item types that it comes from or holds. */
  parts?: string[];
}

/** A type whose values are read as `R`, and may be written as `W`. */
export class Field<R = unknown, W = R> {
  /** Only for the type checker. */
  declare readonly types: { read: R; written: W };

  constructor(readonly spec: Spec) {}

  /** Lets it be null or left out. */
  optional(): Field<R | null, W | null | undefined> {
    return new Field({ ...this.spec, optional: true });
  }

  /** Gives a setting or a match the value that it has when it is missing. */
  default(value: R): Field<R, W> {
    return new Field({ ...this.spec, fallback: value });
  }

  /** Makes it part of the item's key. */
  key(): Field<R, W> {
    return new Field({ ...this.spec, key: true });
  }

  /** Adds notes of your own, such as a label or a unit. */
  meta(notes: Record<string, Json>): Field<R, W> {
    return new Field({ ...this.spec, meta: { ...this.spec.meta, ...notes } });
  }

  /** Checks a value, such as a source's row or parsed JSON, and returns it without the keys that aren't declared. */
  read(value: unknown): R {
    return readValue(this, value, false, "") as R;
  }
}

export function readValue(field: Field, value: unknown, strict: boolean, preface: string): unknown {
  const reading: Reading = { problems: [], strict };
  const read = readAt(field, value, "", reading);
  if (reading.problems.length > 0) throw new TypeError(preface + reading.problems.join("; "));
  return read;
}

function readAt({ spec }: Field, value: unknown, path: string, reading: Reading): unknown {
  const name = path ? `\`${path}\`` : "the value";
  if (value === undefined || value === null) {
    if (spec.fallback === undefined && !spec.optional) reading.problems.push(`${name} is missing`);
    return spec.fallback ?? null;
  }
  const read = spec.convert(value, path, reading);
  if (read === undefined) {
    reading.problems.push(`${name} must be ${spec.wanted}, not ${stringifyJson(value).slice(0, 80)}`);
  }
  return read;
}

function scalar<R, W = R>(
  type: string,
  wanted: string,
  convert: (value: unknown) => R | undefined,
  fromText: (text: string) => R,
): Field<R, W> {
  return new Field({ type, wanted, convert, fromText });
}

const asText = (value: unknown) => (typeof value === "string" ? value : undefined);
const isWhole = (value: unknown): value is number | bigint => typeof value === "bigint" || Number.isSafeInteger(value);

function asDecimal(value: unknown): string | undefined {
  const text = isWhole(value) ? String(value) : asText(value);
  return text !== undefined && /^-?\d+(\.\d+)?$/.test(text) ? text : undefined;
}

function moment<W = string>(kind: "date" | "time" | "datetime" | "timestamp"): Field<string, W> {
  const convert = (value: unknown) => {
    try {
      return typeof value === "string" ? clean[kind](value) : undefined;
    } catch {
      return undefined;
    }
  };
  return scalar(kind, `a ${kind}`, convert, clean[kind]);
}

function list<R, W>(of: Field<R, W>): Field<R[], readonly W[]> {
  const { type, optional, parts } = specOf(of, "a list's element");
  return new Field({
    type: { list: optional ? { optional: type } : type },
    wanted: "a list",
    parts,
    convert: (value, path, reading) =>
      Array.isArray(value) ? value.map((each, index) => readAt(of, each, `${path}[${index}]`, reading)) : undefined,
  });
}

function record<F extends Fields>(fields: F): Field<Read<F>, Written<F>> {
  const entries = Object.entries(fields);
  return new Field({
    type: { record: columns(entries).map((column) => ({ ...column, key: false })) },
    wanted: "a table",
    parts: partsOf(entries),
    convert(value, path, reading) {
      if (!isTable(value)) return undefined;
      const at = (name: string) => (path ? `${path}.${name}` : name);
      for (const name of reading.strict ? Object.keys(value) : []) {
        if (!Object.hasOwn(fields, name)) reading.problems.push(`the spider has no setting \`${at(name)}\``);
      }
      return Object.fromEntries(entries.map(([name, field]) => [name, readAt(field, value[name], at(name), reading)]));
    },
  });
}

function table<R, W>(of: Field<R, W>): Field<Record<string, R>, Record<string, W>> {
  specOf(of, "a table's value");
  return new Field({
    type: "json",
    wanted: "a table",
    convert(value, path, reading) {
      if (!isTable(value)) return undefined;
      const read = ([name, each]: [string, unknown]) => [name, readAt(of, each, `${path}.${name}`, reading)] as const;
      return Object.fromEntries(Object.entries(value).map(read));
    },
  });
}

export const t = {
  text: scalar("text", "text", asText, (text) => text),
  /** Text, with all the spaces of a match collapsed. */
  trimmed: scalar("text", "text", asText, clean.squeeze),
  /** Text, with a match made an absolute URL. */
  url: scalar("text", "text", asText, resolve),
  /** An integer that a `number` holds exactly. */
  integer: scalar<number, number | bigint>(
    "integer",
    "an integer (`t.bigint` takes those past 2^53)",
    (value) => (Number.isSafeInteger(value) ? (value as number) : undefined),
    clean.integer,
  ),
  /** An integer of up to 64 bits. */
  bigint: scalar<bigint, number | bigint>(
    "integer",
    "an integer",
    (value) => (isWhole(value) ? BigInt(value) : undefined),
    clean.bigint,
  ),
  float: scalar("float", "a number", (value) => (typeof value === "number" ? value : undefined), clean.float),
  /** An exact number, as text such as `"19.90"`. */
  decimal: scalar("decimal", 'a decimal in quotes, such as "19.90"', asDecimal, clean.decimal),
  boolean: scalar("boolean", "true or false", (value) => (value === !!value ? value : undefined), clean.boolean),
  date: moment("date"),
  time: moment("time"),
  datetime: moment("datetime"),
  /** An instant: ISO 8601 text with an offset, or a `Date`. */
  timestamp: moment<string | Date>("timestamp"),
  json: scalar<Json, NonNullable<unknown>>("json", "JSON", (value) => value as Json, parseJson),
  list,
  /** An object with these keys. */
  record,
  /** An object with any keys. */
  table,
};

export function specOf(field: unknown, name: string): Spec {
  if (field instanceof Field) return field.spec;
  throw new TypeError(`${name} needs a type such as \`t.text\`; the types are ${Object.keys(t).join(", ")}`);
}

/** The fields as the description lists them. */
export function columns(fields: [string, Field][]): object[] {
  return fields.map(([name, field]) => {
    const { type, optional, key, meta } = specOf(field, `\`${name}\``);
    return { name, type, required: !optional, key, meta };
  });
}

export function partsOf(fields: [string, Field][]): string[] {
  return fields.flatMap(([, field]) => field.spec.parts ?? []);
}
