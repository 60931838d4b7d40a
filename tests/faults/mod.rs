//! When the machine fails, the host works on, or says why it can't and resumes with nothing lost or repeated.

mod disks;
mod limits;
mod signals;
mod stores;

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::support::{Project, Running, Site, eventually, tree_page};

/// Starts the program after `prelude`, in the same shell.
fn start_after(prelude: &str, project: &Project, arguments: &[&str]) -> Running {
    let mut command = Command::new("bash");
    command.current_dir(project.path("")).args(["-c", &format!("{prelude} && exec \"$@\""), "bash"]);
    command.arg(env!("CARGO_BIN_EXE_silkpen")).args(arguments);
    Running::new(command)
}

fn until_it_says(host: &Running, words: &str) {
    eventually(&format!("it says `{words}`"), || host.stderr().contains(words));
}

/// Waits until `s` has delivered an item, and the store knows that.
fn until_delivered(project: &Project) {
    eventually("an item arrives", || !project.read("out/s.jsonl").is_empty());
    eventually("it is acknowledged", || project.run(&["status", "s"]).stdout.contains("out/s.jsonl is up to date"));
}

/// A tree that answers only for its first page until the function is called.
fn held_tree(count: usize) -> (Site, impl Fn()) {
    let open = Arc::new(AtomicBool::new(false));
    let gate = open.clone();
    let site = Site::new(move |hit| {
        while hit.target != "/" && !gate.load(Ordering::SeqCst) {
            std::thread::sleep(Duration::from_millis(10));
        }
        tree_page(hit, count)
    });
    (site, move || open.store(true, Ordering::SeqCst))
}
