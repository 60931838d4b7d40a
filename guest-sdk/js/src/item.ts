// Item types, and the description that declares them to the host.

import * as crawl from "silkpen:spider/crawl@1.0.0";
import { call, inCall } from "./call.ts";
import { columns, Field, partsOf, t, type Fields, type Read, type Written } from "./field.ts";
import { stringifyJson } from "./json.ts";

type Declared = [name: string, fields: [string, Field][]];

const declared: Declared[] = [];

/** An item type. As a field of another, it is a nested record. */
export class Item<F extends Fields> extends Field<Read<F>, Written<F>> {
  /** Spread these into another item to include them, with their key. */
  readonly fields: F;

  constructor(
    readonly name: string,
    fields: F,
  ) {
    super({ ...t.record(fields).spec, parts: [name] });
    const own = Object.entries(fields).map(([key, { spec }]) => [key, new Field({ ...spec, parts: [name] })]);
    this.fields = Object.fromEntries(own) as F;
  }

  emit(values: Written<F>): void {
    emit(this.name, values);
  }
}

/** Declares an item type, with its fields as the columns in order. */
export function item<F extends Fields>(name: string, fields: F): Item<F> {
  if (inCall()) throw new Error("`item` belongs at a module's top level; in `describe`, use `description.item`");
  const type = new Item(name, fields);
  declared.push([name, Object.entries(fields)]);
  return type;
}

/** Emits an item of a type that `describe` declared. */
export function emit(type: string, values: object): void {
  call();
  crawl.emit(type, stringifyJson(values));
}

/** Handed to a spider's `describe` method, which adds what only the settings or the source decide. */
export interface Description {
  /** The columns of the spider's `[source]`, if it has one, with `source.key` as their key. */
  readonly columns: Map<string, Field> | null;
  /** Declares an item type for `emit`. Unlike an object, a `Map` keeps names such as `2024` in their place. */
  item(name: string, fields: Fields | Map<string, Field>): void;
  /** Has the host check a query at load, so that a bad one stops the spider before it fetches. */
  query(query: string): void;
}

interface Context {
  source?: { columns: { name: string; type: unknown; required: boolean; key: boolean }[] } | null;
}

export class Draft implements Description {
  readonly columns: Map<string, Field> | null;
  readonly #items = [...declared];
  readonly #queries: string[] = [];

  constructor(context: string) {
    const fields = (JSON.parse(context) as Context).source?.columns.map(
      ({ name, type, required, key }) => [name, new Field({ ...t.json.spec, type, optional: !required, key })] as const,
    );
    this.columns = fields ? new Map(fields) : null;
  }

  item(name: string, fields: Fields | Map<string, Field>): void {
    this.#items.push([name, fields instanceof Map ? [...fields] : Object.entries(fields)]);
  }

  query(query: string): void {
    this.#queries.push(query);
  }

  finish(): object {
    const items = this.#items.map(([name, fields]) => ({ name, fields: columns(fields) }));
    const parts = this.#items.flatMap(([, fields]) => partsOf(fields));
    return { items: items.map((each) => ({ ...each, part: parts.includes(each.name) })), queries: this.#queries };
  }
}
