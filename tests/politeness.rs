//! Hosts that refuse, fail or hang.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use crate::support::{Project, Reply, Site, crawl, eventually, leaf, page};

const ONE_AT_A_TIME: &[&str] = &["--set", "fetch.per_host=1"];

fn index(pages: usize) -> Reply {
    page("t", (0..pages).map(|number| format!("/{number}")))
}

#[test]
fn retry_after_holds_back_the_hosts_other_pages_too() {
    let date = |seconds| httpdate::fmt_http_date(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds));
    for (status, headers) in
        [(429, "Retry-After: 2".to_owned()), (503, format!("Date: {}\r\nRetry-After: {}", date(60), date(62)))]
    {
        let count = AtomicUsize::new(0);
        let site = Site::new(move |_| match count.fetch_add(1, Ordering::SeqCst) {
            1 => Reply::new(status, "").header(&headers),
            _ => index(3),
        });
        assert_eq!(crawl(&site.url, ONE_AT_A_TIME).exits(0).items().len(), 4);
        assert!(site.gaps()[1] >= Duration::from_secs(2), "{:?}", site.gaps());
    }
}

#[test]
fn a_host_that_refuses_is_asked_ever_less_often_until_it_recovers() {
    let count = AtomicUsize::new(0);
    let site = Site::new(move |_| match count.fetch_add(1, Ordering::SeqCst) {
        1..=4 => Reply::new(429, ""),
        _ => index(40),
    });
    assert_eq!(crawl(&site.url, ONE_AT_A_TIME).exits(0).items().len(), 41);
    let gaps = site.gaps();
    assert!(gaps[1..5].iter().zip([100, 200, 400, 800]).all(|(gap, least)| gap.as_millis() >= least), "{gaps:?}");
    assert!(gaps[20..].iter().any(|gap| gap.as_millis() < 100), "{gaps:?}");
}

#[test]
fn only_passing_faults_are_retried_and_each_wait_is_longer() {
    let site = Site::new(|hit| match hit.target[1..].parse() {
        Ok(status) => Reply::new(status, ""),
        Err(_) => page("t", ["/403", "/404", "/500"]),
    });
    crawl(&site.url, &["--set", "fetch.retries=2"]).says("1 failed: http-500");
    assert_eq!(site.asked(), ["/", "/403", "/404", "/500", "/500", "/500"]);
    let times: Vec<_> = site.hits().into_iter().filter(|hit| hit.target == "/500").map(|hit| hit.at).collect();
    assert!(times[1] - times[0] >= Duration::from_secs(1) && times[2] - times[1] >= Duration::from_secs(2));
}

#[test]
fn a_retry_keeps_its_time_and_its_count_through_a_kill() {
    let (site, project) = (Site::new(|_| Reply::new(503, "").header("Retry-After: 4")), Project::new());
    let host = project.spider("s", "rules", &site.url, "fetch.retries = 1").start(&["run", "--once"]);
    eventually("the page is refused", || !site.hits().is_empty());
    // Nothing outside shows the commit, which follows within milliseconds.
    sleep(Duration::from_secs(2));
    drop(host);
    project.run(&["run", "--once"]).says("1 failed: http-503");
    assert!(matches!(site.gaps()[..], [gap] if gap >= Duration::from_secs(4)), "{:?}", site.gaps());
}

#[test]
fn a_host_that_hangs_holds_up_no_other() {
    let hanging = Site::new(|hit| {
        if hit.target != "/" {
            sleep(Duration::MAX);
        }
        index(500)
    });
    let good = Site::tree(200);
    let (project, began) = (Project::new(), Instant::now());
    let _host =
        project.start(&["crawl", &hanging.url, &good.url, "--set", "fetch.delay=0s", "--set", "fetch.concurrency=4"]);
    eventually("the good host is crawled", || good.hits().len() == 200 && hanging.hits().len() >= 3);
    assert!(began.elapsed() < Duration::from_secs(60), "it took a timeout to get on");
    assert_eq!(hanging.hits().len(), 3);
}

#[test]
fn a_slow_first_answer_leaves_the_whole_delay_before_the_next_request() {
    let site = Site::raw("127.0.0.1", |hit| {
        sleep(Duration::from_millis(300));
        if hit.target == "/" { index(1) } else { leaf("t") }
    });
    Project::new().run(&["crawl", &site.url, "--set", "fetch.robots=false"]).exits(0);
    assert!(site.gaps()[0] >= Duration::from_millis(300 + 250));
}
