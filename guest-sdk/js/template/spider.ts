import { item, Spider, t, type Page } from "silkpen";

const Visit = item("Visit", { url: t.text.key(), title: t.text.optional() });

// For `[settings]` in the spider's config, extend `Spider.with({ currency: t.text })` and read `this.settings`.
export default class extends Spider {
  /** Handles each start URL, and each link that it follows. */
  parse(page: Page): void {
    if (page.kind !== "html") return;
    Visit.emit({ url: page.url, title: page.first("title") });
    page.followAll("a[href]", this.parse);
  }
}
