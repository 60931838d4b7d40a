//! `/metrics`: the overviews, for Prometheus.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use jiff::Timestamp;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::control::{Fleet, Overview, RunFacts, StatusFacts};

type Labels = Vec<(&'static str, String)>;

struct Metrics {
    spiders: Vec<Overview>,
    registry: Registry,
}

pub async fn show(State(fleet): State<Arc<Fleet>>) -> impl IntoResponse {
    let mut all = Metrics { spiders: fleet.overviews(1).await, registry: Registry::with_prefix("silkpen") };
    all.counter("pages", "Requests done since this host started", |spider| spider.totals.pages);
    all.counter("failures", "Requests that failed for good since this host started", |spider| spider.totals.failed);
    all.counter("items", "Items emitted since this host started", |spider| spider.totals.items);
    all.gauge("troubles", "How many things are wrong with the spider", |spider| Some(spider.troubles.len() as f64));
    all.gauge("nodes", "Hosts that run the spider", |spider| Some(status(spider)?.nodes as f64));
    all.gauge("queued_requests", "Requests in the queue", |spider| Some(run(spider)?.queued as f64));
    all.gauge("run_id", "The number of the latest run", |spider| Some(run(spider)?.id as f64));
    all.gauge("run_items", "Items of the latest run", |spider| Some(run(spider)?.items as f64));
    all.time("run_start", "When the latest run began", |spider| Some(run(spider)?.started));
    all.time("run_end", "When the latest run ended", |spider| run(spider)?.ended);
    all.time("next_start", "When the next run is due", |spider| status(spider)?.next_start);
    all.split("state", "state", "1 for the spider's state", |spider| {
        let state = serde_json::to_value(spider.state).ok()?;
        Some(vec![(state.as_str()?.to_owned(), 1.0)])
    });
    all.split("run_failures", "reason", "Failed requests of the latest run", |spider| {
        Some(run(spider)?.failed.iter().map(|(reason, amount)| (reason.clone(), *amount as f64)).collect())
    });
    all.split("output_backlog_items", "output", "Items that the output has yet to take", |spider| {
        Some(status(spider)?.outputs.iter().map(|output| (output.name.clone(), output.backlog as f64)).collect())
    });
    all.split("output_failing", "output", "1 while the output can't be written", |spider| {
        Some(
            status(spider)?.outputs.iter().map(|output| (output.name.clone(), output.error.is_some().into())).collect(),
        )
    });

    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &all.registry).expect("a String takes any text");
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}

fn status(spider: &Overview) -> Option<&StatusFacts> {
    spider.status.as_ref()
}

fn run(spider: &Overview) -> Option<&RunFacts> {
    status(spider)?.run.as_ref()
}

impl Metrics {
    fn counter(&mut self, name: &str, help: &str, read: impl Fn(&Overview) -> i64) {
        let family = Family::<Labels, Counter>::default();
        for spider in &self.spiders {
            family.get_or_create(&vec![("spider", spider.spider.clone())]).inc_by(read(spider).unsigned_abs());
        }
        self.registry.register(name, help, family);
    }

    fn gauge(&mut self, name: &str, help: &str, read: impl Fn(&Overview) -> Option<f64>) {
        self.gauges(name, help, |spider| Vec::from_iter(read(spider).map(|value| (None, value))));
    }

    fn time(&mut self, name: &str, help: &str, read: impl Fn(&Overview) -> Option<Timestamp>) {
        self.gauge(&format!("{name}_timestamp_seconds"), help, |spider| Some(read(spider)?.as_second() as f64));
    }

    /// A gauge for each value of a second label.
    fn split(
        &mut self,
        name: &str,
        label: &'static str,
        help: &str,
        read: impl Fn(&Overview) -> Option<Vec<(String, f64)>>,
    ) {
        let labelled = |(part, value)| (Some((label, part)), value);
        self.gauges(name, help, |spider| read(spider).into_iter().flatten().map(labelled).collect());
    }

    fn gauges(
        &mut self,
        name: &str,
        help: &str,
        read: impl Fn(&Overview) -> Vec<(Option<(&'static str, String)>, f64)>,
    ) {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        for spider in &self.spiders {
            for (label, value) in read(spider) {
                family
                    .get_or_create(&[("spider", spider.spider.clone())].into_iter().chain(label).collect())
                    .set(value);
            }
        }
        self.registry.register(name, help, family);
    }
}
