//! SQL tables as outputs, through crashes of the host and of the server.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::servers::{Database, MariaDb, Postgres, Sqlite};
use crate::support::{Project, Site, eventually, numbers, tree_page};

fn count(database: &dyn Database) -> usize {
    database.try_rows("SELECT count(*) FROM s").map_or(0, |rows| rows[0].parse().unwrap())
}

fn titles(database: &dyn Database) -> Vec<String> {
    let mut titles = database.rows("SELECT title FROM s");
    titles.sort();
    titles
}

fn survives_crashes(mut database: impl Database) {
    // The site holds back the pages past this number, so that each crash comes in mid-run.
    let open = Arc::new(AtomicUsize::new(200));
    let gate = open.clone();
    let site = Site::new(move |hit| {
        eventually("the page is due", || hit.target[1..].parse().unwrap_or(0) < gate.load(Ordering::Relaxed));
        tree_page(hit, 600)
    });
    let project = Project::new();
    // With more slots than there are pages held back, those can't keep the others waiting.
    let outputs = format!("[{{ sql = '{}', batch = 7 }}, {{ file = 'out/s.jsonl' }}]", database.url());
    let config = format!("fetch.per_host = 256\noutput = {outputs}");
    project.spider("s", "rules", &site.url, &config).run(&["check"]).exits(0);

    let host = project.start(&["run", "--once"]);
    eventually("rows arrive", || count(&database) > 10);
    host.signal("KILL").finish();
    database.stop();
    open.store(400, Ordering::Relaxed);
    let host = project.start(&["run", "--once"]);
    eventually("the file goes on", || project.read("out/s.jsonl").lines().count() > 200);
    eventually("status says why", || project.run(&["status"]).stdout.contains(":s can't be written: "));
    database.resume();
    eventually("it catches up", || count(&database) > 200);
    open.store(600, Ordering::Relaxed);
    database.restart();
    host.finish().exits(0);
    assert_eq!((titles(&database), project.titles("s")), (numbers(600), numbers(600)));
}

#[test]
fn mariadb_gets_each_item_once_through_crashes() {
    survives_crashes(MariaDb::start());
}

#[test]
fn postgres_gets_each_item_once_through_crashes() {
    survives_crashes(Postgres::start());
}

#[test]
fn sqlite_gets_each_item_once_through_crashes() {
    survives_crashes(Sqlite::start());
}

#[test]
fn once_fails_while_the_server_is_down_and_the_next_start_delivers() {
    let (site, project, mut database) = (Site::tree(20), Project::new(), Postgres::start());
    let url = database.url().replace('@', ":hunter22@");
    project.spider("s", "rules", &site.url, &format!("output = [{{ sql = '{url}' }}]"));
    database.stop();
    project.run(&["check"]).exits(1).says("can't connect to postgres://127.0.0.1");
    assert!(!project.run(&["run", "--once"]).exits(1).says("Connection refused").stderr.contains("hunter22"));
    project.run(&["status"]).prints("20 items waiting");
    database.resume();
    project.run(&["run", "--once"]).exits(0);
    assert_eq!(titles(&database), numbers(20));
}

#[test]
fn a_refused_item_is_set_aside_and_can_be_retried() {
    let (site, project, database) = (Site::tree(20), Project::new(), MariaDb::start());
    database.rows("CREATE TABLE s (title text, CONSTRAINT lucky CHECK (title <> '13'))");
    project.spider("s", "rules", &site.url, &format!("output = [{{ sql = '{}' }}]", database.url()));
    project.run(&["run", "--once"]);
    assert_eq!(count(&database), 19);
    project.run(&["failures", "s"]).prints("lucky");
    database.rows("ALTER TABLE s DROP CONSTRAINT lucky");
    project.run(&["retry", "s"]).exits(0);
    project.run(&["run", "--once"]).exits(0);
    assert_eq!(titles(&database), numbers(20));
}

#[test]
fn a_sqlite_file_is_made_in_the_project_and_a_bad_url_is_explained() {
    let (site, project) = (Site::tree(3), Project::new());
    let with = |keys| project.spider("s", "rules", &site.url, &format!("output = [{{ {keys} }}]"));
    with("sql = 'oracle://x/y'").run(&["check"]).exits(2).says("must begin with mysql://");
    with("sql = 'mysql://127.0.0.1'").run(&["check"]).exits(2).says("names no database");
    with("table = 'pages'").run(&["check"]).exits(2).says("needs `sql`");
    with("sql = 'sqlite://deep/er.db', table = 'pages'").run(&["check"]).exits(0);
    assert!(!project.path("deep").exists());
    project.run(&["run", "--once"]).exits(0);
    let file = rusqlite::Connection::open(project.path("deep/er.db")).unwrap();
    assert_eq!(file.query_row("SELECT count(*) FROM pages", [], |row| row.get(0)), Ok(3));
}
