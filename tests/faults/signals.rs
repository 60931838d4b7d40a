//! Signals that end a service or its terminal.

use super::{held_tree, start_after, until_delivered, until_it_says};
use crate::support::{Project, eventually, numbers};

#[test]
fn sigterm_and_sighup_stop_cleanly_but_under_nohup_a_hangup_changes_nothing() {
    let ((site, open), project) = (held_tree(20), Project::new());
    project.spider("s", "rules", &site.url, "");
    for (signal, arguments, status) in [("TERM", &["run", "--once"][..], 1), ("HUP", &["run"], 0)] {
        let (before, host) = (site.hit_count(), project.start(arguments));
        eventually("it is fetching", || site.hit_count() > before);
        until_delivered(&project);
        host.signal(signal).finish().exits(status).says("the next start resumes");
    }
    let host = start_after("trap '' HUP", &project, &["run", "--once"]);
    until_it_says(&host, "resuming run 1");
    let host = host.signal("HUP");
    open();
    host.finish().exits(0);
    assert_eq!(project.titles("s"), numbers(20));
}
