//! Random histories, checked against a model.

use std::collections::{BTreeSet, HashSet};

use jiff::Timestamp;
use proptest::prelude::*;

use super::fixture::{ALL, Backend, DONE, Fixture, emitting, entry};
use crate::store::*;

#[derive(Debug, Clone)]
enum Step {
    Lease { tasks: usize, per_lane: usize },
    Done { links: Vec<u128> },
    Retry,
    Fail,
    Deliver { bytes: usize },
    Restart,
    RetryFailures,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (1..6usize, 1..4usize).prop_map(|(tasks, per_lane)| Step::Lease { tasks, per_lane }),
        6 => prop::collection::vec(0..40u128, 0..5).prop_map(|links| Step::Done { links }),
        1 => Just(Step::Retry),
        1 => Just(Step::Fail),
        1 => (0..8usize).prop_map(|bytes| Step::Deliver { bytes }),
        1 => Just(Step::Restart),
        1 => Just(Step::RetryFailures),
    ]
}

async fn follows_the_model(backend: Backend, steps: Vec<Step>) {
    let link = |id: u128| entry(["a", "b", "c"][id as usize % 3], id as i32 % 4, id);
    let mut store = Fixture::with(backend, vec![link(0), link(1)]).await;
    let mut seen = HashSet::from([0, 1]);
    let mut queued = BTreeSet::from(["0".to_owned(), "1".to_owned()]);
    let (mut held, mut emitted, mut delivered) = (Vec::<Lease>::new(), Vec::new(), Vec::new());
    for step in steps {
        match step {
            Step::Lease { tasks, per_lane } => {
                for lease in store.lend(Want { tasks, per_lane, ..ALL }).await {
                    assert!(
                        queued.contains(&lease.entry.task)
                            && held.iter().all(|other| other.entry.task != lease.entry.task)
                    );
                    assert!(held.iter().filter(|other| other.entry.lane == lease.entry.lane).count() < per_lane);
                    held.push(lease);
                }
            }
            Step::Deliver { bytes } => delivered.extend(store.deliver("out", bytes).await),
            Step::Restart => {
                held.clear();
                store.restart();
            }
            Step::RetryFailures => {
                let failures = store.failures(0).await.unwrap();
                store.remedy(failures.iter().map(|failure| failure.id).collect(), Remedy::Retry).await.unwrap();
                queued.extend(failures.into_iter().map(|failure| failure.task));
                assert_eq!(store.counts().await.total(Group::Failed), 0);
            }
            _ if held.is_empty() => {}
            step => {
                let lease = held.remove(0);
                let task = lease.entry.task.clone();
                let mut harvest = Harvest::default();
                let end = match step {
                    Step::Done { links } => {
                        queued.extend(links.iter().filter(|id| seen.insert(**id)).map(u128::to_string));
                        emitted.push(task.clone());
                        harvest = Harvest { entries: links.into_iter().map(link).collect(), ..emitting(&task) };
                        DONE
                    }
                    Step::Retry => End::Retry(Entry { due: Some(Timestamp::UNIX_EPOCH), ..lease.entry.clone() }),
                    _ => End::Failed(Failure { reason: Reason::Timeout, message: String::new(), task: task.clone() }),
                };
                if !matches!(end, End::Retry(_)) {
                    queued.remove(&task);
                }
                assert_eq!(store.end(lease, end, harvest).await, Verdict::Accepted);
            }
        }
        let counts = store.counts().await;
        assert_eq!((counts.pending(), counts.total(Group::Items)), (queued.len() as i64, emitted.len() as i64));
    }
    held.extend(store.lend(ALL).await);
    assert_eq!(held.into_iter().map(|lease| lease.entry.task).collect::<BTreeSet<_>>(), queued);
    delivered.extend(store.deliver("out", usize::MAX).await);
    assert_eq!(delivered, emitted);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..crate::seeded::seeded() })]

    #[test]
    fn no_history_loses_or_repeats_a_task_or_an_item(steps in prop::collection::vec(step(), 0..120)) {
        for backend in [Backend::embedded(), Backend::redis()] {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(follows_the_model(backend, steps.clone()));
        }
    }
}
