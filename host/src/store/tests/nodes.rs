//! What only Redis does: several hosts on one spider.

use super::fixture::{ALL, Backend, DONE, Fixture, emitting, entry, node, tasks};
use crate::servers::Redis;
use crate::store::*;

fn redis(store: &Fixture) -> &Redis {
    let Backend::Redis(redis) = &store.backend else { unreachable!() };
    redis
}

#[tokio::test]
async fn a_dead_nodes_leases_pass_to_another_and_its_late_commit_is_refused() {
    let store = Fixture::with(Backend::redis(), vec![entry("a", 0, 1)]).await;
    let (other, lease) = (store.another(), store.lend(ALL).await.remove(0));
    let grant = other.lease(ALL).await.unwrap();
    assert_eq!((grant.leases.len(), grant.queued, other.end_run(1, None).await.unwrap()), (0, 1, false));

    store.let_all_nodes_die();
    assert_eq!(tasks(&other.lease(ALL).await.unwrap().leases), ["1"]);
    assert_eq!(store.end(lease, DONE, emitting("late")).await, Verdict::Stale);
    assert!(store.lease(ALL).await.unwrap().is_rewound);
}

#[tokio::test]
async fn a_node_learns_when_a_failover_has_undone_its_commit_and_the_task_comes_back() {
    let store = Fixture::with(Backend::redis(), vec![entry("a", 0, 1)]).await;
    let lease = store.lend(ALL).await.remove(0);
    assert!(!store.lease(ALL).await.unwrap().is_rewound);
    for key in redis(&store).call::<Vec<String>>(&["KEYS", "*"]) {
        redis(&store).call::<()>(&["COPY", &key, &key, "DB", "1"]);
    }
    store.end(lease, DONE, emitting("x")).await;
    redis(&store).call::<()>(&["SWAPDB", "0", "1"]);

    let grant = store.lease(ALL).await.unwrap();
    assert_eq!((grant.is_rewound, tasks(&grant.leases)), (true, vec!["1"]));
}

#[tokio::test]
async fn one_node_at_a_time_has_an_output_and_a_dead_ones_items_pass_on() {
    let store = Fixture::with(Backend::redis(), vec![entry("a", 0, 1)]).await;
    store.end(store.lend(ALL).await.remove(0), DONE, emitting("x")).await;
    let other = store.another();
    let (position, _) = other.pending("out", 9).await.unwrap().unwrap().items.remove(0);
    assert!(store.pending("out", 9).await.unwrap().is_none());

    store.let_all_nodes_die();
    assert_eq!(store.pending("out", 9).await.unwrap().unwrap().items.len(), 1);
    other.acknowledge("out", Cursor { position, mark: None }, Vec::new()).await.unwrap();
    assert_eq!(store.deliver("out", 9).await, ["x"], "the dead node's word no longer counts");
}

#[tokio::test]
async fn the_newest_living_component_has_the_work_and_a_restart_makes_no_old_one_new() {
    let store = Fixture::with(Backend::redis(), vec![entry("a", 0, 1)]).await;
    let (new, restarted) = (store.another(), store.another());
    for (node, version) in [(&*store, 1), (&*new, 2), (&*restarted, 1)] {
        node.enlist(version, false).await.unwrap();
    }
    let grant = store.lease(ALL).await.unwrap();
    assert!(grant.is_superseded && grant.leases.is_empty() && restarted.standing().await.unwrap().is_superseded);

    restarted.enlist(1, true).await.unwrap();
    assert!(new.standing().await.unwrap().is_superseded, "a rollback is a deploy");
    assert_eq!(tasks(&store.lend(ALL).await), ["1"]);
}

#[tokio::test]
async fn a_feed_loses_and_repeats_nothing_when_a_node_dies_as_it_takes() {
    let store = Fixture::with(Backend::redis(), Vec::new()).await;
    redis(&store).call::<()>(&["RPUSH", "urls", "1", "bad", "2"]);
    let read = |message: &[u8]| match str::from_utf8(message).unwrap().parse() {
        Ok(id) => (entry("a", 0, id), None),
        Err(_) => (
            Entry { fingerprint: None, ..entry("", 0, 0) },
            Some(Failure { reason: Reason::BadMessage, message: "no".into(), task: "bad".into() }),
        ),
    };
    let feed = || node(redis(&store)).feed("urls").unwrap();
    let dying = feed();
    assert!(
        tokio::spawn(async move { dying.drain(|_| panic!("dies with the messages in hand")).await }).await.is_err()
    );
    for _ in 0..2 {
        feed().drain(read).await.unwrap();
    }
    assert_eq!(tasks(&store.lend(ALL).await), ["1", "2"]);
    assert_eq!(store.failures(0).await.unwrap().iter().map(|failure| &failure.task).collect::<Vec<_>>(), ["bad"]);
}

#[tokio::test]
async fn a_newer_format_is_refused_untouched() {
    let store = Fixture::with(Backend::redis(), vec![entry("a", 0, 1)]).await;
    redis(&store).call::<()>(&["HSET", "test:{spider}:meta", "format", "99"]);
    assert!(store.lease(ALL).await.unwrap_err().to_string().contains("format 99"));
    assert_eq!(redis(&store).call::<usize>(&["ZCARD", "test:{spider}:queue"]), 1);
}
