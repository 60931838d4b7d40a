// The host's cleaners for scraped text.

import * as host from "silkpen:spider/clean@1.0.0";
import { call } from "./call.ts";

type Separator = "." | ",";

function checked(text: string): string {
  call();
  return text;
}

/** Takes whitespace of any script, and zero-width characters, off both ends. */
export const trim = (text: string): string => host.trim(checked(text));

/** Trims, and turns each run of whitespace into one space. */
export const squeeze = (text: string): string => host.squeeze(checked(text));

/** The one number in the text, with all its digits. `separator` is the site's decimal separator. */
export const decimal = (text: string, separator?: Separator): string => host.number(checked(text), separator);

export const float = (text: string, separator?: Separator): number => Number(decimal(text, separator));

export function bigint(text: string, separator?: Separator): bigint {
  const digits = decimal(text, separator).replace(/\.0*$/, "");
  if (digits.includes(".")) throw new RangeError(`${JSON.stringify(text)} is not an integer: it has a fraction`);
  return BigInt(digits);
}

export function integer(text: string, separator?: Separator): number {
  const value = Number(bigint(text, separator));
  if (Number.isSafeInteger(value)) return value;
  throw new RangeError(`${JSON.stringify(text)} would lose digits as a number: read it as a bigint`);
}

export function boolean(text: string): boolean {
  const word = trim(text).toLowerCase();
  // XPath writes its booleans as digits.
  if (["true", "1", "false", "0"].includes(word)) return word === "true" || word === "1";
  throw new RangeError(`${JSON.stringify(text)} is none of true, false, 1 and 0`);
}

/** `format` is as for `strptime`. */
const moment =
  (kind: string) =>
  (text: string, format?: string): string =>
    host.moment(checked(text), kind, format);

export const date = moment("date");
export const time = moment("time");
export const datetime = moment("datetime");
export const timestamp = moment("timestamp");
