//! A fixture: a folder with a page, what is needed to replay it, and the result that is expected.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use jiff::Timestamp;
use regex::bytes::Regex;
use reqwest::StatusCode;
use reqwest::header::{HeaderName, HeaderValue, SET_COOKIE};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use url::{Position, Url};
use xxhash_rust::xxh3::xxh3_64;

use super::{Try, transcript};
use crate::config::{HIDDEN, Secrets, Usage, check_name, is_secret_name};
use crate::engine::{Loaded, Source, Trial, Tried};
use crate::fetch::without_credentials;
use crate::observe::shown_json;

pub const FOLDER: &str = "fixtures";
pub const EXPECTED: &str = "expected.txt";
/// Stands in for a site whose address comes from the environment.
pub const HIDDEN_SITE: &str = "http://hidden.invalid";
const RECIPE: &str = "fixture.toml";
const BOM: &[u8] = "\u{feff}".as_bytes();

/// A shorter cookie is a preference such as `zh-Hans`, and a page that has the same text gives nothing away.
const SHORTEST_TOKEN: usize = 12;

pub struct Fixture {
    pub recipe: Recipe,
    pub page: Bytes,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    callback: String,
    /// As JSON.
    state: Option<String>,
    /// The `--set` flags that bear on a callback.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set: Vec<String>,
    /// The time on the spider's clock.
    now: Timestamp,
    url: Url,
    /// Only where a redirect led on from it.
    requested: Option<Url>,
    status: u16,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    headers: Vec<String>,
    /// The page's file. The two keys below undo what a checkout or an editor does to it.
    page: String,
    line_ends: LineEnds,
    bom: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum LineEnds {
    Lf,
    Crlf,
    Mixed,
}

impl Fixture {
    pub fn record(asked: &Try, source: &Source, loaded: &Loaded, secrets: &Secrets) -> Result<Self> {
        let own = Secrets::new(credentials(source, loaded));
        let hide = |text: &str| own.hide(&secrets.hide(text)).into_owned();
        let hide_url = |url: &Url| {
            let (url, rest) = (without_credentials(url), hide(&url[Position::BeforePath..]));
            let origin = url.origin().ascii_serialization();
            let is_plain = hide(url.as_str()).starts_with(&origin);
            Url::parse(&format!(
                "{}/{}",
                if is_plain { &origin } else { HIDDEN_SITE },
                rest.strip_prefix('/').unwrap_or(&rest)
            ))
        };
        let header = |(name, value): (&HeaderName, &HeaderValue)| {
            let value = String::from_utf8_lossy(value.as_bytes());
            match value.split_once('=') {
                Some((cookie, _)) if name == SET_COOKIE => format!("{name}: {cookie}={HIDDEN}"),
                _ if is_secret_name(name.as_str()) => format!("{name}: {HIDDEN}"),
                _ => format!("{name}: {}", hide(&value)),
            }
        };
        let page = transcript::hidden_bytes(&transcript::hidden_bytes(&loaded.body, secrets), &own);
        let line_ends = match memchr::memmem::find_iter(&page, "\r\n").count() {
            0 => LineEnds::Lf,
            pairs if pairs == memchr::memchr_iter(b'\n', &page).count() => LineEnds::Crlf,
            _ => LineEnds::Mixed,
        };
        let extension = match loaded.document().kind().name() {
            kind @ ("html" | "xml" | "json") => kind,
            "binary" => "bin",
            _ => "txt",
        };
        let recipe = Recipe {
            callback: asked.callback.clone(),
            state: asked.state.as_deref().map(|state| shown_json(state, secrets)),
            set: lasting_overrides(&asked.set, secrets)?,
            now: Timestamp::from_second(Timestamp::now().as_second())?,
            url: hide_url(&loaded.url)?,
            requested: Some(&loaded.requested).filter(|url| **url != loaded.url).map(hide_url).transpose()?,
            status: loaded.status.as_u16(),
            headers: loaded.headers.iter().map(header).collect(),
            page: format!("page.{extension}"),
            line_ends,
            bom: page.starts_with(BOM),
        };
        Ok(Self { recipe, page: page.into() })
    }

    /// A name that is safe on any file system, and the same only for the same page and call.
    pub fn label(&self, source: &Source) -> String {
        let Recipe { callback, state, set, url, .. } = &self.recipe;
        let (subject, origin) = match source {
            Source::File(path) => {
                (path.file_stem().unwrap_or_default().to_string_lossy(), xxh3_64(path.as_os_str().as_encoded_bytes()))
            }
            Source::Url(_) => (percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy(), 0),
            Source::Stdin => ("".into(), xxh3_64(&self.page)),
        };
        let text = format!("{callback} {subject}").to_lowercase();
        let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let words = words.join("-");
        let hash = xxh3_64(serde_json::json!([callback, state, set, url, origin]).to_string().as_bytes());
        format!("{}-{:08x}", words[..words.floor_char_boundary(48)].trim_end_matches('-'), hash as u32)
    }

    pub fn save(&self, folder: &Path, expected: &str) -> Result<()> {
        let write = || -> Result<()> {
            fs::create_dir_all(folder)?;
            if let Some(old) = Self::read(folder).ok().filter(|old| old.recipe.page != self.recipe.page) {
                fs::remove_file(folder.join(old.recipe.page))?;
            }
            fs::write(folder.with_file_name(".gitattributes"), "page.* -text\n")?;
            fs::write(folder.join(&self.recipe.page), &self.page)?;
            fs::write(folder.join(RECIPE), toml::to_string_pretty(&self.recipe)?)?;
            Ok(fs::write(folder.join(EXPECTED), expected)?)
        };
        write().with_context(|| format!("{} can't be written", folder.display()))
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let recipe: Recipe = toml::from_str(&read_text(&folder.join(RECIPE))?).context(RECIPE)?;
        check_name(&recipe.page).ok().with_context(|| format!("{RECIPE}: `page` must name a file beside it"))?;
        let page = read(&folder.join(&recipe.page))?;
        let page = page.strip_prefix(BOM).unwrap_or(&page);
        let page = match recipe.line_ends {
            LineEnds::Lf => Regex::new("\r\n")?.replace_all(page, b"\n"),
            LineEnds::Crlf => Regex::new("\r?\n")?.replace_all(page, b"\r\n"),
            LineEnds::Mixed => page.into(),
        };
        Ok(Self { page: [if recipe.bom { BOM } else { b"" }, &page].concat().into(), recipe })
    }

    pub fn replay(&self, trial: &Trial) -> Result<Tried> {
        let Recipe { callback, state, now, url, requested, status, headers, .. } = &self.recipe;
        let header = |line: &String| {
            let (name, value) = line.split_once(':')?;
            HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.trim().as_bytes()).ok())
        };
        let page = Loaded {
            requested: requested.as_ref().unwrap_or(url).clone(),
            url: url.clone(),
            status: StatusCode::from_u16(*status).context(RECIPE)?,
            headers: headers.iter().map(header).collect::<Option<_>>().context("a header is not `name: value`")?,
            body: self.page.clone(),
        };
        let state = state.clone().map(RawValue::from_string).transpose().context("its `state` is not JSON")?;
        trial.call(&trial.cue(callback, state)?, &page, Some(*now))
    }
}

/// The secrets that came with this page, and that the config doesn't know.
fn credentials(source: &Source, loaded: &Loaded) -> Vec<String> {
    let cookies = loaded.headers.get_all(SET_COOKIE).into_iter();
    let cookies = cookies.filter_map(|line| Some(line.to_str().ok()?.split(';').next()?.split_once('=')?.1));
    let password = if let Source::Url(url) = source { url.password() } else { None };
    cookies.filter(|value| value.len() >= SHORTEST_TOKEN).chain(password).map(String::from).collect()
}

/// How the page was fetched doesn't matter to a replay, and is where credentials are.
fn lasting_overrides(set: &[String], secrets: &Secrets) -> Result<Vec<String>> {
    let mut lasting = Vec::new();
    for text in set {
        let (key, value) = text.split_once('=').unwrap_or_default();
        let key = key.trim().trim_start_matches(['"', '\'']);
        if ["fetch", "proxy", "log", "output"].iter().any(|table| key.starts_with(table)) {
            continue;
        }
        // `key` alone is too common in settings, as in `keyword` and `sort_key`.
        let name = key.to_lowercase();
        let is_credential = ["passw", "secret", "token", "cookie", "authorization", "api_key", "apikey"]
            .iter()
            .any(|word| name.contains(word));
        if secrets.hide(text) != *text || (is_credential && !value.contains("${")) {
            bail!(Usage(format!(
                "the fixture would keep the secret in --set {key}; put it in the environment, and write '{key}=${{NAME}}'"
            )));
        }
        lasting.push(text.clone());
    }
    Ok(lasting)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("{} can't be read", path.display()))
}

/// The file's lines, each ending in LF.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read(path)?).0.lines().flat_map(|line| [line, "\n"]).collect())
}
