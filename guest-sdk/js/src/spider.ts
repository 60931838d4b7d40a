// The class that a spider extends, and its settings.

import * as context from "silkpen:spider/context@1.0.0";
import type { Attempt } from "./attempt.ts";
import type { Done, PageCallback } from "./callback.ts";
import { readValue, t, type Field, type Fields, type Read } from "./field.ts";
import type { Description } from "./item.ts";
import { parseJson, type Json } from "./json.ts";
import { follow } from "./request.ts";

/** A row of the spider's source. An item's `read` checks it and gives it that type. */
export type Row = Record<string, Json>;

/** Made anew for each call, so nothing on `this` lasts. Its methods are the page callbacks. */
export class Spider<S = Record<never, never>> {
  /** The `[settings]` of the spider's config. */
  readonly settings: S;

  constructor() {
    this.settings = settingsOf(new.target.schema) as S;
  }

  static readonly schema: Field = t.record({});

  /** The class to extend for a spider with these settings. */
  static with<F extends Fields>(settings: F): new () => Spider<Read<F>> {
    return class extends Spider<Read<F>> {
      static override readonly schema = t.record(settings);
    };
  }

  /** Opens a run. Unless it is overridden, each start URL goes to `parse`. */
  start(urls: string[]): Done {
    for (const url of urls) follow(url, (this as unknown as { parse: PageCallback }).parse);
  }

  /** Runs at load, to check settings and declare items and queries. */
  describe?(description: Description): Done;
  /** Changes a request just before each attempt. */
  prepare?(attempt: Attempt): Done;
  /** Takes one row of the spider's source. */
  row?(row: Row): Done;
}

let copySettings: (() => unknown) | undefined;

/** Checked once for each instance, and copied for each call. */
function settingsOf(schema: Field): unknown {
  if (!copySettings) {
    const settings = readValue(schema, parseJson(context.settings()), true, "in [settings]: ") as object;
    const isFlat = Object.values(settings).every((value) => typeof value !== "object" || value === null);
    copySettings = isFlat ? () => ({ ...settings }) : () => structuredClone(settings);
  }
  return copySettings();
}
