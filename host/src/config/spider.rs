//! The keys of a spider: from its merged layers to its `SpiderConfig`.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;

use bytesize::{GIB, MIB, PIB, TIB};

use super::environment::{self, Lookup};
use super::reader::{Findings, Reader};
use super::report::Report;
use super::tree::{Node, Origin, Value, join};
use super::values::{choice, count, duration, flag, path, pattern, size, time_limit, word};
use super::{
    BudgetScope, Component, Fetch, Limits, Log, LogFormat, Scope, Secrets, SpiderConfig, Usage, authorities, headers,
    hosts, outputs, proxy, schedule,
};

/// A config that may still have problems. Defaults stand in for its bad values.
pub struct Draft {
    pub config: SpiderConfig,
    pub output_origins: Vec<Origin>,
    pub report: Report,
    pub known_keys: BTreeSet<String>,
}

impl Draft {
    pub fn finish(self) -> Result<SpiderConfig, Usage> {
        self.report.finish(&self.config.secrets).map(|()| self.config)
    }
}

/// Refuses a name that would not be safe as a folder's or a file's name, or as an argument.
pub fn check_name(name: &str) -> Result<(), Usage> {
    let plain = name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if plain && (1..=100).contains(&name.len()) && !name.starts_with(['-', '.']) && !name.ends_with('.') {
        return Ok(());
    }
    Err(Usage(format!(
        "{name:?} can't name a spider; use up to 100 bytes of letters, digits and `_`, with `-` or `.` between them"
    )))
}

pub fn read(name: &str, mut tree: Node, root: &Path, lookup: Lookup<'_>) -> Draft {
    let mut findings = RefCell::new(Findings::default());
    let from_environment = environment::expand(&mut tree, lookup, &mut findings.get_mut().report);
    let in_properties = super::kafka::mask(&mut tree);
    proxy::mask(&mut tree);
    super::redis::mask(&mut tree);
    let reader = Reader::new(&tree, &findings);

    let component = reader.optional("component", word).unwrap_or_else(|| format!("{name}.wasm"));
    let component = if component.eq_ignore_ascii_case("rules") { "rules".to_owned() } else { component };
    let (start_urls, hosts) = hosts::read(&reader);
    let source = super::source::read(&reader, root, !hosts.is_empty());
    if let Some(urls) =
        tree.get("start_urls").filter(|_| component == "rules" && source.is_some() && !start_urls.is_empty())
    {
        reader.problem(urls, "start_urls", "the rules spider reads pages or a `[source]`, not both; remove one");
    }
    let (outputs, output_origins) = outputs::read(&reader, name, root);
    let fetch = fetch(&reader, name, root);
    let secrets =
        Secrets::new(from_environment.into_iter().chain(in_properties).chain(headers::secrets(&fetch.headers)));
    let store = super::store::read(&reader);
    let feed = schedule::feeding(&reader, name, store.as_ref());
    let config = SpiderConfig {
        name: name.into(),
        effective: effective(&tree, &component, &outputs, &secrets),
        component: match &*component {
            "rules" => Component::Rules,
            file => Component::File(path(&root.join("plugins"), file)),
        },
        start_urls,
        source,
        store,
        shared_store: None,
        scope: Scope {
            hosts,
            redirects_anywhere: false,
            allow: reader.list("scope.allow", pattern),
            deny: reader.list("scope.deny", pattern),
            sitemaps: reader.get("scope.sitemaps", flag),
            max_depth: reader.optional("scope.max_depth", count(0, 1_000_000_000)),
            max_pages: reader.optional("scope.max_pages", count(1, 1_000_000_000_000)),
        },
        fetch,
        proxy: proxy::read(&reader),
        schedule: schedule::schedule(&reader),
        feed,
        redis: super::redis::read(&reader),
        reserved_keys: Default::default(),
        incremental: super::Incremental {
            changed_only: reader.get("incremental.changed_only", flag),
            ignore: reader.list("incremental.ignore", word),
            revalidate: reader.get("incremental.revalidate", flag),
        },
        limits: limits(&reader),
        log: log(&reader),
        outputs,
        settings: json_object(&reader, "settings", reader.entries("settings")).to_string(),
        secrets,
    };

    let mut findings = findings.into_inner();
    findings.refuse_unknown_keys(&tree, "");
    Draft { config, output_origins, report: findings.report, known_keys: findings.keys }
}

fn fetch(reader: &Reader<'_>, name: &str, root: &Path) -> Fetch {
    Fetch {
        user_agent: reader.get("fetch.user_agent", headers::user_agent),
        headers: headers::read(reader),
        delay: reader.get("fetch.delay", duration),
        per_host: reader.get("fetch.per_host", count(1, 100_000)),
        concurrency: reader.get("fetch.concurrency", count(1, 100_000)),
        timeout: reader.get("fetch.timeout", time_limit),
        retries: reader.get("fetch.retries", count(0, 100)),
        robots: reader.get("fetch.robots", flag),
        cookies: reader.get("fetch.cookies", flag),
        meta_refresh: reader.get("fetch.meta_refresh", flag),
        max_body: reader.get("fetch.max_body", size(1, 2 * GIB)),
        max_redirects: reader.get("fetch.max_redirects", count(0, 100)),
        allow_private: reader.list("fetch.allow_private", hosts::private_rule),
        budget: reader
            .get("fetch.budget", choice(&[("host", BudgetScope::Host), ("proxy", BudgetScope::HostAndProxy)])),
        cache: reader.get("fetch.cache", |text| match flag(text) {
            Ok(is_on) => Ok(is_on.then(|| root.join("cache").join(name))),
            Err(_) if ["0", "1", "yes", "no", "on", "off"].contains(&&*text.trim().to_lowercase()) => {
                Err("must be true, false or a folder".into())
            }
            Err(_) => word(text).map(|folder| Some(path(root, &folder))),
        }),
        cache_age: reader.optional("fetch.cache_age", time_limit),
        ca: reader.optional("fetch.ca", |file| authorities::read(root, file)),
    }
}

fn limits(reader: &Reader<'_>) -> Limits {
    Limits {
        // A 32-bit guest can address no more.
        memory: reader.get("limits.memory", size(MIB, 4 * GIB)),
        time: reader.get("limits.time", time_limit),
        output: reader.get("limits.output", size(1, 4 * GIB)),
        log: reader.get("limits.log", size(0, 4 * GIB)),
        reuse: reader.get("limits.reuse", count(1, 1_000_000)),
        queue: reader.get("limits.queue", size(1, PIB)),
        state: reader.get("limits.state", size(1, PIB)),
        outbox: reader.get("limits.outbox", size(1, PIB)),
        run_time: reader.optional("limits.run_time", time_limit),
    }
}

fn log(reader: &Reader<'_>) -> Log {
    Log {
        format: reader.get("log.format", choice(&[("text", LogFormat::Text), ("json", LogFormat::Json)])),
        max_size: reader.get("log.max_size", size(1, TIB)),
        keep: reader.get("log.keep", count(0, 10_000)),
        requests: reader.get("log.requests", flag),
        responses: reader.get("log.responses", flag),
        items: reader.get("log.items", flag),
    }
}

fn json_object<'a>(
    reader: &Reader<'_>,
    key: &str,
    entries: impl Iterator<Item = (&'a String, &'a Node)>,
) -> serde_json::Value {
    entries.map(|(name, node)| (name.clone(), json(reader, &join(key, name), node))).collect()
}

fn json(reader: &Reader<'_>, key: &str, node: &Node) -> serde_json::Value {
    match &node.value {
        Value::Text { actual, .. } => actual.as_deref().into(),
        Value::Scalar(toml::Value::Datetime(date)) => date.to_string().into(),
        Value::Scalar(toml::Value::Float(number)) if !number.is_finite() => {
            reader.problem(node, key, "must be a finite number, because the spider gets its settings as JSON");
            serde_json::Value::Null
        }
        Value::Scalar(scalar) => serde_json::json!(scalar),
        Value::Array(items) => items.iter().map(|item| json(reader, key, item)).collect(),
        Value::Table(table) => json_object(reader, key, table.iter()),
    }
}

/// The merged layers with `${VAR}` left as written, and with the defaults that follow from the spider's name.
fn effective(tree: &Node, component: &str, outputs: &[super::Output], secrets: &Secrets) -> String {
    let mut shown = Node::new(toml::toml! { component = component }.into(), &Origin::BuiltIn);
    shown.merge(tree.clone());
    headers::mask(&mut shown);
    if let Some(Node { value: Value::Array(tables), .. }) = shown.get_mut("output") {
        let unnamed = tables
            .iter_mut()
            .zip(outputs)
            .filter(|(table, output)| table.get("name").is_none() && output.destination.format().is_some());
        for (table, output) in unnamed.filter_map(|(table, output)| Some((table.table_mut()?, output))) {
            table.entry("file").or_insert_with(|| Node::new(output.name.clone().into(), &Origin::BuiltIn));
        }
    }
    toml::to_string(&shown.written(&|text| secrets.hide(text).into_owned())).expect("a TOML table can be written")
}
