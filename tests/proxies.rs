//! Crawls through real proxies. Scripted servers stand in only for broken ones.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::support::{
    Authority, Hit, Project, Proxy, Redis, Reply, Running, Site, eventually, free_port, leaf, numbers, page, tree_page,
};

const ONCE: [&str; 2] = ["run", "--once"];
const WAITING: &str = "waiting for a working proxy";

/// A spider with no retries to spend, so that any fault that is charged to a request shows.
fn project(url: &str, proxies: &[&str], config: &str) -> Project {
    let project = Project::new();
    project.spider("s", "rules", url, &format!("proxy.urls = {proxies:?}\nfetch.retries = 0\n{config}"));
    project
}

fn via(hit: &Hit) -> String {
    hit.header("via").and_then(|via| via.split(' ').nth(1)).unwrap_or("direct").into()
}

fn routes(hits: &[Hit]) -> Vec<String> {
    hits.iter().map(via).collect::<BTreeSet<_>>().into_iter().collect()
}

fn until_logged(project: &Project, channel: &str, words: &str) {
    eventually(words, || project.read(&format!("logs/s/{channel}.log")).contains(words));
}

fn hang() -> Reply {
    Reply::script(|_| {
        std::thread::sleep(Duration::from_secs(600));
        Ok(())
    })
}

/// A proxy that is sound when probed, and gives every request `reply`.
fn broken(reply: impl Fn() -> Reply + Send + Sync + 'static) -> Site {
    Site::raw("127.0.0.1", move |hit| if hit.method == "OPTIONS" { Reply::new(400, "") } else { reply() })
}

#[test]
fn http_and_https_pass_through_each_kind_of_proxy_and_no_password_shows() {
    let (site, authority) = (Site::tree(3), Authority::new());
    let (_nginx, secure) =
        authority.issue("IP:127.0.0.1", 1).serve("http2", "return 200 '<title>$server_protocol</title>';");
    let http = Proxy::http_on(free_port(), "BasicAuth me s3cret");
    let socks = Proxy::socks(&["-u", "me", "-P", "s3cret@:/# %密"]);
    for (typed, label) in [
        (format!(" me:s3cret@{} ", http.address), format!("http://{}", http.address)),
        (format!("SOCKS5H://me:s3cret@:/# %密@{}", socks.address), format!("socks5://{}", socks.address)),
    ] {
        for (url, titles) in [(&site.url, numbers(3)), (&secure, vec!["HTTP/2.0".into()])] {
            let project = project(url, &["", &typed], &format!("fetch.ca = {:?}", authority.file("ca.pem")));
            let (checked, run) = (project.run(&["check"]).exits(0), project.run(&ONCE).exits(0));
            assert_eq!(project.titles("s"), titles);
            let log = project.read("logs/s/responses.log");
            assert!(
                log.contains("robots.txt") && log.lines().all(|line| line.contains(&format!("proxy={label} "))),
                "{log}"
            );
            assert!(!format!("{checked:?}{run:?}{log}").contains("s3cret"));
        }
    }
    assert!(site.hits().iter().all(|hit| hit.header("proxy-authorization").is_none()));
}

#[test]
fn bad_proxy_settings_are_refused_without_quoting_a_password() {
    for (typed, cause) in [
        ("me:s3cret@127.0.0.1", "host:port"),
        ("127.0.0.1:1:me:s3cret", "host:port"),
        ("socks4://me:s3cret@127.0.0.1:1", "must start with"),
        (" ", "only blank entries"),
    ] {
        let done = project("http://127.0.0.1:1/", &[typed], "").run(&["check"]).exits(2).says("proxy.urls").says(cause);
        assert!(!done.stderr.contains("s3cret"));
    }
}

#[test]
fn dead_proxies_of_every_kind_cost_no_page_and_no_retry() {
    let (site, good) = (Site::tree(60), Proxy::http("good"));
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let (locked, locked_socks) =
        (Proxy::http_on(free_port(), "BasicAuth me right"), Proxy::socks(&["-u", "me", "-P", "right"]));
    let mocks = [broken(hang), broken(|| Reply::new(502, "")), broken(|| Reply::script(|_| Ok(())))];
    let dead = [
        format!("127.0.0.1:{}", free_port()),
        silent.local_addr().unwrap().to_string(),
        locked.address.clone(),
        format!("me:wrong@{}", locked.address),
        format!("socks5://me:wrong@{}", locked_socks.address),
        locked_socks.address.clone(),
    ];
    let all: Vec<_> =
        dead.iter().chain(mocks.iter().map(|mock| &mock.host)).chain([&good.address]).map(String::as_str).collect();
    // The request's own time never runs out, so only noticing a hang ends one.
    let project = project(&site.url, &all, "proxy.timeout = '1s'\nfetch.timeout = '1h'");
    project.run(&ONCE).exits(0);
    assert_eq!((project.titles("s"), routes(&site.hits())), (numbers(60), vec!["good".into()]));
    assert!(mocks.iter().all(|mock| mock.hits().iter().any(|hit| hit.method == "GET")));
}

#[test]
fn with_no_working_proxy_the_spider_waits_says_so_and_goes_on_when_one_is_back() {
    let (site, port) = (Site::tree(5), free_port());
    let project = project(&site.url, &[&format!("127.0.0.1:{port}")], "");
    let mut command = project.command(&ONCE);
    command.env("NO_PROXY", "*");
    let running = Running::new(command);
    until_logged(&project, "info", WAITING);
    eventually("it says so", || running.stderr().contains(WAITING));
    assert_eq!(site.hit_count(), 0);
    let _proxy = Proxy::http_on(port, "ViaProxyName \"late\"");
    running.finish().exits(0);
    assert_eq!((project.titles("s"), routes(&site.hits())), (numbers(5), vec!["late".into()]));
}

#[test]
fn a_wrong_password_for_a_tunnel_is_named_and_waited_out() {
    let (http, socks) = (Proxy::http_on(free_port(), "BasicAuth me right"), Proxy::socks(&["-u", "me", "-P", "right"]));
    let site = Site::tree(1);
    for proxy in [
        http.address.clone(),
        format!("me:wrong@{}", http.address),
        format!("socks5://me:wrong@{}", socks.address),
        format!("socks5://{}", socks.address),
    ] {
        let project = project(&format!("https://{}/", site.host), &[&proxy], "");
        let _running = project.start(&ONCE);
        until_logged(&project, "info", WAITING);
        until_logged(&project, "info", "refuses the user and password");
    }
}

#[test]
fn the_environments_proxy_is_never_used() {
    let (site, proxy, project) = (Site::tree(1), Proxy::http("environment"), Project::new());
    let mut command = project.spider("s", "rules", &site.url, "").command(&ONCE);
    command.env_remove("NO_PROXY").env_remove("no_proxy");
    command.envs(["HTTP_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, format!("http://{}", proxy.address))));
    Running::new(command).finish().exits(0);
    assert_eq!(routes(&site.hits()), ["direct"]);
}

#[test]
fn a_dead_site_fails_and_rests_no_proxy() {
    let (http, other, socks) = (Proxy::http("a"), Proxy::http("b"), Proxy::socks(&[]));
    let (gateway, forbidden) = (Site::new(|_| Reply::new(502, "")), Site::new(|_| Reply::new(403, "")));
    let down = ["http", "https"].map(|scheme| format!("{scheme}://127.0.0.1:{}/", free_port()));
    for (url, reason) in
        [(&down[0], "connect"), (&down[1], "connect"), (&gateway.url, "http-502"), (&forbidden.url, "http-403")]
    {
        let project = project(url, &[&http.address, &other.address, &format!("socks5://{}", socks.address)], "");
        project.run(&ONCE).exits(1).says(reason);
        let info = project.read("logs/s/info.log");
        assert!(!info.contains("a proxy"), "{info}");
    }
}

#[test]
fn a_slow_site_behind_a_sound_proxy_gets_its_time() {
    let proxy = Proxy::http("a");
    let site = Site::new(|_| {
        std::thread::sleep(Duration::from_millis(1500));
        leaf("slow")
    });
    project(&site.url, &[&proxy.address], "proxy.timeout = '500ms'\nfetch.robots = false").run(&ONCE).exits(0);
    assert_eq!(site.asked(), ["/"]);
}

#[test]
fn a_proxy_that_a_site_refuses_is_kept_from_it_and_the_page_comes_through_another() {
    let (banned, welcome) = (Proxy::http("banned"), Proxy::http("welcome"));
    for status in [403, 429] {
        let site = Site::new(move |hit| if via(hit) == "banned" { Reply::new(status, "") } else { tree_page(hit, 40) });
        let project = project(&site.url, &[&banned.address, &welcome.address], "fetch.budget = 'proxy'");
        project.run(&ONCE).exits(0);
        assert_eq!(project.titles("s"), numbers(40));
        assert!((1..10).contains(&site.hits().iter().filter(|hit| via(hit) == "banned").count()));
    }
}

#[test]
fn a_spiders_ban_verdict_keeps_that_proxy_from_the_host() {
    let (banned, welcome, project) = (Proxy::http("banned"), Proxy::http("welcome"), Project::new());
    let site = Site::new(|hit| match (&*hit.target, &*via(hit)) {
        ("/", _) => page("links", (0..40).map(|number| format!("/{number}"))),
        (_, "banned") => leaf("captcha"),
        _ => leaf("real"),
    });
    let config =
        format!("proxy.urls = {:?}\nfetch.retries = 1\nfetch.budget = 'proxy'", [&banned.address, &welcome.address]);
    project.spider("s", "requests", &site.url, &config).run(&ONCE).exits(0);
    assert_eq!(project.titles("s"), ["200 real"; 40]);
    assert!(project.read("logs/s/info.log").contains(&format!("saw a ban page proxy=http://{}", banned.address)));
}

#[test]
fn proxies_take_turns_but_a_sticky_session_keeps_one_while_it_works() {
    let proxies = ["a", "b", "c"].map(Proxy::http);
    let addresses = proxies.each_ref().map(|proxy| &*proxy.address);
    let site = Site::tree(30);
    project(&site.url, &addresses, "").run(&ONCE).exits(0);
    assert_eq!(routes(&site.hits()), ["a", "b", "c"]);

    let first = std::sync::OnceLock::new();
    let site = Site::new(move |hit| {
        match (hit.target[1..].parse().unwrap_or(0), *first.get_or_init(|| via(hit)) == via(hit)) {
            (3, _) if hit.nth == 0 => Reply::new(502, ""),
            (10, true) => Reply::new(403, ""),
            (number, _) => page("", [format!("/{}", 20.min(number + 1))]),
        }
    });
    project(&site.url, &addresses, "proxy.sticky = true").run(&ONCE).exits(0);
    let hits = site.hits();
    assert_eq!((routes(&hits[..12]).len(), routes(&hits[12..]).len(), routes(&hits).len()), (1, 1, 2));
}

#[test]
fn a_budget_for_each_proxy_lets_more_requests_fly() {
    let proxies = ["a", "b", "c"].map(Proxy::http);
    for (budget, expected) in [("host", 1), ("proxy", 3)] {
        let counts = std::sync::Arc::new([0, 0].map(AtomicUsize::new));
        let seen = counts.clone();
        let site = Site::new(move |_| {
            let [flying, most] = &*seen;
            most.fetch_max(flying.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            std::thread::sleep(Duration::from_millis(150));
            flying.fetch_sub(1, Ordering::SeqCst);
            page("", (0..9).map(|number| format!("/{number}")))
        });
        let config = format!("fetch.budget = {budget:?}\nfetch.per_host = 1");
        project(&site.url, &proxies.each_ref().map(|proxy| &*proxy.address), &config).run(&ONCE).exits(0);
        assert_eq!(counts[1].load(Ordering::SeqCst), expected);
    }
}

#[test]
fn a_private_address_is_refused_through_a_proxy_too() {
    let (inner, proxy) = (Site::tree(1), Proxy::http("a"));
    let link = inner.url.clone();
    let site = Site::new(move |_| page("", [&link]));
    let by_name = proxy.address.replace("127.0.0.1", "localhost");
    project(&site.url, &[&by_name], "scope.hosts = ['127.0.0.1']").run(&ONCE).exits(0).says("private-address");
    assert_eq!(inner.hit_count(), 0);
}

fn pooled(url: &str, redis: &Redis) -> Project {
    let project = Project::new();
    project.spider("s", "rules", url, &format!("proxy.pool = {:?}\nfetch.retries = 0", redis.url));
    project
}

fn enlist(redis: &Redis, address: &str, https: bool) {
    let facts = format!(r#"{{"proxy": "{address}", "https": {https}, "fail_count": 0, "last_status": ""}}"#);
    redis.call::<()>(&["HSET", "use_proxy", address, &facts]);
}

#[test]
fn a_pool_is_followed_as_it_changes_through_an_outage_and_by_one_reader() {
    let (redis, first, second) = (Redis::start(), Proxy::http("first"), Proxy::http("second"));
    let site = Site::new(|hit| {
        std::thread::sleep(Duration::from_millis(20));
        page("", [format!("/{}", hit.target[1..].parse().unwrap_or(0) + 1)])
    });
    let project = pooled(&site.url, &redis);
    project.write("plugins/twin.toml", project.read("plugins/s.toml"));
    let _running = project.start(&ONCE);
    until_logged(&project, "info", "the pool is empty");
    assert_eq!(site.hit_count(), 0);

    redis.call::<()>(&["HSET", "use_proxy", "no address", "{}", "127.0.0.1:1", "no JSON"]);
    enlist(&redis, &first.address, false);
    eventually("the first is used", || site.hits().len() > 3);
    redis.call::<()>(&["HDEL", "use_proxy", &first.address]);
    enlist(&redis, &second.address, false);
    eventually("only the second is used", || {
        site.hits().last_chunk::<10>().is_some_and(|hits| routes(hits) == ["second"])
    });
    assert_eq!(redis.call::<String>(&["CLIENT", "LIST"]).matches("cmd=hscan").count(), 1);

    let port = redis.port;
    drop(redis);
    until_logged(&project, "errors", "Its last list stays in use");
    let before = site.hits().len();
    eventually("the crawl goes on", || site.hits().len() > before + 10);
    let redis = Redis::on(port, &[]);
    enlist(&redis, &first.address, false);
    eventually("the pool is read again", || via(site.hits().last().unwrap()) == "first");
    assert_eq!(routes(&site.hits()), ["first", "second"]);
}

#[test]
fn https_goes_only_through_entries_that_are_marked_for_it() {
    let (redis, proxy, authority) = (Redis::start(), Proxy::http("a"), Authority::new());
    let (_nginx, url) = authority.issue("IP:127.0.0.1", 1).serve("", "return 200 '<title>ok</title>';");
    enlist(&redis, &proxy.address, false);
    let project = pooled(&url, &redis);
    let running = project.start(&["run", "--once", &format!("--set=fetch.ca={}", authority.file("ca.pem"))]);
    until_logged(&project, "info", "marked for https");
    enlist(&redis, &proxy.address, true);
    running.finish().exits(0);
    assert_eq!(project.titles("s"), ["ok"]);
}

#[test]
fn check_counts_a_large_pool_over_tls_with_an_account_that_may_only_scan() {
    let (authority, port) = (Authority::new(), free_port().to_string());
    authority.issue("IP:127.0.0.1", 1);
    let [ca, certificate, key] = ["ca.pem", "server.pem", "server.key"].map(|name| authority.file(name));
    let tls =
        ["--tls-port", &port, "--tls-auth-clients", "no", "--tls-cert-file", &certificate, "--tls-key-file", &key];
    let redis = Redis::on(free_port(), &tls);
    redis.call::<()>(&["ACL", "SETUSER", "me", "on", ">s3cret", "~ours", "+hscan"]);
    let fill =
        "for port = 1, 2500 do redis.call('HSET', 'ours', '127.0.0.1:' .. port, cjson.encode({https = port <= 7})) end";
    redis.call::<()>(&["EVAL", fill, "0"]);
    redis.call::<()>(&["HSET", "ours", "junk", "{}"]);
    let check = |password: &str| {
        let config = format!("proxy = {{ pool = 'rediss://me:{password}@127.0.0.1:{port}', pool_key = 'ours' }}");
        let project = Project::new();
        let mut command = project.spider("s", "rules", "http://127.0.0.1:1/", &config).command(&["check"]);
        command.env("SSL_CERT_FILE", &ca);
        let done = Running::new(command).finish();
        assert!(!format!("{done:?}").contains("s3cret"));
        done
    };
    check("s3cret").exits(0).says("holds 2500 proxies, 7 for https, and 1 field that can't be read");
    check("s3cret2").exits(1).says("can't be read (`proxy.pool`)");
}

#[test]
fn a_session_that_has_logged_in_keeps_its_proxy_across_a_restart() {
    let proxies = ["a", "b", "c"].map(Proxy::http);
    let site = Site::new(|hit| match (hit.method.as_str(), hit.header("cookie")) {
        ("POST", _) => leaf("welcome").header("Set-Cookie: in=1"),
        (_, None) => Reply::html("<form id=login method=post></form>"),
        _ => Reply::html("<p class=stock><a href=/1></a><a href=/2></a><a href=/3></a>"),
    });
    let addresses = proxies.each_ref().map(|proxy| &*proxy.address);
    let project = Project::new();
    project.spider(
        "s",
        "members",
        &site.url,
        &format!("proxy.urls = {addresses:?}\nsettings = {{ user = '', password = '' }}"),
    );
    for _ in 0..3 {
        project.run(&ONCE).exits(0);
    }
    let hits = site.hits();
    assert_eq!((hits.len(), routes(&hits[1..]).len()), (15, 1));
}

#[test]
fn a_sites_name_is_left_for_the_proxy_to_resolve() {
    let proxy =
        Site::raw("127.0.0.1", |hit| if hit.method == "OPTIONS" { Reply::new(400, "") } else { leaf(&hit.target) });
    let project = project("http://shop.invalid/", &[&proxy.host], "fetch.robots = false");
    project.run(&ONCE).exits(0);
    assert_eq!(project.titles("s"), ["http://shop.invalid/"]);
}
