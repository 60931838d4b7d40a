//! Uses what the SDK offers, and emits what it saw.

use silkpen_sdk::prelude::*;

#[derive(Deserialize)]
struct Probe {
    label: String,
    /// How many numbered pages to seed in steps.
    #[serde(default)]
    seed: u32,
}

#[derive(Item)]
struct Seen {
    label: String,
    title: String,
    number: Option<u32>,
    run: u64,
    lastmod: Option<String>,
}

#[spider]
impl Probe {
    fn start(&self, urls: &[String]) -> Result<()> {
        match self.seed {
            0 => urls.iter().try_for_each(|url| follow(url, Self::parse.with(None))),
            _ => step(Self::seed.with((urls[0].clone(), 0))),
        }
    }

    #[step]
    fn seed(&self, (base, from): (String, u32)) -> Result<()> {
        let until = (from + 10).min(self.seed);
        (from..until).try_for_each(|number| follow(format!("{base}{number}"), Self::parse.with(Some(number))))?;
        if until < self.seed { step(Self::seed.with((base, until))) } else { Ok(()) }
    }

    fn parse(&self, page: &Page, number: Option<u32>) -> Result<()> {
        let title: String = page.first("title")?;
        info!("handling {title}");
        log!("titles", "{title} for {}", self.label);
        for link in page.select("a")? {
            let priority = link.attr("data-priority").map_or(Ok(0), |text| text.parse())?;
            Request::get(link.attr("href").context("no href")?).priority(priority).queue(Self::parse.with(None))?;
        }
        emit(Seen { label: self.label.clone(), title, number, run: run_id(), lastmod: page.lastmod() })
    }
}
