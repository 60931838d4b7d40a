//! Tells the other nodes what this one has lately seen, so that any node's dashboard can show it.

use std::sync::Weak;
use std::time::{Duration, Instant};

use super::Spider;
use crate::observe::{Pulse, Shape};

const PERIOD: Duration = Duration::from_secs(2);
/// The store forgets the pulse of a node that it took for dead, so an unchanged one is sent again now and then.
const REMINDER: Duration = Duration::from_secs(60);

impl Spider {
    pub fn pulse(&self) -> Pulse {
        self.logs.recent.pulse(self.shapes(), &self.config.secrets)
    }

    pub(super) fn shapes(&self) -> Vec<Shape> {
        self.plugin.description().items.iter().map(Shape::of).collect()
    }
}

pub async fn share(spider: Weak<Spider>) {
    let mut shared = None::<(u64, Instant)>;
    loop {
        tokio::time::sleep(PERIOD).await;
        let Some(spider) = spider.upgrade() else { return };
        let changes = spider.logs.recent.changes();
        if shared.is_some_and(|(known, at)| known == changes && at.elapsed() < REMINDER) {
            continue;
        }
        let (pulse, store) = (serde_json::to_string(&spider.pulse()).unwrap_or_default(), spider.store.clone());
        drop(spider);
        // The spider's own calls meet the same error, and report it.
        if let Ok(Ok(())) = tokio::time::timeout(PERIOD, store.share_pulse(pulse)).await {
            shared = Some((changes, Instant::now()));
        }
    }
}
