// Log channels, and facts about the run.

import * as host from "silkpen:spider/context@1.0.0";
import { call } from "./call.ts";

/** Writes one entry to a log channel of your own. Entries stay when the call fails. */
export function log(channel: string, message: string): void {
  call();
  host.log(channel, message);
}

export const run = {
  /** The number of the current run, counted from 1. */
  get id(): number {
    call();
    return Number(host.runId());
  },
  /** When the current run began. */
  get start(): Date {
    call();
    return new Date(Number(host.runStart()));
  },
};

/** The name of the session that this call belongs to. That of the default session is empty. */
export function session(): string {
  call();
  return host.session();
}
