//! Low limits on open files and on address space.

use super::{start_after, until_it_says};
use crate::support::{Project, Proxy, Site, leaf, numbers};

fn with_spiders(count: usize, site: &Site) -> Project {
    let project = Project::new();
    for number in 0..count {
        project.spider(&format!("s{number}"), "rules", &site.url, "fetch.per_host = 64\nfetch.retries = 0");
    }
    project
}

#[test]
fn with_few_open_files_pages_of_many_sites_wait_their_turn_also_through_a_proxy() {
    let (sites, proxy): (Vec<_>, _) = ((0..100).map(|_| Site::tree(3)).collect(), Proxy::socks(&[]));
    let urls = format!("start_urls={:?}", sites.iter().map(|site| &site.url).collect::<Vec<_>>());
    for way in [String::new(), format!("proxy.urls = ['socks5://{}']", proxy.address)] {
        let project = Project::new();
        project.spider("s", "rules", &sites[0].url, &format!("fetch.retries = 0\n{way}"));
        start_after("ulimit -n 64", &project, &["run", "--once", "--set", &urls]).finish().exits(0);
        assert_eq!((project.titles("s").len(), project.read("logs/s/errors.log")), (300, String::new()));
        assert!(!project.read("logs/s/responses.log").contains("open files"));
    }
}

#[test]
fn spiders_that_the_open_files_have_no_room_for_wait_or_are_named() {
    let site = Site::tree(7);
    let project = with_spiders(20, &site);
    start_after("ulimit -n 64", &project, &["run", "--once"]).finish().exits(0).says("waits for another spider");
    (0..20).for_each(|number| assert_eq!(project.titles(&format!("s{number}")), numbers(7)));

    let host = start_after("ulimit -n 64", &project, &["run"]);
    until_it_says(&host, "the limit of 64 open files has room for 9 spiders at a time. Raise `ulimit -n`");
    until_it_says(&host, "waits for work");
}

#[test]
fn fifty_spiders_with_python_among_them_fit_in_256_open_files_and_8_gib() {
    let (site, own) = (Site::tree(7), Site::new(|_| leaf("")));
    let project = with_spiders(49, &site);
    project.spider("python", "rogue_py", &own.url, "");
    let done = start_after("ulimit -n 256 -v 8388608", &project, &["run", "--once"]).finish().exits(0);
    assert!(!done.stderr.contains("waits for") && !done.stderr.contains("open files"), "{}", done.stderr);
    (0..49).for_each(|number| assert_eq!(project.titles(&format!("s{number}")), numbers(7)));
    assert_eq!(project.titles("python").len(), 1);
}
