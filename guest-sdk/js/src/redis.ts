// The Redis connections that the config names. Each call takes effect at once, and repeats if the page does.

import * as host from "silkpen:spider/redis@1.0.0";
import { call } from "./call.ts";
import { narrow } from "./json.ts";
import { textOf } from "./request.ts";

type Argument = string | number | bigint | Uint8Array;
/** An integer past 2^53 is a `bigint`. */
type Value<T> = T | number | bigint | null;
export type Reply<T = string> = Value<T> | Value<T>[];

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** The connection of that name under `[redis]`. */
export function redis(name: string): Redis {
  call();
  const known = host.connections();
  if (known.includes(name)) return new Redis(name);
  const fix = known.length > 0 ? `the known ones are ${known.join(", ")}` : "name one under [redis] in the config";
  throw new Error(`no Redis connection is named \`${name}\`; ${fix}`);
}

/** Each method sends the Redis command that it is named after. */
export class Redis {
  constructor(readonly name: string) {}

  /** Any command that the host allows: `command("ZADD", "ranks", 1.5, url)`. */
  command(name: string, ...values: Argument[]): Reply {
    return this.#send(name, values, (bytes) => {
      try {
        return decoder.decode(bytes);
      } catch (cause) {
        throw new TypeError(`the reply to ${name} is not UTF-8: use \`commandBytes\``, { cause });
      }
    });
  }

  /** `command`, with bytes in place of text. */
  commandBytes(name: string, ...values: Argument[]): Reply<Uint8Array> {
    return this.#send(name, values, (bytes) => bytes);
  }

  #send<T>(name: string, values: Argument[], decode: (bytes: Uint8Array) => T): Reply<T> {
    call();
    const encode = (value: Argument) =>
      value instanceof Uint8Array ? value : encoder.encode(textOf(value, `an argument of ${name}`));
    const read = (value: host.Value) =>
      value.tag === "nil" ? null : value.tag === "integer" ? narrow(value.val) : decode(value.val);
    const reply = host.call(this.name, name, values.map(encode));
    return reply.tag === "one" ? read(reply.val) : reply.val.map(read);
  }

  get = (key: Argument) => this.command("GET", key) as string | null;
  set = (key: Argument, value: Argument): void => void this.command("SET", key, value);
  setex = (key: Argument, seconds: number, value: Argument): void => void this.command("SETEX", key, seconds, value);
  /** Whether the key was free, and so is now set. */
  setnx = (key: Argument, value: Argument) => this.command("SETNX", key, value) === 1;
  incr = (key: Argument, by: number | bigint = 1) => this.command("INCRBY", key, by) as number | bigint;
  del = (key: Argument) => this.command("DEL", key) === 1;
  exists = (key: Argument) => this.command("EXISTS", key) === 1;
  expire = (key: Argument, seconds: number) => this.command("EXPIRE", key, seconds) === 1;
  /** In seconds, and negative for a key that is missing or doesn't expire. */
  ttl = (key: Argument) => this.command("TTL", key) as number;
  hget = (key: Argument, field: Argument) => this.command("HGET", key, field) as string | null;
  /** Whether the field is new. */
  hset = (key: Argument, field: Argument, value: Argument) => this.command("HSET", key, field, value) === 1;
  hdel = (key: Argument, field: Argument) => this.command("HDEL", key, field) === 1;
  hincr = (key: Argument, field: Argument, by: number | bigint = 1) =>
    this.command("HINCRBY", key, field, by) as number | bigint;
  /** Whether the member is new. */
  sadd = (key: Argument, member: Argument) => this.command("SADD", key, member) === 1;
  srem = (key: Argument, member: Argument) => this.command("SREM", key, member) === 1;
  sismember = (key: Argument, member: Argument) => this.command("SISMEMBER", key, member) === 1;
  smembers = (key: Argument) => this.command("SMEMBERS", key) as string[];
  lpush = (key: Argument, value: Argument) => this.command("LPUSH", key, value) as number;
  rpush = (key: Argument, value: Argument) => this.command("RPUSH", key, value) as number;
  lpop = (key: Argument) => this.command("LPOP", key) as string | null;
  rpop = (key: Argument) => this.command("RPOP", key) as string | null;
  /** Both ends are included, and -1 is the last. */
  lrange = (key: Argument, first: number, last: number) => this.command("LRANGE", key, first, last) as string[];

  hgetall(key: Argument): Record<string, string> {
    const flat = this.command("HGETALL", key) as string[];
    return Object.fromEntries(flat.flatMap((field, at) => (at % 2 === 0 ? [[field, flat[at + 1] ?? ""]] : [])));
  }
}
