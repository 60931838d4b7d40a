//! `<meta http-equiv=refresh>` and the `Refresh` header, where they act as a redirect.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use html5ever::local_name;
use html5ever::tokenizer::TagKind;
use memchr::memmem::Finder;
use percent_encoding::{CONTROLS, percent_encode};
use url::{Position, Url};

use super::{Allowance, Document, Kind, kind, tags};

/// A longer wait, in seconds, is a timeout on a page that has content of its own.
const LONGEST_WAIT: u32 = 10;
/// A page that only redirects is short, so no more than this is looked at.
const WINDOW: usize = 8 << 10;

static HINTS: LazyLock<[Finder; 2]> = LazyLock::new(|| ["efresh", "EFRESH"].map(Finder::new));

struct Refresh {
    wait: u32,
    link: String,
}

impl Document {
    /// Where the page soon sends a browser, if that is another page. `header` is the `Refresh` header.
    pub fn refresh(&self, header: Option<&[u8]>) -> Option<Url> {
        let (wait, target) =
            match header.and_then(|header| parse(&percent_encode(header.trim_ascii(), CONTROLS).to_string())) {
                Some(refresh) => (refresh.wait, self.url.join(&refresh.link).ok()?),
                None => self.meta_refresh()?,
            };
        let is_elsewhere = target[..Position::AfterQuery] != self.url[..Position::AfterQuery];
        (wait <= LONGEST_WAIT && is_elsewhere && matches!(target.scheme(), "http" | "https")).then_some(target)
    }

    fn meta_refresh(&self) -> Option<(u32, Url)> {
        let window = ..self.body.len().min(WINDOW);
        let start = kind::ascii_compatible(&self.content_type, &self.body[window]);
        HINTS.iter().find_map(|hint| hint.find(&start))?;

        let head = Document::new(self.url.clone(), Some(&self.content_type), self.body.slice(window));
        if head.kind() != Kind::Html {
            return None;
        }
        // The window is what bounds the work.
        let allowance = Allowance::new(Instant::now() + Duration::from_secs(60), usize::MAX);
        let (mut first, mut in_noscript) = (None, false);
        tags::each(head.text(), &allowance, |tag| match tag.name {
            local_name!("noscript") => in_noscript = tag.kind == TagKind::StartTag,
            local_name!("meta") if !in_noscript && first.is_none() => {
                let is_refresh =
                    tags::attribute(tag, "http-equiv").is_some_and(|name| name.eq_ignore_ascii_case("refresh"));
                first = tags::attribute(tag, "content").filter(|_| is_refresh).and_then(parse);
            }
            _ => {}
        })
        .ok()?;
        let refresh = first.filter(|refresh| !refresh.link.is_empty())?;
        Some((refresh.wait, head.resolve(&refresh.link, &allowance).ok()?))
    }
}

/// The standard's "shared declarative refresh steps". The link is empty for a reload.
fn parse(content: &str) -> Option<Refresh> {
    let content = content.trim_ascii();
    let rest = content.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let time = &content[..content.len() - rest.len()];
    if time.is_empty() || rest.starts_with(|c: char| !c.is_ascii_whitespace() && c != ';' && c != ',') {
        return None;
    }
    let seconds = time.split('.').next()?;
    let wait = if seconds.is_empty() { 0 } else { seconds.parse().unwrap_or(u32::MAX) };
    let rest = rest.trim_ascii_start();
    let rest = rest.strip_prefix([';', ',']).unwrap_or(rest).trim_ascii_start();
    let named = rest.split_at_checked(3).filter(|(word, _)| word.eq_ignore_ascii_case("url"));
    let link =
        named.and_then(|(_, after)| after.trim_ascii_start().strip_prefix('=')).unwrap_or(rest).trim_ascii_start();
    let link = match link.chars().next() {
        Some(quote @ ('"' | '\'')) => link[1..].split(quote).next()?,
        _ => link,
    };
    Some(Refresh { wait, link: link.into() })
}
