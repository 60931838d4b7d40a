//! Rows as a source, on real servers.

use serde_json::{Value, json};

use crate::servers::{Database, MariaDb, Postgres, Sqlite};
use crate::support::{Done, Project, Redis, Site, eventually, numbers, once, page};

const BY_TIME: &str = "key = 'id'\ncursor = 'at'";

fn on_each_database(test: impl Fn(&dyn Database)) {
    test(&Sqlite::start());
    test(&MariaDb::start());
    test(&Postgres::start());
}

fn reading(database: &dyn Database, component: &str, source: &str) -> Project {
    let project = Project::new();
    let file = if component == "rules" { component.to_owned() } else { format!("{component}.wasm") };
    if component != "rules" {
        project.component(component);
    }
    let config = format!("component = '{file}'\n[source]\nsql = '{}'\ntable = 't'\n{source}", database.url());
    project.write("plugins/s.toml", config);
    project
}

/// A table of the ids below `count`, which share one time.
fn fill(database: &dyn Database, count: usize, note: &str) {
    let time = if database.url().starts_with("mysql") { "DATETIME" } else { "TIMESTAMP" };
    let rows: Vec<_> = (0..count).map(|id| format!("({id}, '{note}', '2024-01-02 10:00:00')")).collect();
    database.rows(&format!(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, note TEXT, at {time}); INSERT INTO t VALUES {};",
        rows.join(",")
    ));
}

/// The items that one more run adds.
#[track_caller]
fn news(project: &Project) -> Vec<Value> {
    let before = project.items("out/s.jsonl").len();
    once(project).exits(0);
    project.items("out/s.jsonl").split_off(before)
}

fn ids(items: &[Value]) -> Vec<i64> {
    let mut ids: Vec<_> = items.iter().map(|item| item["id"].as_i64().unwrap()).collect();
    ids.sort();
    ids
}

fn last_run(project: &Project) -> Value {
    project.run(&["runs", "--json"]).exits(0).items().remove(0)
}

#[test]
fn tied_null_late_and_future_rows_are_each_sent_once() {
    on_each_database(|database| {
        fill(database, 4500, "a");
        database.rows("INSERT INTO t VALUES (-1, 'a', NULL), (-2, 'a', '2999-01-01'), (-3, 'a', '2020-01-01');");
        let project = reading(database, "rules", BY_TIME);
        assert_eq!(ids(&news(&project)), Vec::from_iter(-3..4500));
        let quiet = once(&project).exits(0).says("0 rows from the source, and 4,502 read again but unchanged");
        assert!(!quiet.stderr.contains("warning") && !quiet.stderr.contains("because"), "{}", quiet.stderr);

        database.rows(
            "INSERT INTO t VALUES (5000, 'tied', '2024-01-02 10:00:00'), (5001, 'late', '2024-01-02 09:56:00'), \
             (5002, 'too late', '2024-01-02 09:54:00'), (5003, 'null', NULL), (-4, 'new', '2024-01-02 11:00:00'); \
             UPDATE t SET note = 'b' WHERE id IN (-1, 3000);",
        );
        assert_eq!(ids(&news(&project)), [-4, -1, 3000, 5000, 5001, 5003]);
        project.run(&["runs"]).prints("6 rows, 6 items in ").prints(" s, watermark 2024-01-02T11:00:00");
        assert_eq!(news(&project).len(), 0);
        database.rows("DELETE FROM t WHERE id = -4;");
        assert_eq!(news(&project).len(), 0);
        assert_eq!(last_run(&project)["watermark"], "2024-01-02T11:00:00");

        project.run(&["reset", "s"]).exits(0);
        assert_eq!(news(&project).len(), 4507);
    });
}

#[test]
fn a_key_of_several_awkward_columns_pages_through_every_row() {
    on_each_database(|database| {
        let (backslash, charset) =
            if database.url().starts_with("mysql") { (r"\\", "CHARSET gbk") } else { (r"\", "") };
        // The key is neither unique nor always there, and MariaDB takes `a` and `A` for the same.
        let row = |id: usize| format!("({id}, '{}''{backslash}丝', {}, {id})", ["a", "A", "b"][id % 3], id / 6);
        let rows: Vec<_> = (0..6100).map(row).collect();
        database.rows(&format!(
            "CREATE TABLE t (id INT, shelf VARCHAR(9) {charset}, slot INT, version BIGINT); INSERT INTO t VALUES {};",
            rows.join(",")
        ));
        let project = reading(database, "rules", "key = ['Shelf', 'slot']\ncursor = 'version'\noverlap = 10");
        assert_eq!(ids(&news(&project)), Vec::from_iter(0..6100));
        database.rows("INSERT INTO t VALUES (-1, 'x', 1, 9000000000), (-2, 'x', 2, 6090), (-3, 'x', 3, 6080);");
        assert_eq!(ids(&news(&project)), [-2, -1]);
        database.rows("INSERT INTO t VALUES (-4, 'x', 4, 6200), (-5, NULL, 5, 6200);");
        once(&project).exits(1).says("with 1 item").says("lacks `shelf`").says("the watermark is 6200");
    });
}

#[test]
fn without_a_cursor_each_run_reads_everything_however_wide() {
    let database = Sqlite::start();
    fill(&database, 30, "");
    database.rows("UPDATE t SET note = hex(zeroblob(400000));");
    let project = reading(&database, "rules", "key = 'id'");
    for _ in 0..2 {
        assert_eq!(ids(&news(&project)), Vec::from_iter(0..30));
    }
}

fn passes_through(database: &dyn Database, table: &str, expected: Value) -> Done {
    database.rows(&format!("{table}; INSERT INTO t (id) VALUES ('2');"));
    let project = reading(database, "rules", "key = 'id'");
    let items = news(&project);
    assert_eq!(items[0], expected);
    assert_eq!(items[1].as_object().unwrap().values().filter(|value| !value.is_null()).count(), 1);
    project.run(&["check"]).exits(0).prints("id: text, required, key").prints("price: decimal, optional")
}

#[test]
fn mysql_values_keep_their_types() {
    let table = r#"SET sql_mode = ''; CREATE TABLE t (id VARCHAR(9) PRIMARY KEY, price DECIMAL(30, 4),
        big BIGINT UNSIGNED, padded INT(5) ZEROFILL, ratio DOUBLE, day DATE, never DATETIME, at DATETIME(3),
        stamp TIMESTAMP NULL, span TIME, bits BIT(9), data BLOB, `a ``b` TEXT CHARSET gbk);
        SET time_zone = '+08:00';
        INSERT INTO t VALUES ('007', 12345678901234567890.1200, 18446744073709551615, 42, 1e-20, '2024-02-29',
        '0000-00-00', '2024-01-02 03:04:05.250', '2024-01-02 08:00:00', '100:00:00', 257, X'00ff', '丝"绸')"#;
    let expected = json!({
        "id": "007", "price": "12345678901234567890.1200", "big": u64::MAX, "padded": "00042", "ratio": 1e-20,
        "day": "2024-02-29", "never": null, "at": "2024-01-02T03:04:05.25", "stamp": "2024-01-02T00:00:00Z",
        "span": "100:00:00", "bits": 257, "data": "AP8=", "a `b": "丝\"绸",
    });
    let database = MariaDb::start();
    passes_through(&database, table, expected).prints("stamp: timestamp").prints("day: date");

    let project = reading(&database, "rules", "key = 'id'\ncursor = 'never'");
    database.rows("UPDATE t SET never = '2024-01-01' WHERE id = '2';");
    assert_eq!(news(&project).len(), 2);
    database.rows("UPDATE t SET big = 1 WHERE id = '007';");
    assert_eq!(news(&project).len(), 1, "a zero date is like NULL");
}

#[test]
fn postgres_values_keep_their_types() {
    let table = r#"CREATE TABLE t (id TEXT PRIMARY KEY, price NUMERIC, big BIGINT, yes BOOL, stamp TIMESTAMPTZ,
        noon TIME, data BYTEA, tags TEXT[], doc JSONB, "Odd ""name" TEXT);
        INSERT INTO t VALUES ('007', 0.10, -9223372036854775808, true, '2024-01-02 08:00:00.5+08', '12:00', '\x00ff',
        '{a,b}', '{"a": [1]}', '🌅')"#;
    let expected = json!({
        "id": "007", "price": "0.10", "big": i64::MIN, "yes": true, "stamp": "2024-01-02T00:00:00.5Z",
        "noon": "12:00:00", "data": "AP8=", "tags": ["a", "b"], "doc": { "a": [1] }, "Odd \"name": "🌅",
    });
    passes_through(&Postgres::start(), table, expected);
}

#[test]
fn sqlite_values_keep_their_types() {
    let table = "CREATE TABLE t (id TEXT PRIMARY KEY, price DECIMAL(9, 2), big INT, ratio REAL, yes BOOLEAN,
        at DATETIME, data BLOB, loose);
        INSERT INTO t VALUES ('007', 19.9, 9223372036854775807, 0.1, 1, '2024-01-02T08:00+08:00', X'00ff', 5)";
    let expected = json!({
        "id": "007", "price": "19.9", "big": i64::MAX, "ratio": 0.1, "yes": true, "at": "2024-01-02T08:00+08:00",
        "data": "AP8=", "loose": 5,
    });
    passes_through(&Sqlite::start(), table, expected);
}

#[test]
fn a_missing_table_column_or_row_method_is_named() {
    on_each_database(|database| {
        fill(database, 1, "a");
        let project = reading(database, "rules", BY_TIME);
        project.run(&["check", "--set", "source.table=nowhere"]).exits(1).says("source table `nowhere`");
        let wrong = project.run(&["run", "--once", "--set", "source.cursor=when"]).exits(1);
        wrong.says("no column `when`, which `source.cursor` names (it has: id, note, at)");
    });
    let database = Sqlite::start();
    fill(&database, 1, "a");
    reading(&database, "probe", BY_TIME)
        .run(&["check", "--set", "settings.label=a"])
        .exits(2)
        .says("the spider takes no rows");
    reading(&database, "rules", "").run(&["check"]).exits(2).says("source.key: is missing");
}

#[test]
fn a_row_that_fails_costs_only_itself_and_is_read_anew_when_retried() {
    let database = Sqlite::start();
    fill(&database, 50, "a");
    database.rows("UPDATE t SET note = CASE id WHEN 0 THEN 'error' WHEN 20 THEN 'panic' END WHERE id IN (0, 20, 49);");
    let project = reading(&database, "rows", BY_TIME);
    once(&project).exits(1).says("with 47 items");
    let failures = project.run(&["failures"]).prints("row 0 is bad").prints("row 20 is worse");
    assert_eq!(failures.prints("`note`: invalid type: null").stdout.lines().count(), 3);
    once(&project).exits(0).says("with 0 items");

    database.rows("UPDATE t SET note = 'mended';");
    project.run(&["retry", "s"]).exits(0);
    once(&project).exits(0);
    assert_eq!(project.titles("s"), numbers(50));
}

#[test]
fn rows_see_each_others_state_follow_urls_and_each_have_their_own_time() {
    let (database, site) = (Sqlite::start(), Site::new(|_| page("0", None::<String>)));
    fill(&database, 10, "count");
    let (url, host) = (&site.url, site.url.trim_start_matches("http://").trim_end_matches('/'));
    database.rows(&format!(
        "UPDATE t SET note = 'slow' WHERE id > 4; INSERT INTO t VALUES (10, '{url}', NULL); DELETE FROM t WHERE id = 0;"
    ));
    let project = reading(&database, "rows", &format!("{BY_TIME}\n[limits]\ntime = '2s'\n[scope]\nhosts = ['{host}']"));
    once(&project).exits(0).says("10 rows from the source").says("1 request: 1 done");
    assert_eq!(project.titles("s"), numbers(11));
}

const MANY: usize = 30_000;

/// Each page has to be delivered before the next is read, which leaves time to step in.
fn under_way(project: &Project, arguments: &[&str]) -> crate::support::Running {
    let before = project.read("out/s.jsonl").len();
    let running = project.start(&[&["run", "--once", "--set", "limits.outbox=1"], arguments].concat());
    eventually("more rows arrive", || project.read("out/s.jsonl").len() > before);
    running
}

#[test]
fn kills_and_a_restart_of_the_server_lose_and_repeat_nothing() {
    for mut database in [Box::new(MariaDb::start()) as Box<dyn Database>, Box::new(Postgres::start())] {
        fill(&*database, MANY, "a");
        let project = reading(&*database, "rules", BY_TIME);
        for _ in 0..2 {
            assert_eq!(under_way(&project, &[]).signal("KILL").finish().status, None);
        }
        let running = under_way(&project, &[]);
        database.stop();
        eventually("it notices", || project.read("logs/s/info.log").contains("trying again"));
        database.resume();
        running.finish().exits(0);
        assert_eq!(ids(&project.items("out/s.jsonl")), Vec::from_iter(0..MANY as i64));
        assert_eq!(news(&project).len(), 0);
    }
}

#[test]
fn the_server_reads_each_row_a_few_times_whether_or_not_the_cursor_has_an_index() {
    let database = MariaDb::start();
    fill(&database, MANY, "a");
    let read = || {
        database.rows("SHOW GLOBAL STATUS LIKE 'Rows_read'")[0].split_once('\t').unwrap().1.parse::<usize>().unwrap()
    };
    let project = reading(&database, "rules", BY_TIME);
    for (change, rows) in [("", MANY), ("", 0), ("CREATE INDEX by_time ON t (at)", 0)] {
        database.rows(change);
        let before = read();
        assert_eq!(news(&project).len(), rows);
        assert!((MANY..4 * MANY).contains(&(read() - before)), "{change}: {}", read() - before);
    }
}

#[test]
fn rows_that_change_behind_and_ahead_of_a_run_are_sent_once_in_their_new_form() {
    let database = MariaDb::start();
    fill(&database, MANY, "a");
    let project = reading(&database, "rules", BY_TIME);
    let running = under_way(&project, &[]).signal("STOP");
    database.rows("UPDATE t SET note = 'b', at = '2024-06-01' WHERE id IN (0, 29999);");
    running.signal("CONT").finish().exits(0);
    assert_eq!(ids(&news(&project)), [0]);
    let changed: Vec<_> = project.items("out/s.jsonl").into_iter().filter(|item| item["note"] == "b").collect();
    assert_eq!(ids(&changed), [0, 29999]);
}

#[test]
fn a_source_that_stays_down_fails_the_run_and_the_next_goes_on_from_there() {
    let mut database = Postgres::start();
    fill(&database, MANY, "a");
    let project = reading(&database, "rules", &format!("{BY_TIME}\nretries = 1"));
    let running = under_way(&project, &[]);
    database.stop();
    running.finish().exits(1).says("the source table `t` can't be read: can't connect to postgres://");
    assert_eq!(last_run(&project)["watermark"], Value::Null);
    once(&project).exits(1).says("can't connect");

    database.resume();
    database.rows("INSERT INTO t VALUES (-1, 'a', '2024-01-03');");
    once(&project).exits(0);
    assert_eq!(ids(&project.items("out/s.jsonl")), Vec::from_iter(-1..MANY as i64));
    assert_eq!(last_run(&project)["watermark"], "2024-01-03T00:00:00");
    assert_eq!(project.run(&["failures"]).stdout, "");
}

#[test]
fn two_nodes_on_redis_share_one_watermark() {
    let (database, redis) = (MariaDb::start(), Redis::start());
    fill(&database, 9000, "a");
    let nodes = [(); 2].map(|()| reading(&database, "rules", &format!("{BY_TIME}\n[store]\nredis = '{}'", redis.url)));
    for running in nodes.each_ref().map(|node| node.start(&["run", "--once"])) {
        running.finish().exits(0);
    }
    let items: Vec<_> = nodes.iter().flat_map(|node| node.items("out/s.jsonl")).collect();
    assert_eq!(ids(&items), Vec::from_iter(0..9000));
    database.rows("UPDATE t SET note = 'b' WHERE id = 7;");
    assert_eq!(ids(&news(&nodes[1])), [7]);
    assert_eq!(last_run(&nodes[0])["watermark"], "2024-01-02T10:00:00");
}

#[test]
fn the_barcodes_example_cleans_its_table_into_another_database_and_a_csv() {
    let (database, project) = (MariaDb::start(), Project::new());
    database.rows(include_str!("../plugins/barcodes/seed.sql"));
    let config = include_str!("../plugins/barcodes.toml").replace("3306", &database.port.to_string());
    project.component("barcodes").write("plugins/barcodes.toml", config);
    once(&project).exits(0).says("5 rows from the source").says("with 4 items");
    assert_eq!(
        database.rows("SELECT code, name, brand, price IS NULL FROM catalogue.products ORDER BY code LIMIT 3;"),
        [
            "020000000008\t生抽\tNULL\t1",
            "2000000000015\t茉莉花茶 礼盒\t示例\t0",
            "2000000000022\tSilk scarf, \"Dawn\" 🌅\tNULL\t0"
        ]
    );
    once(&project).exits(0).says("with 0 items");
    let csv = project.read("out/barcodes.csv");
    assert!(csv.lines().count() == 5 && csv.contains("199.90"), "{csv}");
}
