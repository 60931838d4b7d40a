//! The keys of an `[[output]]` that goes to Kafka.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;

use super::HIDDEN;
use super::reader::Reader;
use super::tree::{Node, Value};
use super::values::{Parsed, path, word};

#[derive(Clone, PartialEq, Eq)]
pub struct Kafka {
    pub spider: String,
    pub brokers: String,
    pub topic: String,
    /// The fields that make a message's key. `None` stands for each item type's own key.
    pub key: Option<Vec<String>>,
    /// librdkafka's, which may hold secrets.
    pub properties: BTreeMap<String, String>,
}

impl fmt::Debug for Kafka {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kafka").field("topic", &self.topic).finish_non_exhaustive()
    }
}

/// The destination, and the name that it has by default.
pub fn read(reader: &Reader<'_>, spider: &str, root: &Path) -> Option<(Kafka, String)> {
    let brokers = reader.list("kafka", brokers).join(",");
    let topic = reader.optional("topic", topic);
    let key = reader.node("key").map(|_| reader.list("key", word));
    let mut properties = BTreeMap::new();
    for (name, node) in reader.entries("properties") {
        read_property(reader, name, node, root, &mut properties);
    }
    let node = reader.node("kafka")?;
    if matches!(&node.value, Value::Array(brokers) if brokers.is_empty()) {
        reader.problem(node, "kafka", "names no broker; give one, such as \"localhost:9092\"");
    }
    if reader.node("topic").is_none() {
        reader.problem(node, "topic", "is missing; name the Kafka topic that the items go to");
    }
    let kafka = Kafka { spider: spider.into(), brokers, topic: topic?, key, properties };
    let name = format!("kafka://{}/{}", as_written(node), as_written(reader.node("topic")?));
    (!kafka.brokers.is_empty()).then_some((kafka, name))
}

/// With `${VAR}` left in, since a name is shown.
fn as_written(node: &Node) -> String {
    match &node.value {
        Value::Text { written, .. } => written.replace(char::is_whitespace, ""),
        Value::Scalar(scalar) => scalar.to_string(),
        Value::Array(items) => items.iter().map(as_written).collect::<Vec<_>>().join(","),
        Value::Table(_) => String::new(),
    }
}

fn brokers(text: &str) -> Parsed<String> {
    let text = word(text)?;
    let brokers: Vec<_> = text.split(',').map(str::trim).filter(|broker| !broker.is_empty()).collect();
    let is_address = |broker: &&str| {
        let with_port = broker.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
        url::Host::parse(with_port.map_or(broker, |(host, _)| host)).is_ok()
    };
    if brokers.is_empty() || !brokers.iter().all(is_address) {
        return Err("must be brokers such as \"one:9092,two:9092\"; TLS and logins go in output.properties".into());
    }
    Ok(brokers.join(","))
}

fn topic(text: &str) -> Parsed<String> {
    let topic = word(text)?;
    let is_plain = topic.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if !is_plain || topic.len() > 249 || matches!(&*topic, "." | "..") {
        return Err("can't name a Kafka topic; use up to 249 ASCII letters, digits, `.`, `_` and `-`".into());
    }
    Ok(topic)
}

fn read_property(reader: &Reader<'_>, name: &str, node: &Node, root: &Path, found: &mut BTreeMap<String, String>) {
    // A dotted name without quotes is a table to TOML.
    if let Some(table) = node.table() {
        return table
            .iter()
            .for_each(|(part, node)| read_property(reader, &format!("{name}.{part}"), node, root, found));
    }
    let key = format!("properties.{name}");
    let parse = |value: &str| {
        check_property(name, value)?;
        let is_file = name.ends_with(".location") && value != "probe";
        Ok(if is_file { path(root, value).to_string_lossy().into_owned() } else { value.to_owned() })
    };
    found.extend(reader.parse(&key, node, parse).map(|value| (name.to_owned(), value)));
}

fn check_property(name: &str, value: &str) -> Parsed<()> {
    // librdkafka also knows a topic's properties under this prefix.
    let refusal = match name.strip_prefix("topic.").unwrap_or(name) {
        "acks" | "request.required.acks" if value != "-1" && !value.eq_ignore_ascii_case("all") => {
            "would let Kafka lose items that it has acknowledged; use \"all\", or leave it out"
        }
        "delivery.report.only.error" => "can't be set, because an item waits for its acknowledgement; leave it out",
        "transactional.id" => "can't be set, because items are sent outside transactions; leave it out",
        "bootstrap.servers" | "metadata.broker.list" => "belongs in output.kafka",
        _ => {
            return ClientConfig::new().set(name, value).create_native_config().map(drop).map_err(
                |error| match error {
                    KafkaError::ClientConfig(_, why, ..) => format!("is refused by librdkafka: {}", why.trim()),
                    other => format!("is refused by librdkafka: {other}"),
                },
            );
        }
    };
    Err(refusal.into())
}

/// Hides the secret properties wherever the config is quoted, and returns their values.
pub fn mask(tree: &mut Node) -> Vec<String> {
    fn hide(name: &str, node: &mut Node, secrets: &mut Vec<String>) {
        const SECRET: [&str; 6] = ["passw", "passphrase", "secret", "key.pem", "jaas", "oauthbearer.config"];
        let actual = match &mut node.value {
            Value::Table(table) => {
                return table.iter_mut().for_each(|(part, node)| hide(&format!("{name}.{part}"), node, secrets));
            }
            _ if !SECRET.iter().any(|word| name.to_lowercase().contains(word)) => return,
            Value::Text { actual, .. } => actual.clone(),
            Value::Scalar(scalar) => Some(scalar.to_string()),
            Value::Array(_) => return,
        };
        secrets.extend(actual.clone());
        node.value = Value::Text { written: HIDDEN.into(), actual };
    }
    let mut secrets = Vec::new();
    if let Some(Node { value: Value::Array(outputs), .. }) = tree.get_mut("output") {
        outputs
            .iter_mut()
            .filter_map(|output| output.get_mut("properties"))
            .for_each(|node| hide("", node, &mut secrets));
    }
    secrets
}
