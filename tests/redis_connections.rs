//! The Redis connections that a spider's config names.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Mutex;
use std::time::Duration;

use crate::support::{Done, Project, Redis, Reply, Site, eventually, free_port};

/// The spider `s`, which sends the commands on its pages.
fn sender(site: &str, redis: &str, config: &str) -> Project {
    let project = Project::new();
    project.spider("s", "keeper", site, &format!("settings.does = 'send'\nredis.business = '{redis}'\n{config}"));
    project
}

fn commands(lines: &[&str]) -> String {
    lines.iter().fold("<!doctype html><title>t</title>".to_owned(), |page, line| page + "<p>" + line + "</p>")
}

fn attempt(project: &Project, lines: &[&str]) -> Done {
    project.write("page.html", commands(lines)).run(&["try", "s", "page.html"])
}

/// The replies to the commands of each page, in order. `before` is called with a page's number as it is fetched.
fn crawl(redis: &str, pages: &'static [&[&str]], before: impl Fn(usize) + Send + Sync + 'static) -> Vec<String> {
    let site = Site::new(move |hit| {
        let number: usize = hit.target[1..].parse().unwrap_or(0);
        before(number);
        let link = if number + 1 < pages.len() { format!("<a href=/{}>next</a>", number + 1) } else { String::new() };
        Reply::html(commands(pages[number]) + &link)
    });
    let project = sender(&site.url, redis, "");
    project.run(&["run", "--once"]).exits(0);
    project.items("out/s.jsonl").iter().map(|item| item["title"].as_str().unwrap().to_owned()).collect()
}

const NOWHERE: &str = "http://127.0.0.1:9/";

#[test]
fn a_spider_uses_its_own_and_the_shared_connection_with_typed_values() {
    let (business, common, site, project) = (Redis::start(), Redis::start(), Site::tree(1), Project::new());
    project.write("silkpen.toml", format!("defaults.redis.common = '{}'", common.url));
    let config = format!("settings.does = 'typed'\nredis.business = '{}'", business.url);
    project.spider("s", "keeper", &site.url, &config).run(&["run", "--once"]).exits(0);
    assert_eq!(business.call::<String>(&["GET", "text"]), "丝 绸");
    assert_eq!((common.call::<u32>(&["GET", "count"]), common.call::<u32>(&["DBSIZE"])), (5, 1));
}

#[test]
fn replies_are_flat_and_errors_can_be_handled() {
    let redis = Redis::start();
    const LINES: &[&str] =
        &["business sAdd set a", "business SSCAN set 0", "business GET set", "business LRANGE set 0 1", "other GET a"];
    let replies = crawl(&redis.url, &[LINES], |_| ());
    assert_eq!(replies[..2], ["1", "0,a"]);
    assert!(replies[2..4].iter().all(|reply| reply.contains("`business` failed: WRONGTYPE")), "{replies:?}");
    assert_eq!(replies[4], "no Redis connection is named `other`; the known ones are business");
}

#[test]
fn administrative_commands_and_keys_with_an_owner_are_refused() {
    let redis = Redis::start();
    let project = sender(NOWHERE, &redis.url, "");
    project.write("silkpen.toml", format!("store = {{ redis = '{}', prefix = 'acme' }}", redis.url));
    let other = format!("proxy = {{ pool = '{}', pool_key = 'exits' }}\nfeed.key = 'jobs'", redis.url);
    project.spider("other", "rules", NOWHERE, &other);

    let names = "FLUSHALL config KEYS Scan RANDOMKEY SORT SELECT MOVE COPY EVAL MULTI BLPOP PUBLISH SWAPDB";
    let mut lines: Vec<_> = names.split(' ').map(|name| format!("business {name} a 0")).collect();
    for key in ["silkpen:{s}:state", "acme:x", "use_proxy", "exits", "other:start_urls", "gone:start_urls", "jobs"] {
        let uses = ["set KEY 1", "MSET a 1 KEY 2", "DEL a KEY", "RENAME a KEY", "SUNIONSTORE a b KEY", "MGET a KEY"];
        lines.extend(uses.map(|line| format!("business {}", line.replace("KEY", key))));
    }
    lines.push("business SRANDMEMBER a -5".into());
    let done = attempt(&project, &lines.iter().map(String::as_str).collect::<Vec<_>>()).exits(0);
    assert_eq!(done.stdout.matches("a spider can't").count(), lines.len(), "{}", done.stdout);
    assert_eq!(redis.call::<u32>(&["DBSIZE"]), 0);

    attempt(&project, &["business RPUSH s:start_urls x", "business MSET a use_proxy acme2:x 1"]).exits(0);
    assert_eq!(redis.call::<u32>(&["EXISTS", "s:start_urls", "a", "acme2:x"]), 3);
}

#[test]
fn a_running_spider_keeps_off_the_pool_of_one_that_is_added_later() {
    let (redis, (open, gate)) = (Redis::start(), std::sync::mpsc::channel());
    let gate = Mutex::new(gate);
    let site = Site::new(move |_| {
        let _: Result<(), _> = gate.lock().unwrap().recv();
        Reply::html(commands(&["business HLEN exits"]))
    });
    let project = sender(&site.url, &redis.url, "");
    let host = project.start(&["run"]);
    eventually("the page is asked for", || !site.hits().is_empty());
    project.spider("late", "rules", NOWHERE, &format!("proxy = {{ pool = '{}', pool_key = 'exits' }}", redis.url));
    eventually("the new spider is loaded", || host.stderr().contains("late:"));
    drop(open);
    eventually("the page is handled", || project.read("out/s.jsonl").ends_with('\n'));
    assert!(project.titles("s")[0].ends_with("which is a proxy pool"));
}

#[test]
fn check_tries_each_connection_and_nothing_shows_the_password() {
    let redis = Redis::on(free_port(), &["--requirepass", "right-one"]);
    let url = |password| format!("redis://:{password}@127.0.0.1:{}", redis.port);
    let good = sender(NOWHERE, &url("right-one"), "").run(&["check"]).exits(0);
    let project = sender(NOWHERE, &url("wrong-one"), "redis.typo = 'me:wrong-one@localhost'");
    let mistyped = project.run(&["check"]).exits(2).says("redis.typo");
    let project = sender(NOWHERE, &url("wrong-one"), "");
    let bad = project.run(&["check"]).exits(1).says("redis.business");
    let tried = attempt(&project, &["business GET a"]).exits(0).prints("the server refused");
    assert!(!tried.stdout.contains(&redis.port.to_string()));
    for done in [good, mistyped, bad, tried] {
        assert!(!format!("{done:?}").contains("-one"), "{done:?}");
    }
}

#[test]
fn a_server_that_is_down_gives_an_error_and_the_connection_mends_itself() {
    let (port, server) = (free_port(), Mutex::new(None));
    const COUNT: &[&str] = &["business INCR n"];
    let replies = crawl(&format!("redis://127.0.0.1:{port}"), &[COUNT; 5], move |page| match page {
        1 | 3 => *server.lock().unwrap() = Some(Redis::on(port, &[])),
        2 => *server.lock().unwrap() = None,
        4 => {
            server.lock().unwrap().as_ref().unwrap().call::<()>(&["CLIENT", "KILL", "TYPE", "normal"]);
            std::thread::sleep(Duration::from_millis(1100));
        }
        _ => {}
    });
    assert!(replies[0].contains("out of reach") && replies[2].contains("out of reach"), "{replies:?}");
    assert_eq!([&replies[1], &replies[3], &replies[4]], ["1", "1", "2"]);
}

#[test]
fn a_write_whose_answer_is_lost_is_not_sent_again() {
    let (redis, relay) = (Redis::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (url, port) = (format!("redis://{}", relay.local_addr().unwrap()), redis.port);
    std::thread::spawn(move || {
        for mut client in relay.incoming().flatten() {
            let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            let mut answer = [0; 4096];
            while let Ok(length @ 1..) = server.read(&mut answer)
                && answer[0] != b':'
            {
                client.write_all(&answer[..length]).unwrap();
            }
            client.shutdown(std::net::Shutdown::Both).unwrap();
        }
    });
    attempt(&sender(NOWHERE, &url, ""), &["business INCR n"]).exits(0).prints("may or may not have run");
    assert_eq!(redis.call::<u32>(&["GET", "n"]), 1);
}

#[test]
fn calls_are_charged_to_the_callbacks_memory_output_and_time() {
    let redis = Redis::start();
    let project = sender(NOWHERE, &redis.url, "limits = { memory = '8MiB', output = '1KiB', time = '1s' }");
    redis.call::<()>(&["SETRANGE", "big", "9000000", "x"]);
    attempt(&project, &["business MGET big big"]).exits(1).says("`limits.memory`");
    let stats: String = redis.call(&["INFO", "stats"]);
    let sent = stats.lines().find_map(|line| line.strip_prefix("total_net_output_bytes:")).unwrap();
    assert!(sent.parse::<u32>().unwrap() < 100_000, "the server sent {sent} bytes");
    attempt(&project, &["business GET big"]).exits(1).says("`limits.memory`");

    attempt(&project, &[&format!("business SET a {}", "x".repeat(2000))]).exits(1).says("`limits.output`");
    assert!(!redis.call::<bool>(&["EXISTS", "a"]));
    redis.call::<()>(&["CLIENT", "PAUSE", "60000"]);
    attempt(&project, &["business GET a"]).exits(1).says("`limits.time`");
}

#[test]
fn fixtures_are_replayed_without_redis() {
    let redis = Redis::start();
    let project = sender(NOWHERE, &redis.url, "");
    project.write("page.html", commands(&["business INCR n"]));
    project.run(&["try", "s", "page.html", "--save"]).exits(1).says("offline");
    assert_eq!(redis.call::<u32>(&["DBSIZE"]), 0);
}
