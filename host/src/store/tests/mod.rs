//! What any store must do. Each test runs on the embedded store and on a real Redis.

mod fixture;
mod model;
mod nodes;

use std::time::Duration;

use jiff::Timestamp;

use self::fixture::{ALL, Backend, DONE, Fixture, emitting, entry, start, tasks};
use super::*;

macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {
        mod embedded {
            $(#[tokio::test] async fn $test() { super::$test(super::Backend::embedded()).await })*
        }
        mod redis {
            $(#[tokio::test] async fn $test() { super::$test(super::Backend::redis()).await })*
        }
    };
}

on_both_stores![
    tasks_are_lent_by_priority_across_lanes_and_a_full_lane_holds_up_no_other,
    a_delayed_task_is_not_lent_early_and_keeps_the_run_open,
    no_more_is_lent_than_the_page_limit_leaves,
    a_commit_on_a_lost_lease_saves_nothing,
    a_page_that_lands_on_a_seen_url_is_skipped_whole,
    a_new_output_starts_at_the_present_and_a_removed_one_keeps_just_its_backlog,
    an_item_keeps_its_label_and_one_that_is_rejected_is_kept_as_a_failure,
    an_item_whose_content_has_not_changed_is_dropped,
    notes_come_back_after_a_restart_and_the_higher_order_stands,
    a_failure_outlives_its_run_until_a_later_one_does_the_task,
    a_commit_that_read_stale_state_is_refused_and_keeps_its_lease,
    a_due_run_begins_once_and_an_unfinished_one_is_not_seeded_again,
    pushed_requests_bypass_the_seen_set_and_open_a_run_that_is_not_seeded,
    the_operator_can_pause_start_and_reset_from_another_process,
];

async fn tasks_are_lent_by_priority_across_lanes_and_a_full_lane_holds_up_no_other(backend: Backend) {
    let entries = vec![
        entry("a", 0, 1),
        entry("a", i32::MAX, 2),
        entry("a", 0, 3),
        entry("a b", 5, 4),
        entry("a b", i32::MIN, 5),
    ];
    let store = Fixture::with(backend, entries).await;
    let leases = store.lend(Want { per_lane: 2, ..ALL }).await;
    assert_eq!(tasks(&leases), ["2", "4", "1", "5"]);
    assert_eq!([&leases[0].entry, &leases[3].entry], [&entry("a", i32::MAX, 2), &entry("a b", i32::MIN, 5)]);
    assert_eq!(tasks(&store.lend(ALL).await), ["3"]);
}

async fn a_delayed_task_is_not_lent_early_and_keeps_the_run_open(backend: Backend) {
    let due = Timestamp::now() + Duration::from_secs(3600);
    let store = Fixture::with(backend, vec![Entry { due: Some(due), ..entry("a", 0, 1) }]).await;
    let grant = store.lease(ALL).await.unwrap();
    assert_eq!((grant.leases.len(), grant.queued, grant.next_due.unwrap().as_secs().div_ceil(600)), (0, 1, 6));
    assert!(!store.end_run(1, None).await.unwrap());
    assert!(store.end_run(1, Some(Reason::RunTime)).await.unwrap());
    let run = store.runs(5).await.unwrap().remove(0);
    assert_eq!((run.counts.of(Group::Skipped, Reason::RunTime), run.cut.as_deref()), (1, Some("run-time")));
}

async fn no_more_is_lent_than_the_page_limit_leaves(backend: Backend) {
    let store = Fixture::with(backend, (1..9).map(|id| entry("a", 0, id)).collect()).await;
    let want = Want { max_pages: Some(3), ..ALL };
    let mut leases = store.lend(want).await;
    store.end(leases.remove(0), DONE, Harvest::default()).await;
    store.end(leases.remove(0), End::Done { landing: None, errand: Some("sitemap") }, Harvest::default()).await;
    assert_eq!((tasks(&leases), tasks(&store.lend(want).await)), (vec!["3"], vec!["4"]));
}

async fn a_commit_on_a_lost_lease_saves_nothing(backend: Backend) {
    let store = Fixture::with(backend, vec![entry("a", 0, 1)]).await;
    let lost = store.lend(ALL).await.remove(0);
    store.release().await.unwrap();
    let again = store.lend(ALL).await.remove(0);
    assert_eq!(store.end(lost, DONE, emitting("stale")).await, Verdict::Stale);
    assert_eq!(store.end(again, DONE, emitting("fresh")).await, Verdict::Accepted);
    assert_eq!(store.deliver("out", 100).await, ["fresh"]);
}

async fn a_page_that_lands_on_a_seen_url_is_skipped_whole(backend: Backend) {
    let store = Fixture::with(backend, vec![entry("a", 0, 1), entry("a", 0, 2)]).await;
    let mut verdicts = Vec::new();
    for lease in store.lend(ALL).await {
        let harvest = emitting(&lease.entry.task);
        verdicts.push(store.end(lease, End::Done { landing: Some(Fingerprint(9)), errand: None }, harvest).await);
    }
    assert_eq!(
        (verdicts, store.deliver("out", 100).await),
        (vec![Verdict::Accepted, Verdict::Duplicate], vec!["1".to_owned()])
    );
    assert_eq!(store.counts().await.of(Group::Skipped, Reason::Duplicate), 1);
}

async fn a_new_output_starts_at_the_present_and_a_removed_one_keeps_just_its_backlog(backend: Backend) {
    let store = Fixture::with(backend, (1..=3).map(|id| entry("a", 0, id)).collect()).await;
    let mut leases = store.lend(ALL).await;
    store.end(leases.remove(0), DONE, emitting("early")).await;
    store.set_outputs(vec!["new".into()]).await.unwrap();
    store.end(leases.remove(0), DONE, emitting("late")).await;
    assert_eq!(store.deliver("new", 100).await, ["late"]);
    let outputs = store.status().await.unwrap().outputs;
    assert_eq!(
        outputs.iter().map(|output| (output.backlog, output.removed)).collect::<Vec<_>>(),
        [(0, false), (1, true)]
    );

    store.set_outputs(vec!["out".into(), "new".into()]).await.unwrap();
    assert_eq!(store.deliver("out", 100).await, ["early"]);
    assert_eq!(store.lease(ALL).await.unwrap().backlog_bytes, 0);
}

async fn notes_come_back_after_a_restart_and_the_higher_order_stands(backend: Backend) {
    let mut store = Fixture::with(backend, Vec::new()).await;
    let note = |key: &str, order, value: Option<&str>| Note {
        session: "s".into(),
        key: key.into(),
        order,
        value: value.map(Into::into),
    };
    let notes = [
        note("a", 1 << 51, Some("new")),
        note("a", 4, Some("old")),
        note("a", 3, None),
        note("b", 1, Some("x")),
        note("b", 2, None),
    ];
    store.commit(Vec::new(), notes.to_vec()).await.unwrap();
    assert!(store.lease(ALL).await.unwrap().notes.is_empty());
    store.restart();
    let kept: Vec<_> = store.lease(ALL).await.unwrap().notes.into_iter().filter(|note| note.value.is_some()).collect();
    assert_eq!(kept, notes[..1]);
}

async fn a_failure_outlives_its_run_until_a_later_one_does_the_task(backend: Backend) {
    let store = Fixture::with(backend, vec![entry("a", 0, 1), entry("a", 0, 2)]).await;
    for lease in store.lend(ALL).await {
        let failure =
            Failure { reason: Reason::Timeout, message: "slow\0很慢".into(), task: lease.entry.task.clone() };
        store.end(lease, End::Failed(failure), Harvest::default()).await;
    }
    assert!(store.end_run(1, None).await.unwrap());
    store.open_run(entry("a", 0, 1), Opening::Always).await.unwrap();
    let second = Want { run: 2, ..ALL };
    store.end(store.lend(second).await.remove(0), DONE, Harvest::default()).await;
    let kept = store.failures(0).await.unwrap();
    let facts: Vec<_> =
        kept.iter().map(|failure| (failure.run, &*failure.reason, &*failure.message, &*failure.task)).collect();
    assert_eq!(facts, [(1, "timeout", "slow\0很慢", "2")]);
    assert!(store.failures(kept[0].id).await.unwrap().is_empty());

    assert!(store.end_run(2, None).await.unwrap());
    store.remedy(vec![kept[0].id], Remedy::Retry).await.unwrap();
    assert!(store.open_run(start(), Opening::ForWork).await.unwrap().unwrap().resumed);
    assert_eq!((tasks(&store.lend(second).await), store.counts().await.pending()), (vec!["2"], 1));
    assert_eq!(store.runs(5).await.unwrap()[1].counts.of(Group::Failed, Reason::Timeout), 2);
}

async fn a_commit_that_read_stale_state_is_refused_and_keeps_its_lease(backend: Backend) {
    let store = Fixture::with(backend, vec![entry("a", 0, 1), entry("a", 0, 2)]).await;
    let update = |read: Option<&str>, written: Option<&str>| Harvest {
        reads: vec![("k".into(), read.map(Into::into))],
        writes: vec![("k".into(), written.map(Into::into)), ("kept".into(), Some(String::new()))],
        ..emitting(written.unwrap_or("none"))
    };
    let mut leases = store.lend(ALL).await;
    assert_eq!(store.end(leases.remove(0), DONE, update(None, Some("1"))).await, Verdict::Accepted);
    let Verdict::Conflict(lease) = store.end(leases.remove(0), DONE, update(None, Some("lost"))).await else {
        panic!("no conflict")
    };
    assert_eq!(store.recall("k").await.unwrap().as_deref(), Some("1"));
    assert_eq!(store.end(lease, DONE, update(Some("1"), None)).await, Verdict::Accepted);
    assert_eq!((store.recall("k").await.unwrap(), store.recall("kept").await.unwrap()), (None, Some(String::new())));
    assert_eq!(
        (store.deliver("out", 100).await.join(" "), store.lease(ALL).await.unwrap().state_bytes),
        ("1 none".to_owned(), 4)
    );
}

async fn a_due_run_begins_once_and_an_unfinished_one_is_not_seeded_again(backend: Backend) {
    let store = Fixture::with(backend, Vec::new()).await;
    assert!(store.open_run(start(), Opening::After(None)).await.unwrap().unwrap().resumed);
    assert!(store.lend(ALL).await.is_empty() && store.end_run(1, None).await.unwrap());
    assert!(store.open_run(start(), Opening::After(None)).await.unwrap().is_none(), "that run has been");

    let standing = store.standing().await.unwrap();
    assert!(standing.seeded_end.is_some_and(|end| standing.since <= end && end <= standing.now) && !standing.has_work);
    assert_eq!(store.open_run(start(), Opening::After(standing.seeded_end)).await.unwrap().unwrap().id, 2);
    assert!(store.lease(ALL).await.unwrap().is_over && store.end_run(1, None).await.unwrap());
    assert_eq!(store.lend(Want { run: 2, ..ALL }).await.len(), 1);
}

async fn pushed_requests_bypass_the_seen_set_and_open_a_run_that_is_not_seeded(backend: Backend) {
    let store = Fixture::with(backend, vec![entry("a", 0, 1)]).await;
    store.end(store.lend(ALL).await.remove(0), DONE, Harvest::default()).await;
    store.push(vec![entry("a", 0, 1)]).await.unwrap();
    assert!(!store.end_run(1, None).await.unwrap());
    store.end(store.lend(ALL).await.remove(0), DONE, Harvest::default()).await;
    assert!(store.end_run(1, None).await.unwrap());

    let seeded_end = store.standing().await.unwrap().seeded_end;
    store.push(vec![entry("a", 0, 2), entry("a", 0, 2)]).await.unwrap();
    assert_eq!(store.status().await.unwrap().pushed, 2);
    assert_eq!(store.open_run(start(), Opening::ForWork).await.unwrap().unwrap().id, 2);
    let second = Want { run: 2, ..ALL };
    for lease in store.lend(second).await {
        store.end(lease, DONE, Harvest { entries: vec![entry("a", 0, 2)], ..Harvest::default() }).await;
    }
    assert_eq!((store.counts().await.total(Group::Done), store.end_run(2, None).await.unwrap()), (2, true));
    assert_eq!(store.standing().await.unwrap().seeded_end, seeded_end, "the schedule goes on as it was");
}

async fn the_operator_can_pause_start_and_reset_from_another_process(backend: Backend) {
    let store = Fixture::with(backend, vec![entry("a", 0, 1), entry("a", 0, 2)]).await;
    let operator = store.another();
    let steer = async |command| operator.steer(command).await.unwrap();
    let lease = store.lend(Want { tasks: 1, ..ALL }).await.remove(0);
    assert_eq!(
        [steer(Command::Start).await, steer(Command::Pause).await, steer(Command::Pause).await],
        [false, true, false]
    );
    assert!(store.lend(ALL).await.is_empty() && steer(Command::Resume).await);

    steer(Command::ForgetRun).await;
    steer(Command::ForgetSessions).await;
    assert_eq!(store.end(lease, DONE, emitting("x")).await, Verdict::Stale);
    let grant = store.lease(ALL).await.unwrap();
    assert_eq!(
        (grant.is_over, grant.session_resets, store.counts().await.of(Group::Skipped, Reason::Reset)),
        (true, 1, 2)
    );
    assert_eq!(store.standing().await.unwrap().seeded_end, None);

    assert!(store.open_run(start(), Opening::ForWork).await.unwrap().is_none() && steer(Command::Start).await);
    store.open_run(start(), Opening::ForWork).await.unwrap();
    assert_eq!(tasks(&store.lend(Want { run: 2, ..ALL }).await), ["1000"]);
}

async fn an_item_keeps_its_label_and_one_that_is_rejected_is_kept_as_a_failure(backend: Backend) {
    let store = Fixture::with(backend, vec![entry("a", 0, 1)]).await;
    let label = Label { id: "id".into(), run: 7, run_started: Timestamp::constant(9, 0), only: Some("out".into()) };
    let item = Item { kind: "a\0b".into(), json: "{}".into(), label, change: None };
    store.end(store.lend(ALL).await.remove(0), DONE, Harvest { items: vec![item.clone()], ..Harvest::default() }).await;
    let (position, delivered) = store.pending("out", 9).await.unwrap().unwrap().items.remove(0);
    assert_eq!(delivered, item);

    let (cursor, reason) = (Cursor { position, mark: Some("9 a.csv".into()) }, Reason::Rejected);
    store
        .acknowledge("out", cursor.clone(), vec![Failure { reason, message: "large".into(), task: "t".into() }])
        .await
        .unwrap();
    assert_eq!(
        (store.pending("out", 9).await.unwrap().unwrap().cursor, store.counts().await.of(Group::FailedSteps, reason)),
        (cursor, 1)
    );
    store.remedy(vec![store.failures(0).await.unwrap()[0].id], Remedy::Retry).await.unwrap();
    assert_eq!((tasks(&store.lend(ALL).await), store.counts().await.total(Group::FailedSteps)), (vec!["t"], 0));
}

async fn an_item_whose_content_has_not_changed_is_dropped(backend: Backend) {
    let store = Fixture::with(backend, vec![entry("a", 0, 1)]).await;
    let item = |(key, content): (u128, u64)| Item {
        json: format!("{key}={content}"),
        change: Some(Change { key: Fingerprint(key), content }),
        ..Item::default()
    };
    let items = [(1, 5), (2, 5), (1, 5), (1, 6), (1, 5)].map(item).into();
    store.end(store.lend(ALL).await.remove(0), DONE, Harvest { items, ..Harvest::default() }).await;
    assert_eq!(store.deliver("out", 100).await, ["1=5", "2=5", "1=6", "1=5"]);
    let counts = store.counts().await;
    assert_eq!(
        (counts.total(Group::Items), counts.total(Group::Unchanged), store.lease(ALL).await.unwrap().state_bytes),
        (4, 1, 48)
    );
}
