// The `crawl` benchmark's job, as a user of the SDK would write it.

import { item, Spider, t, type Page } from "silkpen";

const Outline = item("Outline", { url: t.text, title: t.text.optional(), headings: t.list(t.text) });

export default class extends Spider.with({ follow: t.text }) {
  parse(page: Page): void {
    Outline.emit({ url: page.url, title: page.first("title"), headings: page.all("h1, h2") });
    page.followAll(this.settings.follow, this.parse);
  }
}
