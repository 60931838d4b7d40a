//! Several hosts on one Redis lose nothing, whatever becomes of them or of it.

use std::io::copy;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::servers::{Database, Sqlite};
use crate::support::{Project, Redis, Reply, Running, Site, eventually, free_port, leaf, numbers};

const PAGES: usize = 3000;

struct Cluster {
    site: Site,
    /// The last page is held back until this is set, so that the crawl outlasts a test's mischief.
    gate: Arc<AtomicBool>,
    projects: [Project; 3],
}

impl Cluster {
    fn new(redis_url: &str) -> Self {
        let (site, gate) = Site::gated_tree(PAGES, Duration::from_millis(15));
        let projects = [(); 3].map(|()| Project::new());
        for project in &projects {
            project.spider(
                "s",
                "rules",
                &site.url,
                &format!("store.redis = '{redis_url}'\nfetch = {{ per_host = 200, concurrency = 3 }}"),
            );
        }
        Self { site, gate, projects }
    }

    fn start(&self, mode: &[&str]) -> Vec<Running> {
        let nodes = self.projects.iter().map(|project| project.start(mode)).collect();
        eventually("all nodes work", || {
            self.projects.iter().all(|project| project.read("logs/s/responses.log").contains("status=200"))
        });
        nodes
    }

    fn until_more_pages(&self, count: usize) {
        let before = self.site.hit_count();
        eventually("the crawl goes on", || self.site.hit_count() >= (before + count).min(PAGES));
    }

    /// Returns how many items came twice.
    #[track_caller]
    fn finish(&self, nodes: &[Running]) -> usize {
        self.gate.store(true, Ordering::SeqCst);
        for node in nodes {
            eventually("each node sees the end", || node.stderr().contains("3,000 requests: 3,000 done"));
            assert!(node.stderr().contains("run 1 finished"), "{}", node.stderr());
        }
        let mut titles: Vec<_> = self.projects.iter().flat_map(|project| project.titles("s")).collect();
        let written = titles.len();
        titles.sort();
        titles.dedup();
        assert_eq!(titles, numbers(PAGES));
        written - PAGES
    }
}

#[test]
fn three_nodes_share_one_run_and_agree_on_its_end() {
    let redis = Redis::start();
    let cluster = Cluster::new(&redis.url);
    let nodes = cluster.start(&["run", "--once"]);
    assert_eq!((cluster.finish(&nodes), cluster.site.hits().len()), (0, PAGES));
    nodes.into_iter().for_each(|node| drop(node.finish().exits(0)));
    assert!(cluster.projects.iter().all(|project| !project.path("state").exists()));
}

#[test]
fn random_kills_lose_no_item() {
    let redis = Redis::start();
    let (cluster, mut random) = (Cluster::new(&redis.url), fastrand::Rng::with_seed(5));
    let mut nodes = cluster.start(&["run"]);
    for _ in 0..15 {
        let victim = random.usize(0..3);
        std::thread::sleep(Duration::from_millis(random.u64(50..400)));
        nodes[victim] = cluster.projects[victim].start(&["run"]);
    }
    eventually("all have joined", || {
        nodes.iter().all(|node| node.stderr().contains("run 1") || node.stderr().contains("pages"))
    });
    cluster.finish(&nodes);
}

#[test]
fn a_paused_nodes_work_passes_on_and_it_commits_none_of_it_when_it_wakes() {
    let redis = Redis::start();
    let cluster = Cluster::new(&redis.url);
    let mut nodes = cluster.start(&["run"]);
    cluster.until_more_pages(200);
    let sleeper = nodes.remove(0).signal("STOP");
    eventually("the others have done all but the last page", || {
        cluster.projects[1].run(&["status"]).stdout.contains("2,999 done")
    });
    nodes.push(sleeper.signal("CONT"));
    cluster.finish(&nodes);
    cluster.projects[0].run(&["status"]).prints("3,000 items");
}

#[test]
fn nodes_wait_out_a_restart_of_redis_and_report_one_that_lost_its_data() {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let start_redis = || Redis::on(port, &["--appendonly", "yes", "--dir", folder.path().to_str().unwrap()]);
    let redis = start_redis();
    let cluster = Cluster::new(&redis.url);
    let mut nodes = cluster.start(&["run", "--once"]);
    cluster.until_more_pages(300);
    drop(redis);
    eventually("all say that they wait", || nodes.iter().all(|node| node.stderr().contains("waiting for the store")));
    assert!(nodes.iter_mut().all(Running::is_running));
    let redis = start_redis();
    cluster.finish(&nodes);

    let before = cluster.site.hit_count();
    let node = cluster.projects[0].start(&["run", "--once"]);
    eventually("a second run is under way", || cluster.site.hit_count() > before + 20);
    redis.call::<()>(&["FLUSHALL"]);
    node.finish().exits(1).says("has lost run 2");
}

#[test]
fn connections_that_are_cut_in_mid_call_lose_nothing() {
    let (redis, listener) = (Redis::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (cluster, open) =
        (Cluster::new(&format!("redis://{}", listener.local_addr().unwrap())), Arc::<Mutex<Vec<TcpStream>>>::default());
    let (port, accepted) = (redis.port, open.clone());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(server) = TcpStream::connect(("127.0.0.1", port)) else { return };
            for (mut from, mut to) in [(&client, &server), (&server, &client)]
                .map(|(from, to)| (from.try_clone().unwrap(), to.try_clone().unwrap()))
            {
                to.set_nodelay(true).unwrap();
                std::thread::spawn(move || copy(&mut from, &mut to));
            }
            accepted.lock().unwrap().push(client);
        }
    });
    let nodes = cluster.start(&["run"]);
    for _ in 0..12 {
        cluster.until_more_pages(120);
        // With Redis held up, calls have been sent and will run, and their answers will be lost.
        redis.call::<()>(&["CLIENT", "PAUSE", "60"]);
        std::thread::sleep(Duration::from_millis(40));
        open.lock().unwrap().drain(..).for_each(|client| drop(client.shutdown(Shutdown::Both)));
    }
    cluster.finish(&nodes);
}

#[test]
fn a_login_on_one_node_serves_the_others() {
    let (redis, logins) = (Redis::start(), Arc::new(Mutex::new(0)));
    let counter = logins.clone();
    let site = Site::new(move |hit| {
        std::thread::sleep(Duration::from_millis(20));
        let mut logins = counter.lock().unwrap();
        *logins += usize::from(hit.method == "POST");
        Reply::html(match (hit.method.as_str(), hit.header("cookie"), hit.target.as_str()) {
            ("POST", ..) => return leaf("in").header("Set-Cookie: in=1"),
            (_, _, "/") => {
                format!("<p class=stock>{}", (0..300).map(|id| format!("<a href=/{id}></a>")).collect::<String>())
            }
            (_, None, _) => "<form id=login method=post></form>".to_owned(),
            (.., id) => format!("<h1>{id}</h1><p class=metres>1"),
        })
    });
    let project = Project::new();
    let config =
        format!("store.redis = '{}'\nfetch.per_host = 4\nsettings = {{ user = '', password = '' }}", redis.url);
    project.spider("s", "members", &site.url, &config);
    let nodes = [(); 2].map(|()| project.start(&["run"]));
    eventually("the run ends", || nodes.iter().any(|node| node.stderr().contains("run 1 finished")));
    assert_eq!((project.items("out/s.jsonl").len(), *logins.lock().unwrap()), (300, 1));
}

#[test]
fn a_spider_may_have_a_redis_of_its_own_and_once_fails_fast_without_one() {
    let (shared, own, site, project) = (Redis::start(), Redis::start(), Site::tree(3), Project::new());
    project.write(
        "silkpen.toml",
        format!("[store]\nredis = '{}'\nprefix = 'acme'\n[defaults.fetch]\ndelay = '0s'", shared.url),
    );
    project.spider("a", "rules", &site.url, "").spider(
        "b",
        "rules",
        &site.url,
        &format!("store.redis = '{}'", own.url),
    );
    project.run(&["run", "--once"]).exits(0);
    let has = |redis: &Redis, spider| redis.call::<bool>(&["EXISTS", &format!("acme:{{{spider}}}:meta")]);
    assert_eq!([has(&shared, "a"), has(&shared, "b"), has(&own, "a"), has(&own, "b")], [true, false, false, true]);

    let nowhere = format!("store.redis=redis://:s3cret@127.0.0.1:{}", free_port());
    assert!(
        !project
            .run(&["run", "--once", "--set", &nowhere])
            .exits(1)
            .says("the store at redis://127.0.0.1")
            .stderr
            .contains("s3cret")
    );
}

#[test]
fn an_idle_host_whose_redis_was_emptied_still_delivers_its_next_run() {
    let (redis, site, project) = (Redis::start(), Site::tree(3), Project::new());
    let host = project.spider("s", "rules", &site.url, &format!("store.redis = '{}'", redis.url)).start(&["run"]);
    eventually("it is idle", || host.stderr().contains("waits for work"));
    redis.call::<()>(&["FLUSHALL"]);
    eventually("it runs again", || host.stderr().matches("run 1 finished").count() == 2);
    assert_eq!(project.titles("s").len(), 6);
}

#[test]
fn an_idle_node_delivers_what_another_left_waiting() {
    let (redis, site, database) = (Redis::start(), Site::tree(3), Sqlite::start());
    let [well, cut_off] = [database.url(), format!("postgres://127.0.0.1:{}/db", free_port())].map(|url| {
        let (project, output) = (Project::new(), format!("output = [{{ sql = '{url}', name = 'db' }}]"));
        project.spider("s", "rules", &site.url, &format!("store.redis = '{}'\n{output}", redis.url));
        project
    });
    let mut idle = well.start(&["run"]);
    eventually("it is idle", || idle.stderr().contains("waits for work"));
    // The first time, it may still be about to look for the last items of its own run.
    for run in [2, 3] {
        idle = idle.signal("STOP");
        cut_off.run(&["start"]).exits(0);
        let leaver = cut_off.start(&["run"]);
        eventually("a run ends without it", || leaver.stderr().contains(&format!("run {run} finished")));
        leaver.signal("TERM").finish().says("3 items waiting");
        idle = idle.signal("CONT");
        eventually("the items leave", || !well.run(&["status"]).stdout.contains("items waiting"));
    }
    assert_eq!(database.rows("SELECT count(*) FROM s"), ["9"]);
}
