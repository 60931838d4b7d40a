// A request just before it is sent, as `prepare` gets it.

import { stringifyJson } from "./json.ts";
import { encodeBody, textOf, withQuery, type Body, type Pairs } from "./request.ts";

interface Sent {
  method: string;
  url: string;
  headers: [string, string][];
  body: Body | null;
  callback: string;
  attempt: number;
}

/** What `prepare` changes holds for this attempt alone. */
export class Attempt {
  readonly method: string;
  /** Only its query may be changed. */
  url: string;
  /** The request's own headers, without those of the config or the cookie jar. */
  headers: [string, string][];
  body: string | Uint8Array | null;
  /** The name of the callback that will get the page. */
  readonly callback: string;
  /** Counted from 1. */
  readonly number: number;

  constructor(json: string) {
    const { method, url, headers, body, callback, attempt } = JSON.parse(json) as Sent;
    const bytes = Uint8Array as unknown as { fromBase64(text: string): Uint8Array };
    this.method = method;
    this.url = url;
    this.headers = headers;
    this.body = body ? ("text" in body ? body.text : bytes.fromBase64(body.base64)) : null;
    this.callback = callback;
    this.number = attempt;
  }

  /** The URL's path and query, which is what many APIs sign. */
  get target(): string {
    return this.url.replace(/^[^/]*\/\/[^/]*/, "");
  }

  /** Sets a header, in place of any of that name. */
  setHeader(name: string, value: string | number): void {
    const others = this.headers.filter(([set]) => set.toLowerCase() !== name.toLowerCase());
    this.headers = [...others, [name, textOf(value, `\`${name}\``)]];
  }

  addQuery(parameters: Pairs): void {
    this.url = withQuery(this.url, parameters);
  }
}

export function encodeAttempt({ url, headers, body }: Attempt): string {
  return stringifyJson({ url, headers, body: body === null ? null : encodeBody(body) });
}
