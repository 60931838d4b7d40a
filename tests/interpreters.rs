//! What is particular to Python and JavaScript spiders: WASI, tracebacks, printing, and instances that are reused.

use std::net::{TcpListener, UdpSocket};

use crate::support::{Project, Running, Site, leaf, once, page};

/// Each spider with its source's name and text.
const ROGUES: [(&str, &str, &str); 2] = [
    ("rogue_py", "spider.py", include_str!("spiders/plugins/rogue_py/spider.py")),
    ("rogue_js", "spider.ts", include_str!("spiders/plugins/rogue_js/spider.ts")),
];

/// A project whose spider `s` does these deeds, each after the one before.
fn in_turn(rogue: &str, deeds: &'static [&str], config: &str) -> Project {
    let site = Site::new(|hit| {
        let next = deeds.iter().position(|deed| *deed == &hit.target[1..]).map_or(0, |at| at + 1);
        page("", deeds.get(next))
    });
    let project = Project::new();
    project.spider("s", rogue, &site.url, config);
    project
}

/// A project whose spider `s` does these deeds in any order.
fn at_once(rogue: &str, deeds: &'static [&str], config: &str) -> Project {
    let site = Site::new(move |hit| if hit.target == "/" { page("", deeds) } else { leaf("") });
    let project = Project::new();
    project.spider("s", rogue, &site.url, config);
    project
}

fn values(project: &Project) -> Vec<String> {
    project.items("out/s.jsonl").iter().map(|item| item["value"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_traceback_has_the_authors_file_and_lines_in_the_log_and_in_try() {
    for (rogue, file, source) in ROGUES {
        let project = at_once(rogue, &["raise", "refused", "1"], "");
        let line = |mark| source.lines().position(|line| line.ends_with(mark)).unwrap() + 1;
        let raised = format!("{file}:{}", line("it raises here"));
        let called = match line("it calls here") {
            line if file == "spider.py" => format!("spider.py\", line {line}"),
            line => format!("{file}:{line}"),
        };
        once(&project).exits(1).says("2 done, 2 failed").says("spider.");
        project.assert_failed("s", "refused", &format!("{file}:{}", line("the host refuses this")));
        project.assert_failed("s", "refused", "`value`");
        project.assert_failed("s", "raise", &raised);
        project.assert_failed("s", "raise", &called);

        project.write("a.html", "<p>");
        let tried = project.run(&["try", "s", "a.html", "--url", "http://127.0.0.1:9/raise"]).exits(1).says(&raised);
        assert!(tried.stderr.lines().skip(1).any(|line| line.contains(&called)), "{}", tried.stderr);
    }
}

#[test]
fn looping_sleeping_recursing_and_babbling_cost_only_their_pages() {
    for (rogue, ..) in ROGUES {
        let project =
            at_once(rogue, &["loop", "sleep", "recurse", "babble", "nap"], "limits = { time = '3s', log = '8KiB' }");
        once(&project).exits(1).says("2 done, 4 failed");
        project.assert_failed("s", "loop", "`limits.time`");
        project.assert_failed("s", "sleep", "`limits.time`");
        project.assert_failed("s", "recurse", "ecursion");
        project.assert_failed("s", "babble", "`limits.log`");
        assert!(project.read("logs/s/info.log").contains("about to loop"));
        assert!(values(&project)[1].parse::<f64>().unwrap() >= 0.049);
    }
}

#[test]
fn what_is_printed_goes_to_the_log_and_not_to_the_terminal() {
    for (rogue, ..) in ROGUES {
        let project = at_once(rogue, &["print"], "");
        let done = once(&project).exits(0);
        assert!(done.stdout.is_empty() && !done.stderr.contains("complaint"));
        assert!(project.read("logs/s/info.log").contains(r"丝绸 \u{1b}[31m 7"), "{}", project.read("logs/s/info.log"));
        assert!(project.read("logs/s/errors.log").contains("a complaint"));
    }
}

#[test]
fn a_python_item_can_be_filled_bit_by_bit_over_two_pages() {
    let project = at_once("rogue_py", &["relay"], "");
    once(&project).exits(0);
    assert_eq!(values(&project)[1..], ["relayed", "finished"]);
}

/// JavaScript has no calls with which to try.
#[test]
fn wasi_grants_no_file_environment_or_socket() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let datagrams = UdpSocket::bind(listener.local_addr().unwrap()).unwrap();
    let refused = &["read", "write", "list", "connect", "datagram", "resolve", "environment"];
    let project = at_once("rogue_py", refused, &format!("settings.port = {}", listener.local_addr().unwrap().port()));
    let file = format!("settings.file={}", project.write("private", "mine").path("private").display());
    let mut command = project.command(&["run", "--once", "--set", &file]);
    command.env("TOKEN", "hunter2");
    Running::new(command).finish().exits(1).says("2 done, 6 failed");

    refused[..3].iter().for_each(|deed| project.assert_failed("s", deed, "FileNotFoundError"));
    refused[3..5].iter().for_each(|deed| project.assert_failed("s", deed, "PermissionError"));
    assert_eq!((values(&project)[1].as_str(), project.read("private").as_str()), ("{}", "mine"));
    listener.set_nonblocking(true).and(datagrams.set_nonblocking(true)).unwrap();
    assert!(listener.accept().is_err() && datagrams.recv(&mut [0]).is_err());
}

#[test]
fn an_instance_takes_a_bounded_number_of_calls() {
    for (rogue, ..) in ROGUES {
        // `start` is the first instance's first call.
        for (reuse, expected) in [(3, ["1", "2", "1", "2", "3", "1"]), (1, ["1"; 6])] {
            let project = in_turn(rogue, &["1", "2", "3", "4", "5"], &format!("limits.reuse = {reuse}"));
            once(&project).exits(0);
            assert_eq!(values(&project), expected, "{rogue}");
        }
    }
}

#[test]
fn an_instance_takes_no_call_after_a_trap_or_an_exception() {
    for (rogue, ..) in ROGUES {
        // With one request in flight, and the next held back by the delay, the pages are handled in this order.
        let config = "limits.log = '8KiB'\nfetch = { delay = '500ms', concurrency = 1 }";
        let project = at_once(rogue, &["1", "babble", "2", "3", "raise", "4"], config);
        once(&project).exits(1);
        assert_eq!(values(&project), ["1", "2", "1", "2", "1"], "{rogue}");
    }
}

#[test]
fn what_earlier_pages_leak_fails_no_later_page() {
    for (rogue, ..) in ROGUES {
        let deeds = &["leak1", "leak2", "leak3", "leak4", "leak5", "leak6", "leak7", "leak8", "leak9", "feast", "1"];
        let project = in_turn(rogue, deeds, "");
        once(&project).exits(0);
        // The feast fits only in a fresh instance, and leaves that one too full to keep.
        assert_eq!(values(&project)[9..], ["10", "1", "1"], "{rogue}");
    }
}

#[test]
fn chance_and_the_clock_differ_between_instances_but_repeat_in_a_fixture() {
    for (rogue, ..) in ROGUES {
        let project = in_turn(rogue, &["chance1", "chance2"], "limits.reuse = 1");
        once(&project).exits(0);
        let values = values(&project);
        let [(first, time), (second, _)] = [1, 2].map(|at| values[at].split_once(' ').unwrap());
        assert_ne!(first, second);
        assert!((time.parse::<f64>().unwrap() - jiff::Timestamp::now().as_second() as f64).abs() < 600.0);

        project.write("a.html", "<p>");
        project.run(&["try", "s", "a.html", "--url", "http://127.0.0.1:9/chance", "--save"]).exits(0);
        project.run(&["test"]).exits(0);
    }
}

#[test]
fn an_import_that_is_not_provided_is_refused_with_the_fix() {
    for (import, fix) in [
        ("wasi:http/outgoing-handler@0.2.3", "--disable http"),
        ("wasi:cli/stdout@0.3.0", "WASI 0.2"),
        ("acme:db/query", "Drop what needs that import"),
    ] {
        let length = import.len() as u8;
        // A component that imports one empty instance.
        let parts: [&[u8]; 4] =
            [b"\0asm\x0d\0\x01\0\x07\x03\x01\x42\0", &[10, length + 5, 1, 0, length], import.as_bytes(), &[5, 0]];
        let project = Project::new();
        project.write("plugins/s.wasm", parts.concat()).write("plugins/s.toml", "start_urls = ['http://127.0.0.1:9/']");
        once(&project).exits(1).says(import).says(fix);
    }
}
