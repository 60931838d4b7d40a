//! One librdkafka producer, used a batch at a time.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use parking_lot::Mutex;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer as _, ProducerContext};
use rdkafka::{ClientConfig, ClientContext};

use crate::config::Kafka;
use crate::store::Item;

/// How long a batch may go without any answer.
const SILENCE: Duration = Duration::from_secs(10);
/// How long brokers that seem to be down get to show that they aren't.
const SECOND_CHANCE: Duration = Duration::from_secs(3);

pub struct Message<'a> {
    pub item: &'a Item,
    pub key: Option<String>,
    pub fate: Fate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Unsent,
    Acknowledged,
    /// The broker refused a request that held it, perhaps for the sake of another message.
    Suspect(Code),
    Rejected(Code),
}

/// Dropping it discards the messages that it still holds.
pub struct Producer(BaseProducer<Listener>);

#[derive(Default)]
struct Listener(Mutex<News>);

#[derive(Default)]
struct News {
    /// Each message's index, with its error.
    reports: Vec<(usize, Option<Code>)>,
    seems_down: bool,
    /// Why a connection last failed.
    complaint: Option<(Code, String)>,
}

impl ClientContext for Listener {
    fn error(&self, error: KafkaError, reason: &str) {
        let mut news = self.0.lock();
        match code(&error) {
            Code::AllBrokersDown => news.seems_down = true,
            // Without its timings, one outage gives one message.
            code => news.complaint = reason.split(" (after ").next().map(|reason| (code, reason.into())),
        }
    }
}

impl ProducerContext for Listener {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, index: usize) {
        self.0.lock().reports.push((index, result.as_ref().err().map(|(error, _)| code(error))));
    }
}

fn code(error: &KafkaError) -> Code {
    error.rdkafka_error_code().unwrap_or(Code::Unknown)
}

impl Producer {
    pub fn new(settings: &ClientConfig) -> Result<Self> {
        Ok(Self(settings.create_with_context(Listener::default())?))
    }

    /// Sends the unsent messages and notes their fates. After an error, the producer is of no more use.
    pub fn send(&self, kafka: &Kafka, messages: &mut [Message<'_>]) -> Result<()> {
        let (mut next, mut awaited, mut heard) = (0, 0, Instant::now());
        loop {
            while let Some(message) = messages.get_mut(next) {
                if message.fate == Fate::Unsent {
                    match self.enqueue(kafka, message, next) {
                        Ok(()) => awaited += 1,
                        Err(Code::QueueFull) if awaited > 0 => break,
                        Err(Code::QueueFull | Code::MessageSizeTooLarge) => {
                            message.fate = Fate::Rejected(Code::MessageSizeTooLarge);
                        }
                        Err(code) => return Err(self.outage(kafka, code)),
                    }
                }
                next += 1;
            }
            if awaited == 0 {
                return Ok(());
            }

            self.0.poll(Duration::ZERO);
            let reports = std::mem::take(&mut self.0.context().0.lock().reports);
            if reports.is_empty() {
                self.wait(kafka, heard)?;
                continue;
            }
            (awaited, heard) = (awaited - reports.len(), Instant::now());
            for (index, error) in reports {
                messages[index].fate = match error {
                    None => Fate::Acknowledged,
                    Some(
                        code @ (Code::MessageSizeTooLarge
                        | Code::MessageBatchTooLarge
                        | Code::InvalidRecord
                        | Code::InvalidDifferentRecord),
                    ) => Fate::Suspect(code),
                    Some(code) => return Err(self.outage(kafka, code)),
                };
            }
            self.0.context().0.lock().complaint = None;
        }
    }

    fn enqueue(&self, kafka: &Kafka, Message { item, key, .. }: &Message<'_>, index: usize) -> Result<(), Code> {
        let headers = [("spider", &kafka.spider), ("type", &item.kind), ("id", &item.label.id)];
        let add = |all: OwnedHeaders, (key, value)| all.insert(Header::<&String> { key, value: Some(value) });
        let mut record = BaseRecord::with_opaque_to(&kafka.topic, index)
            .payload(&item.json)
            .headers(headers.into_iter().fold(OwnedHeaders::new_with_capacity(headers.len()), add));
        record.key = key.as_deref();
        self.0.send(record).map_err(|(error, _)| code(&error))
    }

    fn wait(&self, kafka: &Kafka, heard: Instant) -> Result<()> {
        // One closed connection can make librdkafka say that all are down.
        let seems_down = std::mem::take(&mut self.0.context().0.lock().seems_down);
        if seems_down {
            self.topic_error(kafka, SECOND_CHANCE)?;
        }
        if heard.elapsed() > SILENCE {
            return Err(self.outage(kafka, Code::OperationTimedOut));
        }
        std::thread::sleep(Duration::from_millis(1));
        Ok(())
    }

    /// Asks about the topic, and gives what is wrong with it, with the id of the broker that answered.
    pub fn topic_error(&self, kafka: &Kafka, timeout: Duration) -> Result<Option<(Code, i32)>> {
        let answer = self.0.client().fetch_metadata(Some(&kafka.topic), timeout);
        let metadata = answer.map_err(|error| self.outage(kafka, code(&error)))?;
        let Some(broker) = metadata.brokers().first() else { bail!("Kafka has no broker that is ready") };
        Ok(metadata.topics().iter().find_map(|topic| Some((topic.error()?.into(), broker.id()))))
    }

    pub fn outage(&self, Kafka { topic, brokers, .. }: &Kafka, code: Code) -> anyhow::Error {
        self.0.poll(Duration::from_millis(20));
        if let Some((_, why)) = self.0.client().fatal_error() {
            return anyhow!("the Kafka producer failed: {why}");
        }
        match (code, self.0.context().0.lock().complaint.take()) {
            (Code::UnknownTopic | Code::UnknownTopicOrPartition, _) => {
                anyhow!("Kafka has no topic `{topic}`; create it, or correct output.topic")
            }
            (Code::TopicAuthorizationFailed, _) => anyhow!("Kafka doesn't let this user write to the topic `{topic}`"),
            (_, Some((Code::Authentication, why))) => {
                anyhow!("Kafka refused the login; check the `sasl` properties: {why}")
            }
            (_, Some((_, why))) => anyhow!("Kafka can't be reached: {why}"),
            (Code::OperationTimedOut | Code::BrokerTransportFailure, None) => anyhow!(
                "Kafka at {brokers} doesn't answer; check that it is up, and that `security.protocol` suits its listener"
            ),
            (code, None) => anyhow!("Kafka answered: {code}"),
        }
    }
}
