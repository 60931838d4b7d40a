// Walks a paged catalogue, and reads each fabric's own page with its rank in the list as the state.

import { item, Spider, t, type Page } from "silkpen";

const Fabric = item("Fabric", {
  name: t.text.key(),
  chinese: t.text,
  price: t.decimal.meta({ label: "Price a metre" }),
  currency: t.text,
  rank: t.integer,
});

export default class extends Spider.with({ currency: t.text }) {
  /** `before` is how many fabrics the earlier pages listed. */
  parse(page: Page, before = 0): void {
    const links = page.all(".fabric h2 a::attr(href)");
    links.forEach((link, index) => page.follow(link, this.fabric, { state: before + index + 1 }));
    page.followAll("a.next", this.parse, { state: before + links.length });
  }

  fabric(page: Page, rank: number): void {
    Fabric.emit({
      name: page.first("h1", t.text),
      chinese: page.first("[lang=zh]", t.trimmed),
      price: page.first(".price", t.decimal),
      currency: this.settings.currency,
      rank,
    });
  }
}
