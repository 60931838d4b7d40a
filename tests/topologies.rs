//! Crawls on each kind of Redis, and through its failovers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use crate::support::{Authority, Project, Redis, Site, eventually, free_port, numbers, tree_page};

const PAGES: usize = 300;

/// Two nodes crawl, and `midway` runs while a third of the pages are done. The pages are slow until it has.
fn crawl_on(url: &str, midway: impl FnOnce()) {
    let is_past = Arc::new(AtomicBool::new(false));
    let is_quick = is_past.clone();
    let site = Site::new(move |hit| {
        sleep(Duration::from_millis(if is_quick.load(Ordering::SeqCst) { 5 } else { 40 }));
        while hit.target == format!("/{}", PAGES - 1) && !is_quick.load(Ordering::SeqCst) {
            sleep(Duration::from_millis(20));
        }
        tree_page(hit, PAGES)
    });
    let config = format!("store.redis = '{url}'\nfetch = {{ per_host = 4, concurrency = 2 }}");
    let projects = [(); 2].map(|()| Project::new());
    let mut nodes = projects.each_ref().map(|project| project.spider("s", "rules", &site.url, &config).start(&["run"]));
    eventually("both nodes work", || {
        assert!(nodes.iter_mut().all(|node| node.is_running()));
        site.hit_count() > PAGES / 3
            && projects.iter().all(|project| project.read("logs/s/responses.log").contains("status=200"))
    });
    midway();
    is_past.store(true, Ordering::SeqCst);
    eventually("both nodes see the end", || nodes.iter().all(|node| node.stderr().contains("run 1 finished")));
    let mut titles: Vec<_> = projects.iter().flat_map(|project| project.titles("s")).collect();
    titles.sort();
    titles.dedup();
    assert_eq!(titles, numbers(PAGES));
}

fn check(url: &str) -> crate::support::Done {
    let done =
        Project::new().spider("s", "rules", "http://127.0.0.1:1/", &format!("store.redis = '{url}'")).run(&["check"]);
    assert!(!format!("{done:?}").contains("s3cret"), "{done:?}");
    done
}

fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

/// The options that add a port for TLS. The plain one stays, for the test's own calls.
fn tls_options(authority: &Authority, port: u16, wants_certificate: &str) -> String {
    let [ca, certificate, key] = ["ca.pem", "server.pem", "server.key"].map(|name| authority.file(name));
    format!(
        "--tls-port {port} --tls-ca-cert-file {ca} --tls-cert-file {certificate} --tls-key-file {key} \
         --tls-auth-clients {wants_certificate}"
    )
}

fn locked(options: &str) -> Redis {
    let mut redis = Redis::on(free_port(), &words(&format!("--requirepass s3cret --masterauth s3cret {options}")));
    redis.url = redis.url.replace("//", "//:s3cret@");
    redis
}

#[test]
fn a_crawl_runs_on_valkey() {
    let valkey = Redis::valkey();
    assert!(!check(&valkey.url).exits(0).stderr.contains("is version"));
    crawl_on(&valkey.url, || valkey.call(&["SCRIPT", "FLUSH"]));
}

#[test]
fn a_crawl_runs_with_a_password_and_a_wrong_one_is_an_error() {
    let redis = locked("");
    check(&redis.url.replace("s3cret", "s3cret2")).exits(1).says("can't be used (`store.redis`)");
    crawl_on(&redis.url, || redis.call(&["CLIENT", "KILL", "TYPE", "normal"]));
}

#[test]
fn tls_is_verified_against_the_authority_that_the_url_names() {
    let (authority, port) = (Authority::new(), free_port());
    let _redis = locked(&tls_options(authority.issue("IP:127.0.0.1", 1), port, "yes"));
    let [ca, certificate, key] = ["ca.pem", "server.pem", "server.key"].map(|name| authority.file(name));
    let url = format!("rediss://:s3cret@127.0.0.1:{port}");
    check(&url).exits(1).says("ssl_ca_certs");
    let url = format!("{url}?ssl_ca_certs={ca}&ssl_certfile={certificate}&ssl_keyfile={key}");
    check(&url.replace("127.0.0.1", "localhost")).exits(1).says("its certificate is refused");
    crawl_on(&url, || {});
}

#[test]
fn check_and_run_warn_of_a_server_that_may_lose_keys() {
    let careless = Redis::on(free_port(), &["--maxmemory-policy", "allkeys-lru", "--rename-command", "CONFIG", ""]);
    check(&careless.url).exits(0).says("evicts keys").says("appendonly yes");
    let careful = Redis::on(free_port(), &["--appendonly", "yes"]);
    assert!(!check(&careful.url).exits(0).stderr.contains("warning"));

    let (project, site) = (Project::new(), Site::tree(3));
    project
        .spider("s", "rules", &site.url, &format!("store.redis = '{}'", careless.url))
        .run(&["run", "--once"])
        .exits(0);
    assert_eq!(project.read("logs/s/info.log").matches("evicts keys").count(), 1);
}

/// A master, its replica and a sentinel that talk over TLS, and their URL, whose first sentinel is dead.
fn watched(authority: &Authority) -> ([Redis; 3], String) {
    let [master_port, replica_port, sentinel_port, dead_port] = [(); 4].map(|()| free_port());
    let tls = |port| tls_options(authority, port, "no") + " --tls-replication yes";
    let master = locked(&format!("{} --repl-diskless-sync-delay 0", tls(master_port)));
    let replica = locked(&format!("{} --replicaof 127.0.0.1 {master_port}", tls(replica_port)));
    replica.until(&["INFO"], "master_link_status:up");
    let config = format!(
        "sentinel monitor main 127.0.0.1 {master_port} 1\nsentinel auth-pass main s3cret\n\
         sentinel down-after-milliseconds main 2000\nrequirepass other-s3cret"
    );
    let mut sentinel = Redis::sentinel(&config, &words(&tls(sentinel_port)));
    sentinel.url = sentinel.url.replace("//", "//:other-s3cret@");
    sentinel.until(&["INFO"], "slaves=1");
    let url = format!(
        "rediss+sentinel://:s3cret@127.0.0.1:{dead_port},127.0.0.1:{sentinel_port}/main/1\
         ?sentinel_password=other-s3cret&ssl_ca_certs={}",
        authority.file("ca.pem")
    );
    ([master, replica, sentinel], url)
}

#[test]
fn a_crawl_follows_sentinel_away_from_a_master_that_hangs() {
    let authority = Authority::new();
    let ([master, _replica, _sentinel], url) = watched(authority.issue("IP:127.0.0.1", 1));
    check(&url).exits(0);
    crawl_on(&url, || master.process.signal("STOP"));
}

#[test]
fn a_crawl_follows_sentinel_away_from_a_master_that_still_takes_writes() {
    let authority = Authority::new();
    let ([_master, replica, sentinel], url) = watched(authority.issue("IP:127.0.0.1", 1));
    crawl_on(&url, || {
        sentinel.call::<()>(&["SENTINEL", "FAILOVER", "main"]);
        replica.until(&["INFO"], "role:master");
        replica.until(&["INFO", "commandstats"], "cmdstat_evalsha");
    });
}

#[test]
fn a_crawl_runs_on_a_cluster_of_three_masters_and_outlives_one() {
    let authority = Authority::new();
    authority.issue("IP:127.0.0.1", 1);
    let ports = [(); 4].map(|()| [free_port(), free_port()]);
    let nodes = ports.map(|[port, bus]| {
        locked(&format!(
            "{} --tls-cluster yes --tls-replication yes --cluster-enabled yes --cluster-port {bus} \
             --cluster-node-timeout 1500 --repl-diskless-sync-delay 0",
            tls_options(&authority, port, "no")
        ))
    });
    // The first master gets the spider's slot.
    let slot: usize = nodes[0].call(&["CLUSTER", "KEYSLOT", "s"]);
    for (node, (first, last)) in nodes.iter().zip([(slot, slot), (0, slot - 1), (slot + 1, 16383)]) {
        node.call::<()>(&words(&format!("CLUSTER ADDSLOTSRANGE {first} {last}")));
    }
    for (at, node) in nodes.iter().enumerate() {
        node.call::<()>(&["CLUSTER", "SET-CONFIG-EPOCH", &(at + 1).to_string()]);
    }
    for (at, node) in nodes.iter().enumerate() {
        for [port, bus] in &ports[..at] {
            node.call::<()>(&words(&format!("CLUSTER MEET 127.0.0.1 {port} {bus}")));
        }
    }
    nodes.iter().for_each(|node| node.until(&["CLUSTER", "INFO"], "cluster_state:ok"));
    let id: String = nodes[0].call(&["CLUSTER", "MYID"]);
    nodes[3].call::<()>(&["CLUSTER", "REPLICATE", &id]);
    nodes[3].until(&["INFO"], "master_link_status:up");
    nodes.iter().for_each(|node| node.until(&["CLUSTER", "NODES"], &format!("slave {id}")));

    check(&nodes[1].url).exits(1).says("redis+cluster://");
    let url = format!("rediss+cluster://:s3cret@127.0.0.1:{}?ssl_ca_certs={}", ports[0][0], authority.file("ca.pem"));
    crawl_on(&url, || nodes[0].process.signal("STOP"));
}
