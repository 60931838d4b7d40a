//! A Kafka topic, which gets each item at least once.

mod key;
mod producer;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use foldhash::HashSet;
use parking_lot::Mutex;
use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions, ResourceSpecifier};
use rdkafka::client::DefaultClientContext;
use rdkafka::error::RDKafkaErrorCode as Code;
use tokio::runtime::Handle;
use tokio::task::JoinSet;

use self::key::Keys;
use self::producer::{Fate, Message, Producer};
use super::{Output, Written};
use crate::config::{Kafka, Usage};
use crate::schema::ItemType;
use crate::store::Item;

/// A producer has threads and connections, which a spider between two runs has no use for.
const IDLE: Duration = Duration::from_secs(30);
const CHECK_TIMEOUT: Duration = Duration::from_secs(5);

pub struct KafkaOutput {
    kafka: Kafka,
    settings: ClientConfig,
    keys: Keys,
    resting: Arc<Mutex<Option<Resting>>>,
}

/// The last write's producer, and the task that will close it.
type Resting = (Producer, JoinSet<()>);

impl KafkaOutput {
    pub fn new(name: &str, kafka: &Kafka, types: &[&ItemType]) -> Result<Self> {
        let mut settings = ClientConfig::new();
        settings
            .set("client.id", "silkpen")
            .set("enable.idempotence", "true")
            .set("enable.metrics.push", "false")
            // The Java client's.
            .set("partitioner", "murmur2_random")
            // A missing topic must be known as such before a write gives up.
            .set("topic.metadata.propagation.max.ms", "3000");
        if !kafka.properties.contains_key("ssl.ca.pem") {
            // The OpenSSL that is built in doesn't know where this system keeps its certificates.
            settings.set("ssl.ca.location", "probe");
        }
        settings.extend(kafka.properties.clone());
        // Only making a producer shows whether the properties fit together. Without brokers it connects to nothing.
        Producer::new(&settings).map_err(|error| Usage(format!("output {name} has unusable properties: {error}")))?;
        settings.set("bootstrap.servers", &kafka.brokers);
        let keys = Keys::new(name, kafka.key.as_deref(), types)?;
        Ok(Self { kafka: kafka.clone(), settings, keys, resting: Arc::default() })
    }

    fn send(&self, messages: &mut [Message<'_>]) -> Result<()> {
        let resting = self.resting.lock().take();
        let producer = resting.map_or_else(|| Producer::new(&self.settings), |(producer, _)| Ok(producer))?;
        producer.send(&self.kafka, messages)?;

        let (resting, mut closer) = (Arc::downgrade(&self.resting), JoinSet::new());
        closer.spawn(async move {
            tokio::time::sleep(IDLE).await;
            let idle = resting.upgrade().and_then(|resting| resting.lock().take());
            tokio::task::spawn_blocking(move || drop(idle));
        });
        *self.resting.lock() = Some((producer, closer));
        Ok(())
    }

    /// Sends each suspect in a request of its own, where a refusal is its own fault.
    fn try_suspects(&self, messages: &mut [Message<'_>]) -> Result<()> {
        let (mut keys, mut has_suspects) = (HashSet::default(), false);
        for Message { key, fate, .. } in messages.iter_mut() {
            // What has overtaken a suspect with its key goes again, so that the newest message of a key stays last.
            let has_overtaken = *fate == Fate::Acknowledged && key.as_ref().is_some_and(|key| keys.contains(key));
            if has_overtaken || matches!(fate, Fate::Suspect(_)) {
                keys.extend(key.clone());
                (*fate, has_suspects) = (Fate::Unsent, true);
            }
        }
        if !has_suspects {
            return Ok(());
        }
        let mut settings = self.settings.clone();
        // With idempotence, each refusal would cost a pause to renumber the messages behind it.
        settings.set("batch.num.messages", "1").set("enable.idempotence", "false").set("max.in.flight", "1");
        let sent = Producer::new(&settings)?.send(&self.kafka, messages);
        for message in messages {
            if let Fate::Suspect(code) = message.fate {
                message.fate = Fate::Rejected(code);
            }
        }
        sent
    }

    fn creates_topics(&self, broker: i32) -> Option<bool> {
        let admin: AdminClient<DefaultClientContext> = self.settings.create().ok()?;
        let options = AdminOptions::new().request_timeout(Some(CHECK_TIMEOUT));
        let answers =
            Handle::current().block_on(admin.describe_configs(&[ResourceSpecifier::Broker(broker)], &options));
        Some(answers.ok()?.pop()?.ok()?.get("auto.create.topics.enable")?.value.as_deref()? == "true")
    }
}

impl Output for KafkaOutput {
    fn is_remote(&self) -> bool {
        true
    }

    fn check(&self) -> Result<()> {
        let producer = Producer::new(self.settings.clone().set("allow.auto.create.topics", "false"))?;
        match producer.topic_error(&self.kafka, CHECK_TIMEOUT)? {
            None => Ok(()),
            Some((Code::UnknownTopicOrPartition, broker)) if self.creates_topics(broker) == Some(true) => Ok(()),
            Some((code, _)) => Err(producer.outage(&self.kafka, code)),
        }
    }

    fn write(&self, items: &[Item], _: Option<&str>) -> Result<Written> {
        let mut written = Written::default();
        if items.is_empty() {
            return Ok(written);
        }
        let message = |item| Ok(Message { item, key: self.keys.of(item)?, fate: Fate::Unsent });
        let mut messages = items.iter().map(message).collect::<Result<Vec<_>>>()?;
        let sent = self.send(&mut messages).and_then(|()| self.try_suspects(&mut messages));
        for Message { item, fate, .. } in &messages {
            match fate {
                Fate::Acknowledged => {}
                Fate::Rejected(code) => written.rejected.push((written.items, rejection(item, *code))),
                Fate::Unsent | Fate::Suspect(_) => break,
            }
            written.items += 1;
        }
        // What did arrive isn't sent again. If the trouble lasts, the next write tells of it.
        if written.items > 0 { Ok(written) } else { sent.map(|()| written) }
    }
}

fn rejection(item: &Item, code: Code) -> String {
    match code {
        Code::MessageSizeTooLarge | Code::MessageBatchTooLarge => format!(
            "its {} bytes are too large for Kafka; raise the topic's `max.message.bytes`, and `message.max.bytes` in output.properties",
            item.json.len()
        ),
        _ => format!("Kafka refused it, as a compacted topic does a message with no key: {code}"),
    }
}
