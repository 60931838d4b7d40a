//! What any store must do, with random histories checked against a model.

use std::collections::{BTreeSet, HashSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

use super::*;

const ALL: Want = Want { tasks: 1000, per_lane: 1000, max_pages: None };
const DONE: End = End::Done { landing: None, errand: None };

struct Fixture {
    folder: TempDir,
    store: Box<dyn Store>,
}

impl Fixture {
    /// A store with the output `out`, and a run whose start has queued `entries`.
    async fn with(entries: Vec<Entry>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Box::new(Embedded::open(folder.path(), "spider").unwrap());
        store.set_outputs(vec!["out".into()]).await.unwrap();
        store.open_run(start(), Opening::First).await.unwrap().unwrap();
        let fixture = Self { folder, store };
        let lease = fixture.lease(ALL).await.remove(0);
        fixture.end(lease, DONE, Harvest { entries, ..Harvest::default() }).await;
        fixture
    }

    /// As after `kill -9`.
    fn restart(&mut self) {
        self.store = Box::new(Embedded::open(self.folder.path(), "spider").unwrap());
    }

    async fn lease(&self, want: Want) -> Vec<Lease> {
        self.store.lease(want).await.unwrap().leases
    }

    async fn end(&self, lease: Lease, end: End, harvest: Harvest) -> Verdict {
        self.store.commit(vec![Commit { lease, end, harvest }], Vec::new()).await.unwrap()[0]
    }

    async fn counts(&self) -> Counts {
        self.store.status().await.unwrap().run.unwrap().counts
    }

    async fn deliver(&self, output: &str, bytes: usize) -> Vec<String> {
        let Pending { cursor, items } = self.store.pending(output, bytes).await.unwrap();
        let position = items.last().map_or(cursor.position, |(position, _)| *position);
        self.store.acknowledge(output, Cursor { position, mark: None }).await.unwrap();
        items.into_iter().map(|(_, item)| item.json).collect()
    }
}

fn start() -> Entry {
    entry(Entry::STEPS, 0, 1000)
}

fn entry(lane: &str, priority: i32, id: u128) -> Entry {
    Entry { lane: lane.into(), priority, fingerprint: Some(Fingerprint(id)), due: None, task: id.to_string() }
}

fn emitting(json: &str) -> Harvest {
    Harvest { items: vec![Item { kind: "Page".into(), json: json.into() }], ..Harvest::default() }
}

fn tasks(leases: &[Lease]) -> Vec<&str> {
    leases.iter().map(|lease| lease.entry.task.as_str()).collect()
}

#[tokio::test]
async fn tasks_are_lent_by_priority_across_lanes_and_a_full_lane_holds_up_no_other() {
    let entries =
        vec![entry("a", 0, 1), entry("a", i32::MAX, 2), entry("a", 0, 3), entry("b", 5, 4), entry("b", i32::MIN, 5)];
    let store = Fixture::with(entries).await;
    assert_eq!(tasks(&store.lease(Want { per_lane: 2, ..ALL }).await), ["2", "4", "1", "5"]);
    assert_eq!(tasks(&store.lease(ALL).await), ["3"]);
}

#[tokio::test]
async fn a_delayed_task_is_not_lent_early_and_keeps_the_run_open() {
    let due = Timestamp::from_second(Timestamp::now().as_second() + 3600).unwrap();
    let store = Fixture::with(vec![Entry { due: Some(due), ..entry("a", 0, 1) }]).await;
    let grant = store.store.lease(ALL).await.unwrap();
    assert_eq!((grant.leases.len(), grant.queued, grant.next_due), (0, 1, Some(due)));
    assert!(!store.store.end_run(None).await.unwrap());
    assert!(store.store.end_run(Some(Reason::RunTime)).await.unwrap());
    assert_eq!(store.counts().await.of(Group::Skipped, Reason::RunTime), 1);
}

#[tokio::test]
async fn a_commit_on_a_lost_lease_saves_nothing() {
    let store = Fixture::with(vec![entry("a", 0, 1)]).await;
    let lost = store.lease(ALL).await.remove(0);
    store.store.end_run(Some(Reason::RunTime)).await.unwrap();
    assert_eq!(store.end(lost, DONE, emitting("x")).await, Verdict::Stale);
    assert!(store.deliver("out", 100).await.is_empty());
}

#[tokio::test]
async fn a_page_that_lands_on_a_seen_url_is_skipped_whole() {
    let store = Fixture::with(vec![entry("a", 0, 1), entry("a", 0, 2)]).await;
    let mut verdicts = Vec::new();
    for lease in store.lease(ALL).await {
        let harvest = emitting(&lease.entry.task);
        verdicts.push(store.end(lease, End::Done { landing: Some(Fingerprint(9)), errand: None }, harvest).await);
    }
    assert_eq!(
        (verdicts, store.deliver("out", 100).await),
        (vec![Verdict::Accepted, Verdict::Duplicate], vec!["1".to_owned()])
    );
}

#[tokio::test]
async fn a_new_output_starts_at_the_present_and_a_removed_one_keeps_just_its_backlog() {
    let store = Fixture::with((1..=3).map(|id| entry("a", 0, id)).collect()).await;
    let mut leases = store.lease(ALL).await;
    store.end(leases.remove(0), DONE, emitting("early")).await;
    store.store.set_outputs(vec!["new".into()]).await.unwrap();
    store.end(leases.remove(0), DONE, emitting("late")).await;
    assert_eq!(store.deliver("new", 100).await, ["late"]);

    store.store.set_outputs(vec!["out".into(), "new".into()]).await.unwrap();
    assert_eq!(store.deliver("out", 100).await, ["early"]);
    assert_eq!(store.store.lease(ALL).await.unwrap().backlog_bytes, 0);
}

#[tokio::test]
async fn notes_come_back_after_a_restart_and_the_higher_order_stands() {
    let mut store = Fixture::with(Vec::new()).await;
    let note = |key: &str, order, value: Option<&str>| Note {
        session: "s".into(),
        key: key.into(),
        order,
        value: value.map(Into::into),
    };
    let notes = [
        note("a", 5 << 32, Some("new")),
        note("a", 4, Some("old")),
        note("a", 3, None),
        note("b", 1, Some("x")),
        note("b", 2, None),
    ];
    store.store.commit(Vec::new(), notes.to_vec()).await.unwrap();
    assert!(store.store.lease(ALL).await.unwrap().notes.is_empty());
    store.restart();
    let kept: Vec<_> =
        store.store.lease(ALL).await.unwrap().notes.into_iter().filter(|note| note.value.is_some()).collect();
    assert_eq!(kept, notes[..1]);
}

#[tokio::test]
async fn a_failure_outlives_its_run_until_a_later_one_does_the_task() {
    let store = Fixture::with(vec![entry("a", 0, 1), entry("a", 0, 2)]).await;
    for lease in store.lease(ALL).await {
        let failure = Failure { reason: Reason::Timeout, message: "slow".into(), task: lease.entry.task.clone() };
        store.end(lease, End::Failed(failure), Harvest::default()).await;
    }
    assert!(store.store.end_run(None).await.unwrap());
    store.store.open_run(entry("a", 0, 1), Opening::Always).await.unwrap();
    store.end(store.lease(ALL).await.remove(0), DONE, Harvest::default()).await;
    let kept = store.store.failures(0).await.unwrap();
    assert_eq!(
        kept.iter().map(|failure| (failure.run, &*failure.reason, &*failure.task)).collect::<Vec<_>>(),
        [(1, "timeout", "2")]
    );

    assert!(store.store.end_run(None).await.unwrap());
    store.store.remedy(vec![kept[0].id], Remedy::Retry).await.unwrap();
    assert!(store.store.open_run(entry("a", 0, 1), Opening::First).await.unwrap().unwrap().resumed);
    assert_eq!((tasks(&store.lease(ALL).await), store.counts().await.pending()), (vec!["2"], 1));
}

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

async fn follows_the_model(steps: Vec<Step>) {
    let link = |id: u128| entry(["a", "b", "c"][id as usize % 3], id as i32 % 4, id);
    let mut store = Fixture::with(vec![link(0), link(1)]).await;
    let mut seen = HashSet::from([0, 1]);
    let mut queued = BTreeSet::from(["0".to_owned(), "1".to_owned()]);
    let (mut held, mut emitted, mut delivered) = (Vec::<Lease>::new(), Vec::new(), Vec::new());
    for step in steps {
        match step {
            Step::Lease { tasks, per_lane } => {
                for lease in store.lease(Want { tasks, per_lane, max_pages: None }).await {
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
                let failures = store.store.failures(0).await.unwrap();
                store.store.remedy(failures.iter().map(|failure| failure.id).collect(), Remedy::Retry).await.unwrap();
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
    held.extend(store.lease(ALL).await);
    assert_eq!(held.into_iter().map(|lease| lease.entry.task).collect::<BTreeSet<_>>(), queued);
    delivered.extend(store.deliver("out", usize::MAX).await);
    assert_eq!(delivered, emitted);
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_history_loses_or_repeats_a_task_or_an_item(steps in prop::collection::vec(step(), 0..120)) {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(follows_the_model(steps));
    }
}
